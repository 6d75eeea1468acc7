import numpy as np
import pytest

from emoray.ensemble.cascade.fitting import CascadeFitter
from emoray.ensemble.fitting import cross_validate
from emoray.ensemble.precision import choose_rounding
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL
from tests.ensemble import synthetic


def rounding(held_out, noises, max_loss=0.3, rows=None):
    shape = rows or len(held_out.targets), held_out.targets.shape[1]
    random = np.random.default_rng(1)
    errors = {name: noise * random.normal(size=shape) for name, noise in noises.items()}
    chosen = cross_validate(held_out, "mean", None, "macro-f1", 0)
    return choose_rounding(chosen, held_out, errors, max_loss)


@pytest.mark.parametrize("task", [SINGLE_LABEL, MULTI_LABEL])
@pytest.mark.parametrize("rows", [None, 20])
def test_a_member_that_int8_harms_stays_in_fp32(task, rows):
    found = rounding(synthetic.held_out(task, 2000), {"m0": 2.0, "m1": 0.003}, rows=rows)
    assert (found.members, found.refused) == (["m1"], ["m0"])
    assert found.loss < 0.2 and "runs m1 in int8" in found.reason and "m0 would" in found.reason


def test_with_no_loss_allowed_nothing_is_rounded():
    found = rounding(synthetic.held_out(SINGLE_LABEL), {"m0": 1e-9}, max_loss=0)
    assert not found.members and not found.reason


def test_the_dearest_member_has_first_call_on_the_budget():
    held_out = synthetic.hold(SINGLE_LABEL, *synthetic.draw(SINGLE_LABEL, 20_000), [1.0, 9.0, 3.0])
    alone = rounding(held_out, {"m1": 0.1}, max_loss=10).loss
    found = rounding(held_out, {"m1": 0.1, "m0": 0.1}, max_loss=1.15 * 1.5 * alone)
    assert (found.members, found.refused) == (["m1"], ["m0"])


def test_a_few_errors_on_few_rows_foretell_the_loss_on_many():
    many, few = (synthetic.held_out(SINGLE_LABEL, rows) for rows in (20_000, 400))
    expected = rounding(many, {"m0": 0.3}, max_loss=10).loss
    assert rounding(few, {"m0": 0.3}, max_loss=10, rows=30).loss == pytest.approx(expected, rel=0.4)


@pytest.mark.parametrize("seed", range(3))
def test_a_handful_of_rows_on_which_no_label_changes_do_not_pass_by_luck(seed):
    assert rounding(synthetic.held_out(SINGLE_LABEL, 40, seed=seed), {"m0": 0.3}, 50).loss > 0


def test_a_cascade_gets_only_what_int8_has_left():
    drawn = synthetic.draw(SINGLE_LABEL, 3000, noises=(0.3, 0.3, 0.3))
    held_out = synthetic.hold(SINGLE_LABEL, *drawn, [1.0, 20.0, 20.0])
    chosen = cross_validate(held_out, "mean", None, "macro-f1", 0)

    def margin(max_loss, spent):
        fitted = CascadeFitter(chosen.ensemble, chosen, max_loss, 0, spent).fit(held_out)
        return fitted.cascade.stages[0].least_margin

    assert margin(1, 0.8) > margin(1, 0.01) == margin(1, 0)
