"""What `auto` does with too few held-out rows to compare combiners."""

import numpy as np
import pytest

from emoray.ensemble.fitting import fit
from emoray.ensemble.selection import FEWEST_ROWS_TO_CHOOSE, choose
from tests.ensemble.synthetic import draw, held_out, hold


def auto(rows):
    return choose(rows, "auto", "macro-f1", seed=0)


@pytest.mark.parametrize("count", [1, 500, FEWEST_ROWS_TO_CHOOSE - 1])
def test_members_that_err_differently_are_blended(task, count):
    choice = auto(held_out(task, count, noises=(3, 3, 3)))
    assert (choice.ensemble.combiner_name, choice.ensemble.members) == ("blend", ["m0", "m1", "m2"])
    assert f"at least {FEWEST_ROWS_TO_CHOOSE:,} held-out rows" in choice.reason


def test_a_member_that_adds_nothing_is_dropped(task):
    logits, targets = draw(task, 400, noises=(2, 2, 0))
    logits[2] = np.random.default_rng(1).normal(0, 3, logits[2].shape)
    choice = auto(hold(task, logits, targets))
    assert choice.ensemble.members == ["m0", "m1"]
    assert "Adding m2 gave no better" in choice.reason


def test_of_two_copies_the_cheaper_is_kept(task):
    logits, targets = draw(task, 400, noises=(2, 2))
    rows = hold(task, logits[[0, 0, 1]], targets, costs=[1.0, 9.0, 1.0])
    assert auto(rows).ensemble.members == ["m0", "m2"]


def test_a_member_that_is_too_sure_does_not_drown_the_others(task):
    logits, targets = draw(task, 600, noises=(2, 2))
    logits[1] *= 4
    mild, loud = fit(hold(task, logits, targets), "blend", None, "macro-f1", 0).combiner.weights
    assert mild / loud == pytest.approx(4, rel=0.35)
