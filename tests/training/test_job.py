from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils.class_weight import compute_class_weight

from emoray.config.schema import Recipe
from emoray.data.dataset import Split
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL
from emoray.training import schedule
from emoray.training.class_weights import class_weights
from tests import tiny


def with_rows(job, count):
    return replace(job, train=Split(["a"] * count, np.ones((count, 3), bool)))


@pytest.mark.parametrize(
    ("rows", "steps"), [(8, 20), (300, 150), (16_000, 1_000), (64_000, 3_000), (300_000, 9_375)]
)
def test_a_schedule_suits_the_size_of_the_data(rows, steps, base_model):
    job = tiny.job(base_model(), epochs=2, min_steps=150, max_steps=3000, batch_size=32)
    assert with_rows(job, rows).steps == steps


def test_many_labels_get_more_steps(base_model):
    job = with_rows(tiny.job(base_model(), epochs=2, min_steps=150, batch_size=32), 3200)
    assert replace(job, labels=list(map(str, range(77)))).steps == 800


@pytest.mark.parametrize(("warmup", "peak"), [(0.25, 12), (5, 4), (500, 25)])
def test_the_rate_warms_up_and_then_falls(warmup, peak, base_model):
    job = tiny.job(base_model(), epochs=4, warmup=warmup, learning_rate=1.0)
    rates = [schedule.learning_rate(job, step) for step in range(job.steps)]
    assert np.argmax(rates) == peak
    assert 0 < min(rates) < max(rates) <= 1
    assert rates[peak:] == sorted(rates[peak:], reverse=True)


def test_each_epoch_takes_each_row_once_in_a_new_order(base_model):
    job = tiny.job(base_model(), epochs=2)
    rows = np.concatenate([schedule.rows_of_step(job, step) for step in range(job.steps)])
    first, second = np.split(rows, 2)
    assert sorted(first) == sorted(second) == list(range(200))
    assert list(first) != list(second)


@given(st.integers(1, 70), st.integers(1, 70), st.integers(1, 8))
def test_ranks_get_equally_many_parts(count, size, ranks):
    parts = schedule.micro_batches(dict.fromkeys(range(count), 1), size, ranks)
    assert len(parts) % ranks == 0
    assert sorted(piece.row for part in parts for piece in part) == list(range(count))
    assert max(map(len, parts)) <= size


def test_the_key_follows_what_shapes_the_result(base_model):
    job = tiny.job(base_model())
    assert tiny.job(base_model(), workers=2, cpus=3, checkpoint_seconds=1).key == job.key
    changed = [
        tiny.job(base_model(), learning_rate=1e-3),
        tiny.job(base_model(), tiny.dataset(train=201)),
        replace(job, run_seed=1),
        replace(job, base=replace(job.base, revision="other")),
    ]
    assert len({job.key, *(other.key for other in changed)}) == 5


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_class_weights_are_the_papers_to_a_power(power):
    classes = np.repeat([0, 1, 2], [50, 10, 1])
    actual = class_weights(
        SINGLE_LABEL, np.eye(3, dtype=bool)[classes], Recipe(class_weight_power=power)
    )
    expected = compute_class_weight("balanced", classes=np.arange(3), y=classes) ** power
    np.testing.assert_allclose(actual, expected, rtol=1e-6)


def test_positive_weights_are_optional():
    targets = np.arange(10)[:, None] < np.array([5, 2, 0])
    assert list(class_weights(MULTI_LABEL, targets, Recipe())) == [1, 1, 1]
    assert list(class_weights(MULTI_LABEL, targets, Recipe(positive_weight_power=1))) == [1, 4, 10]


def test_effective_numbers_lie_between_no_weights_and_full_ones():
    targets = np.eye(2, dtype=bool)[np.repeat([0, 1], [1000, 10])]
    recipe = Recipe(class_weight_power=1, effective_number_beta=0.99)
    common, rare = class_weights(SINGLE_LABEL, targets, recipe)
    assert rare / common == pytest.approx((1 - 0.99**1000) / (1 - 0.99**10))
