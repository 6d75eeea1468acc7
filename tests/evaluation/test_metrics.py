import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics as reference

from emoray.evaluation.metrics import METRICS, resampled_scores, scores

shapes = st.tuples(st.just(2), st.integers(1, 12), st.integers(2, 5))
label_sets = arrays(bool, shapes, fill=st.nothing())
label_pairs = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=20)


def expected(targets, decisions, labels=None):
    options = {"labels": labels, "zero_division": 0}
    precision, recall, macro, _ = reference.precision_recall_fscore_support(
        targets, decisions, average="macro", **options
    )
    return {
        "accuracy": reference.accuracy_score(targets, decisions),
        "precision": precision,
        "recall": recall,
        "macro-f1": macro,
        "micro-f1": reference.f1_score(targets, decisions, average="micro", **options),
        "weighted-f1": reference.f1_score(targets, decisions, average="weighted", **options),
    }


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=60)
@given(label_pairs)
def test_single_label_scores_match_scikit_learn(pairs):
    targets, decisions = np.array(pairs).T
    wanted = expected(targets, decisions)
    found = scores(*np.eye(5, dtype=bool)[[targets, decisions]])
    assert found == pytest.approx(wanted | {"jaccard": wanted["accuracy"]})


@settings(max_examples=60)
@given(label_sets.filter(np.any))
def test_multi_label_scores_match_scikit_learn_on_the_labels_that_occur(flags):
    wanted = expected(*flags, labels=np.flatnonzero(flags.any(axis=(0, 1))))
    jaccard = reference.jaccard_score(*flags, average="samples", zero_division=1)
    assert scores(*flags) == pytest.approx(wanted | {"jaccard": jaccard})


@given(label_sets, st.data())
def test_a_resample_scores_as_its_repeated_rows(flags, data):
    counts = data.draw(arrays(int, (3, flags.shape[1]), elements=st.integers(0, 3)))
    found = resampled_scores(*flags, counts.astype(np.float32))
    for resample, repeats in enumerate(counts):
        wanted = scores(*flags.repeat(repeats, axis=1))
        assert {metric: found[metric][resample] for metric in METRICS} == pytest.approx(wanted)


def test_no_label_against_no_label_is_right_but_earns_no_f1():
    nothing = np.zeros((3, 2), dtype=bool)
    assert scores(nothing, nothing) == dict.fromkeys(METRICS, 0) | {"accuracy": 1, "jaccard": 1}
