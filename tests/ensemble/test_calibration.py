import numpy as np
import pytest

from emoray.ensemble.calibration import Platt, TemperatureCurve, calibration_for
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL
from tests.ensemble.synthetic import draw


@pytest.mark.parametrize("boldness", [0.05, 0.4, 1, 2])
def test_calibration_recovers_the_true_probabilities(task, boldness):
    (truth,), targets = draw(task, 5000, noises=[0])
    distorted = task.activate(boldness * truth)
    calibrated = calibration_for(task).fit(distorted, targets).apply(distorted)
    assert np.abs(calibrated - task.activate(truth)).mean() < 0.015


def test_each_label_loses_its_own_bias():
    (truth,), targets = draw(MULTI_LABEL, 5000, noises=[0])
    distorted = MULTI_LABEL.activate(truth + np.array([2, 0, -1, 1]))
    calibrated = Platt.fit(distorted, targets).apply(distorted)
    assert calibrated.mean(axis=0) == pytest.approx(targets.mean(axis=0), abs=0.005)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_top_label_never_changes_even_for_a_member_that_is_always_wrong(sign):
    (logits,), targets = draw(SINGLE_LABEL, 1000, noises=[1])
    raw = SINGLE_LABEL.activate(sign * logits)
    assert np.array_equal(TemperatureCurve.fit(raw, targets).apply(raw).argmax(1), raw.argmax(1))
