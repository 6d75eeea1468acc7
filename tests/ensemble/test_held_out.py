import numpy as np
import pytest

from emoray.errors import UserError
from emoray.tasks import SINGLE_LABEL
from tests.ensemble.synthetic import draw, hold


def test_parts_leave_each_text_out_once_and_spread_a_rare_label():
    targets = np.repeat([[True, False], [False, True]], [95, 5], axis=0)
    parts = hold(SINGLE_LABEL, np.zeros((1, 100, 2)), targets).parts(seed=0)
    assert (sum(left_out for _, left_out in parts) == 1).all()
    assert [rest.targets.sum(axis=0).tolist() for rest, _ in parts] == [[76, 4]] * 5


def test_logits_that_are_not_finite_name_their_member(task):
    logits, targets = draw(task, 5)
    logits[1, 2, 0] = np.nan
    with pytest.raises(UserError, match="Member 'm1'"):
        hold(task, logits, targets)


def test_logits_of_other_rows_are_refused(task):
    with pytest.raises(UserError, match="shape"):
        hold(task, draw(task, 5)[0], draw(task, 6)[1])
