import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from emoray.ensemble.combiners import COMBINERS
from emoray.ensemble.ensemble import Ensemble
from emoray.ensemble.fitting import fit
from emoray.errors import UserError

each_combiner = pytest.mark.parametrize("name", COMBINERS)
logit = st.sampled_from([0.0, 1.0, -1.0, 1e4, -1e4]) | st.floats(-20, 20)


@each_combiner
@settings(max_examples=15)
@given(logits=arrays(float, (3, 6, 4), elements=logit))
def test_scores_are_probabilities_that_ignore_batch_mates(rows, name, logits):
    ensemble = fit(rows, name, None, "macro-f1", 0)
    together = ensemble.probabilities(logits)
    alone = np.concatenate([ensemble.probabilities(logits[:, [text]]) for text in range(6)])
    assert alone == pytest.approx(together, abs=1e-9)
    assert np.array_equal(ensemble.decide(alone), ensemble.decide(together))
    assert ((together >= 0) & (together <= 1)).all()
    assert rows.task.to_ballots(together).sum(axis=-1) == pytest.approx(1, abs=1e-6)


@each_combiner
def test_no_texts_give_no_scores(rows, name):
    assert fit(rows, name, None, "macro-f1", 0).probabilities(rows.logits[:, :0]).shape == (0, 4)


def test_logits_of_the_wrong_members_are_refused(rows):
    with pytest.raises(ValueError, match="2 members"):
        fit(rows, "majority", ["m0", "m2"], "macro-f1", 0).probabilities(rows.logits)


@each_combiner
def test_a_saved_ensemble_gives_the_same_answers(rows, name, tmp_path):
    ensemble = fit(rows, name, None, "macro-f1", 0)
    ensemble.save(tmp_path / "new")
    loaded = Ensemble.load(tmp_path / "new")
    assert (loaded.task, loaded.combiner_name) == (rows.task, name)
    assert (loaded.members, loaded.credibility) == (ensemble.members, ensemble.credibility)
    assert np.array_equal(loaded.probabilities(rows.logits), ensemble.probabilities(rows.logits))
    assert np.array_equal(loaded.thresholds, ensemble.thresholds)


def test_the_first_format_still_opens(tmp_path):
    description = {
        "format_version": 1,
        "task": "multi-label",
        "combiner": "mean",
        "members": ["a", "b"],
        "credibility": {"a": 0.5, "b": 0.6},
        "calibration": {"slope": [2.0], "bias": [-4.0]},
        "thresholds": [0.4],
    }
    (tmp_path / "ensemble.json").write_text(json.dumps(description))
    np.savez(tmp_path / "ensemble.npz", weights=[0.5, 0.5])
    assert Ensemble.load(tmp_path).probabilities([[[1.0]], [[3.0]]]) == pytest.approx(0.5)


def test_a_forest_runs_without_scikit_learn_or_scipy(rows, tmp_path):
    fit(rows, "stacking", None, "macro-f1", 0).save(tmp_path)
    script = (
        "import pathlib, sys; from emoray.ensemble.ensemble import Ensemble;"
        "Ensemble.load(pathlib.Path(sys.argv[1]));"
        "sys.exit(' '.join({'sklearn', 'scipy', 'torch'} & set(sys.modules)) or 0)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 0


@pytest.mark.parametrize("file", ["ensemble.json", "ensemble.npz"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"[]"),
        lambda path: path.write_bytes(path.read_bytes()[:-40]),
        lambda path: path.write_bytes((data := path.read_bytes())[:90] + bytes(9) + data[99:]),
    ],
)
def test_a_damaged_file_is_a_user_error(rows, tmp_path, file, damage):
    fit(rows, "stacking", None, "macro-f1", 0).save(tmp_path)
    damage(tmp_path / file)
    with pytest.raises(UserError, match="missing or damaged"):
        Ensemble.load(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "Upgrade emoray"),
        ({"members": ["m0"]}, "damaged"),
        ({"combiner": "stacking"}, "damaged"),
        ({"thresholds": [None] * 4}, "damaged"),
    ],
)
def test_a_description_that_does_not_fit_is_refused(rows, tmp_path, change, message):
    fit(rows, "mean", None, "macro-f1", 0).save(tmp_path)
    path = tmp_path / "ensemble.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(UserError, match=message):
        Ensemble.load(tmp_path)
