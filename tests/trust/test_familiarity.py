import numpy as np
import pytest

from emoray.trust.familiarity import FALSE_ALARMS, Familiarity

RANDOM = np.random.default_rng(0)
CENTRES, SHAPE = RANDOM.normal(50, 2, (5, 40)), RANDOM.normal(size=(8, 40))


def texts(count, random):
    """They vary along few directions, as embeddings do."""
    labels = random.integers(5, size=count)
    noise = random.normal(size=(count, 8)) @ SHAPE + random.normal(0, 0.1, (count, 40))
    return (CENTRES[labels] + noise).astype(np.float32), labels[:, None] == np.arange(5)


def fitted_on(features, targets):
    return Familiarity.fit(features, np.zeros(targets.shape), targets)


@pytest.mark.parametrize("rows", [100, 1_000])
def test_one_ordinary_text_in_twenty_is_flagged_and_nearly_all_others(rows):
    random = np.random.default_rng(rows)
    new = texts(2_000, random)[0]
    fits = [fitted_on(*texts(rows, random)) for _ in range(20)]
    alarms = np.mean([own.is_unfamiliar(new).mean() for own in fits])
    assert alarms == pytest.approx(FALSE_ALARMS, abs=0.02)
    assert fits[0].is_unfamiliar(random.normal(50, 4, (200, 40))).mean() > 0.95


@pytest.mark.parametrize("rows", [1, 4, 18])
def test_too_few_rows_call_nothing_unfamiliar(rows):
    random = np.random.default_rng(0)
    assert not fitted_on(*texts(rows, random)).is_unfamiliar(np.zeros((3, 40))).any()


def test_a_lone_feature_is_unfamiliar_only_when_it_is_high():
    fitted = fitted_on(np.linspace(0.2, 0.4, 100)[:, None], np.ones((100, 1), bool))
    assert fitted.is_unfamiliar(np.array([[0.0], [0.3], [0.9]])).tolist() == [False, False, True]
