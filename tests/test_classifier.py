import gc
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import emoray
from emoray import UserError
from tests import tiny

TEXTS, LABELS = map(list, zip(*((text, own[0]) for text, own in tiny.rows(90)), strict=True))
NUMBERS = np.array([tiny.LABELS.index(label) for label in LABELS])


@pytest.fixture
def classifier():
    return emoray.Classifier(members=["linear"])


@pytest.mark.parametrize(
    "labels",
    [
        np.array([10, -1, 2])[NUMBERS],
        NUMBERS == 1,
        NUMBERS.astype(float),
        np.array(["NA", "na", "a, b"])[NUMBERS],
        pd.Series(LABELS, dtype="category"),
    ],
    ids=["integers", "booleans", "floats", "odd strings", "categories"],
)
def test_labels_come_back_as_they_were_given(classifier, labels):
    predicted = classifier.fit(pd.Series(TEXTS), labels).predict(TEXTS)
    assert predicted.dtype == np.asarray(labels).dtype and predicted.tolist() == list(labels)
    likeliest = classifier.classes_[classifier.predict_proba(TEXTS).argmax(axis=1)]
    assert likeliest.tolist() == list(labels)


def test_several_labels_come_back_as_flags_or_as_lists(classifier):
    data = tiny.dataset(150, multi_label=True)
    flags = pd.DataFrame(data.train.targets.astype(np.int8), columns=tiny.LABELS)
    predicted = classifier.fit(data.train.texts, flags).predict(data.test.texts)
    assert predicted.dtype == np.int8 and (predicted == data.test.targets).mean() > 0.95
    assert classifier.model_.labels == tiny.LABELS
    rows = pd.Series(list(data.train.targets.astype(int)))
    assert classifier.fit(data.train.texts, rows).predict(["happy"]).tolist() == [[0, 1, 0]]
    lists = [np.flatnonzero(row).tolist() for row in data.train.targets]
    assert classifier.fit(data.train.texts, lists).predict(["so happy and gloomy"]) == [[1, 2]]
    assert classifier.score(data.train.texts, lists) > 0.9


def test_it_works_with_scikit_learns_tools(classifier):
    assert is_classifier(classifier) and clone(classifier).get_params() == classifier.get_params()
    column = FunctionTransformer(lambda frame: frame[["body"]])
    frame = pd.DataFrame({"id": range(90), "body": TEXTS})
    pipeline = make_pipeline(column, classifier)
    assert min(cross_val_score(pipeline, frame, NUMBERS, cv=2, scoring="f1_macro")) > 0.9
    search = GridSearchCV(classifier, {"seed": [1]}, cv=2, scoring="roc_auc_ovr", refit=False)
    assert search.fit(TEXTS, LABELS).best_score_ > 0.9


def test_a_pickle_outlives_the_temporary_folder(classifier):
    expected = classifier.fit(TEXTS, LABELS).predict_proba(TEXTS)
    stored, folder = pickle.dumps(classifier), classifier.model_.folder
    del classifier.model_
    gc.collect()
    assert not folder.exists()
    assert pickle.loads(stored).predict_proba(TEXTS) == pytest.approx(expected)


def test_a_blank_text_is_not_learnt_and_gets_the_commonest_label(classifier):
    classifier.fit([*TEXTS, " "], [*LABELS, "joy"])
    assert classifier.predict([""]).tolist() == [pd.Series(LABELS).mode()[0]]


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (TEXTS, LABELS[1:], "90 texts, but labels for 89"),
        (TEXTS, [None, *LABELS[1:]], "none missing"),
        (TEXTS, [np.nan, *LABELS[1:]], "none missing"),
        (TEXTS, [1, *LABELS[1:]], "all numbers or all strings"),
        (TEXTS, pd.DataFrame([[1, None]] * 90, dtype="Int64"), "none missing"),
        (TEXTS, np.linspace(0, 1, 90), "scores rather than classes"),
        (TEXTS, ["joy"] * 90, "only one label"),
        (np.zeros((90, 5)), LABELS, "as one column"),
        ([None, *TEXTS[1:]], LABELS, "index 0 is NoneType"),
    ],
)
def test_bad_input_is_named(classifier, texts, labels, message):
    with pytest.raises(UserError, match=message):
        classifier.fit(texts, labels)
    with pytest.raises(NotFittedError):
        classifier.predict(["a"])
