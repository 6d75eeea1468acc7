import numpy as np
import pytest

from emoray.ensemble.thresholds import fit_thresholds
from emoray.evaluation.metrics import METRICS, scores


def calibrated(rows, seed, offsets=(0, -2, -4, -5)):
    random = np.random.default_rng(seed)
    probabilities = 1 / (1 + np.exp(-1.5 * random.normal(size=(rows, len(offsets))) - offsets))
    return probabilities, random.random(probabilities.shape) < probabilities


@pytest.mark.parametrize("metric", [m for m in METRICS if m not in ("precision", "recall")])
def test_thresholds_do_as_well_on_new_texts_as_the_best_shared_one(metric):
    thresholds = fit_thresholds(*calibrated(4000, seed=0), metric)
    probabilities, targets = calibrated(10_000, seed=1)
    best = max(scores(targets, probabilities >= t)[metric] for t in np.arange(0.1, 0.8, 0.05))
    assert scores(targets, probabilities >= thresholds)[metric] > best - 0.01


def test_macro_f1_gives_hard_labels_lower_thresholds():
    thresholds = fit_thresholds(*calibrated(4000, seed=0), "macro-f1")
    assert thresholds[2] < thresholds[0] - 0.1


def test_precision_asks_for_more_confidence_than_recall():
    rows = calibrated(4000, seed=0)
    assert (fit_thresholds(*rows, "precision") > fit_thresholds(*rows, "recall")).all()


def test_rare_and_missing_labels_stay_near_the_shared_threshold():
    probabilities, targets = calibrated(2000, seed=0)
    targets[:, 2:] = False
    targets[:2, 2] = True
    shared = fit_thresholds(probabilities, targets, "micro-f1")[0]
    thresholds = fit_thresholds(probabilities, targets, "macro-f1")
    assert thresholds[2:] == pytest.approx(shared, abs=0.06)


def test_a_few_rows_keep_thresholds_near_a_half():
    assert fit_thresholds(*calibrated(3, seed=0), "macro-f1") == pytest.approx(0.5, abs=0.04)
