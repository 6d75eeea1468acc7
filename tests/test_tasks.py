import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit, softmax
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_class_weight
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from emoray.tasks import MULTI_LABEL, SINGLE_LABEL, TASKS

each_task = pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
logits = arrays(float, (5, 3), elements=st.floats(-6, 6))
classes = arrays(int, 5, elements=st.integers(0, 2))
flags = arrays(bool, (5, 3))
WEIGHTS = torch.tensor([0.5, 1.0, 4.0], dtype=torch.float64)


@pytest.mark.filterwarnings("error")
@given(arrays(np.float32, (2, 3), elements=st.floats(-1e4, 1e4, width=32)))
def test_activations_match_scipy_without_overflow(values):
    assert SINGLE_LABEL.activate(values) == pytest.approx(softmax(values, axis=-1), abs=1e-6)
    assert MULTI_LABEL.activate(values) == pytest.approx(expit(values), abs=1e-6)


@each_task
@given(logits)
def test_logits_and_ballots_lead_back_to_the_probabilities(task, values):
    probabilities = task.activate(values)
    assert task.activate(task.to_logits(probabilities)) == pytest.approx(probabilities)
    assert task.to_ballots(probabilities).sum(axis=-1) == pytest.approx(1)
    assert np.array_equal(task.from_ballots(task.to_ballots(probabilities)), probabilities)


@each_task
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_certainty_has_finite_logits(task, dtype):
    assert np.isfinite(task.to_logits(np.array([0, 1], dtype=dtype))).all()


def test_decisions():
    probabilities, thresholds = np.array([[0.5, 0.5, 0.1]]), np.array([0.6, 0.5, 0.1])
    assert SINGLE_LABEL.decide(probabilities, thresholds).tolist() == [[True, False, False]]
    assert MULTI_LABEL.decide(probabilities).tolist() == [[True, True, False]]
    assert MULTI_LABEL.decide(probabilities, thresholds).tolist() == [[False, True, True]]


@settings(max_examples=30)
@given(logits, classes, flags)
def test_log_loss_matches_scikit_learn(values, labels, targets):
    one, several = softmax(values, axis=-1), expit(values)
    wanted = log_loss(labels, one, labels=[0, 1, 2], normalize=False)
    assert SINGLE_LABEL.log_loss(one, np.eye(3, dtype=bool)[labels]) == pytest.approx(wanted)
    wanted = log_loss(targets.ravel(), several.ravel(), labels=[False, True], normalize=False)
    assert MULTI_LABEL.log_loss(several, targets) == pytest.approx(wanted)


@settings(max_examples=30)
@given(arrays(int, 4, elements=st.integers(1, 50)))
def test_class_weights_match_scikit_learn(counts):
    labels = np.arange(4).repeat(counts)
    wanted = compute_class_weight("balanced", classes=np.arange(4), y=labels)
    assert SINGLE_LABEL.imbalance(counts, counts.sum() - counts) == pytest.approx(wanted)


@settings(max_examples=30)
@given(logits, classes, flags)
def test_losses_match_torch(values, labels, targets):
    values, labels, targets = map(torch.tensor, (values, labels, targets.astype(float)))
    torch.testing.assert_close(
        SINGLE_LABEL.loss(values, torch.eye(3)[labels], WEIGHTS, 0),
        cross_entropy(values, labels, WEIGHTS, reduction="none"),
    )
    torch.testing.assert_close(
        MULTI_LABEL.loss(values, targets, WEIGHTS, 0),
        binary_cross_entropy_with_logits(
            values, targets, pos_weight=WEIGHTS, reduction="none"
        ).mean(-1),
    )


@each_task
def test_focal_loss_discounts_easy_texts_and_keeps_gradients_finite(task):
    values = torch.tensor([[3.0, -3, -3], [-3, 3, 3], [200, -200, -200]], requires_grad=True)
    targets, weights = torch.tensor([[1.0, 0, 0]] * 3), torch.ones(3)
    plain, focal = (task.loss(values, targets, weights, gamma) for gamma in (0, 0.5))
    assert focal[0] / plain[0] < 0.3 < 0.9 < focal[1] / plain[1]
    assert torch.autograd.grad(focal.sum(), values)[0].isfinite().all()
