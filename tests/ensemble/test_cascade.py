import json
from dataclasses import replace

import numpy as np
import pytest

from emoray.ensemble.cascade.files import load_cascade, save_cascade
from emoray.ensemble.cascade.fitting import CascadeFitter
from emoray.ensemble.cascade.loss import loss_for
from emoray.ensemble.cascade.stages import margins
from emoray.ensemble.combiners import COMBINERS
from emoray.ensemble.fitting import cross_validate, fit
from emoray.errors import UserError
from emoray.evaluation.metrics import METRICS, scores
from emoray.evaluation.scoring import calibration_error, reliability
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL
from tests.ensemble.synthetic import draw, hold

NOISES, COSTS = (0.5, 0.4, 0.4, 0.4), [1, 20, 8, 40]
FULL = ["m1", "m2", "m3"]


def fitted(task, combiner="mean", rows=1500, max_loss=0.3, noises=NOISES, costs=COSTS, seed=0):
    held_out = hold(task, *draw(task, rows, noises, seed=seed), costs=costs)
    ensemble = fit(held_out, combiner, FULL, "macro-f1", 0)
    candidate = cross_validate(held_out, combiner, FULL, "macro-f1", 0)
    return CascadeFitter(ensemble, candidate, max_loss, 0).fit(held_out)


def run(cascade, logits, calls=None):
    def ask(names, rows):
        if calls is not None:
            calls.extend((name, row) for name in names for row in rows)
        return [logits[int(name[1])][rows] for name in names]

    return cascade.run(logits.shape[1], ask)


@pytest.fixture(scope="module")
def cascade(task):
    return fitted(task).cascade


@pytest.fixture(scope="module")
def new_texts(task):
    return draw(task, 20_000, NOISES, seed=99)


@pytest.mark.parametrize("combiner", [name for name in COMBINERS if name != "hyb-stack"])
def test_new_texts_lose_little_and_stay_calibrated(task, combiner, new_texts):
    logits, targets = new_texts
    cascade = fitted(task, combiner, max_loss=0.5).cascade
    probabilities, asked = run(cascade, logits)
    full = cascade.ensemble.probabilities(logits[1:])
    own, best = (scores(targets, cascade.ensemble.decide(each)) for each in (probabilities, full))
    assert asked[-1] < 0.6 * len(targets)
    assert best["micro-f1"] - own["micro-f1"] < 0.005
    errors = [calibration_error(reliability(task, targets, each)) for each in (probabilities, full)]
    assert errors[0] < max(0.02, errors[1] + 0.005)


def with_rare_labels(task, rows, seed):
    """The last two of six labels are rare, and the cheap member is much worse at those."""
    random = np.random.default_rng(seed)
    truth = 4 * random.normal(size=(rows, 6)) - [0, 0, 0, 0, 6, 7]
    truth -= 3 * task.independent_labels
    luck = (random.logistic if task.independent_labels else random.gumbel)(size=truth.shape)
    noises = np.full((4, 1, 6), 0.4)
    noises[0, 0, 4:] = 2
    logits = truth + noises * random.normal(size=(4, rows, 6))
    return logits, task.decide(task.activate(truth + luck))


def rare_cascade(task, metric, max_loss=0.5, rows=3000):
    held_out = hold(task, *with_rare_labels(task, rows, 0), costs=COSTS)
    candidate = cross_validate(held_out, "mean", FULL, metric, 0)
    return CascadeFitter(candidate.ensemble, candidate, max_loss, 0).fit(held_out)


@pytest.mark.parametrize("metric", METRICS)
def test_the_runs_own_metric_is_bounded_though_labels_are_rare(task, metric):
    logits, targets = with_rare_labels(task, 50_000, 99)
    cascade = rare_cascade(task, metric).cascade
    probabilities, asked = run(cascade, logits)
    full = cascade.ensemble.probabilities(logits[1:])
    own, best = (scores(targets, cascade.ensemble.decide(each)) for each in (probabilities, full))
    assert asked[-1] < 0.5 * len(targets)
    assert max(best[name] - own[name] for name in (metric, "micro-f1")) < 0.005


@pytest.mark.parametrize("metric", METRICS)
def test_the_expected_loss_is_the_real_one(task, metric):
    logits, targets = with_rare_labels(task, 50_000, 99)
    ensemble = fit(hold(task, logits[:, :5000], targets[:5000]), "mean", FULL, metric, 0)
    chances = ensemble.probabilities(logits[1:])
    full = ensemble.decide(chances)
    worse = np.where(np.arange(len(full))[:, None] % 10, full, np.roll(full, 1, axis=0))
    loss = loss_for(metric, ensemble, chances, full)
    real = scores(targets, full)[metric] - scores(targets, worse)[metric]
    assert loss.share(loss.of(worse)) == pytest.approx(real, rel=0.15)


def test_a_stage_must_be_surer_of_a_rare_label(task):
    cascade = rare_cascade(task, "micro-f1").cascade
    pivot = task.to_logits(cascade.ensemble.thresholds) if task.independent_labels else 0
    # Each text has label 0, and is just as near to getting a common label, or a rare one.
    logits = pivot + np.array([[9.0, -3, -30, -30, -30, -30], [9.0, -30, -30, -30, -30, -3]])
    common, rare = cascade.stages[0].spare_margins(cascade.ensemble, task.activate(logits))
    assert common > rare + 0.5


def test_labels_too_rare_to_show_a_loss_of_macro_f1_allow_no_cascade(task):
    micro, macro = (rare_cascade(task, metric, 0.3, 500) for metric in ("micro-f1", "macro-f1"))
    assert "rows to be sure" not in micro.reason
    assert not macro.cascade.stages
    assert "rows to be sure of losing at most 0.3 points of macro F1" in macro.reason


def test_a_cascade_saved_without_extra_margins_treats_labels_alike(cascade, new_texts, tmp_path):
    save_cascade(cascade, tmp_path / "cascade")
    file = tmp_path / "cascade" / "cascade.json"
    description = json.loads(file.read_text())
    for stage in description["stages"]:
        del stage["extra_margins"]
    file.write_text(json.dumps(description))
    ensemble, logits = cascade.ensemble, new_texts[0][0, :200]
    first = load_cascade(ensemble, file.parent).stages[0]
    probabilities = ensemble.task.activate(logits)
    logits = ensemble.task.to_logits(probabilities)
    if ensemble.task is MULTI_LABEL:
        distances = np.abs(logits - MULTI_LABEL.to_logits(ensemble.thresholds))
        expected = -np.log(np.exp(-3 * distances).sum(axis=1)) / 3
    else:
        expected = np.diff(np.sort(logits)[:, -2:]).ravel()
    spare = first.spare_margins(ensemble, probabilities)
    assert np.array_equal(spare, expected - first.least_margin)


def test_the_default_keeps_99_percent_of_single_labels():
    logits, _ = draw(SINGLE_LABEL, 20_000, NOISES, seed=99)
    kept = []
    for seed in range(10):
        cascade = fitted(SINGLE_LABEL, rows=1000, seed=seed).cascade
        full = cascade.ensemble.probabilities(logits[1:])
        assert cascade.stages
        kept.append((run(cascade, logits).probabilities.argmax(1) == full.argmax(1)).mean())
    # The bound may fail in one run of twenty, and then narrowly.
    worst, second_worst = sorted(kept)[:2]
    assert (worst > 0.985, second_worst > 0.99) == (True, True)


def test_cheap_members_come_first_and_none_is_asked_twice(cascade, new_texts):
    calls = []
    asked = run(cascade, new_texts[0][:, :500], calls).asked
    assert (cascade.members[0], cascade.members[-1]) == ("m0", "m3")
    assert len(calls) == len(set(calls))
    assert sum(name == "m3" for name, _ in calls) == asked[-1] < asked[0] == 500


def test_a_larger_loss_passes_fewer_texts_on(task, new_texts):
    others = fitted(task).others
    passed_on = [run(others[loss], new_texts[0]).asked[1] for loss in sorted(others)]
    assert passed_on == sorted(passed_on, reverse=True)
    assert passed_on[0] > 2 * passed_on[-1]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"rows": 150}, "validation rows to be sure"),
        ({"max_loss": 0}, "no loss is allowed"),
        (
            {"noises": (50, 50, 50, 0), "costs": [1, 1, 1, 20], "combiner": "linear-stacking"},
            "save",
        ),
    ],
    ids=["few rows", "no loss", "useless stages"],
)
def test_there_is_no_cascade_without_a_safe_gain(task, changes, words):
    result = fitted(task, **changes)
    assert (list(result.cascade.stages), result.cascade.members) == ([], FULL)
    assert words in result.reason


def test_the_bound_is_the_exact_one_for_counts():
    held_out = hold(SINGLE_LABEL, *draw(SINGLE_LABEL, 1000))
    candidate = cross_validate(held_out, "mean", None, "macro-f1", 0)
    loss = loss_for(
        "micro-f1",
        candidate.ensemble,
        candidate.scores_like(candidate.ensemble),
        candidate.decisions,
    )
    # The 95% limits of a Poisson mean, after 0 and 5 events.
    assert loss.upper_bound(np.zeros(9)) == pytest.approx(2.996 / 3000, rel=1e-3)
    assert loss.upper_bound(np.full(5, 1 / 3)) == pytest.approx(10.513 / 3000, rel=1e-3)


def test_rounding_cannot_make_a_text_at_the_margin_jump(cascade, new_texts):
    first = cascade.stages[0]
    random = np.random.default_rng(0)
    for row in range(50):
        logits = new_texts[0][:, row : row + 1]
        own = first.stack.combine(cascade.ensemble.task, logits[:1])
        [margin] = margins(cascade.ensemble, own, first.extra_margins)
        on_edge = replace(
            cascade, stages=[replace(first, least_margin=margin), *cascade.stages[1:]]
        )
        rounded = logits + random.uniform(-2e-6, 2e-6, logits.shape)
        assert run(on_edge, rounded)[0] == pytest.approx(run(on_edge, logits)[0], abs=1e-4)


def test_a_saved_cascade_answers_alike_and_a_damaged_one_says_so(cascade, new_texts, tmp_path):
    folder, logits = tmp_path / "cascade", new_texts[0][:, :200]
    save_cascade(cascade, folder)
    loaded = load_cascade(cascade.ensemble, folder)
    assert np.array_equal(run(loaded, logits).probabilities, run(cascade, logits).probabilities)
    two_members = (folder / "cascade.json").read_text().replace('"m0"', '"m0", "m9"', 1)
    for name, content in [
        ("cascade.json", two_members),
        ("cascade.json", two_members.replace('"m0", "m9"', '"m0"').replace('ins": [', 'ins": [1,')),
        ("stage-1.safetensors", "junk"),
        ("cascade.json", "{"),
    ]:
        (folder / name).write_text(content)
        with pytest.raises(UserError, match="damaged"):
            load_cascade(cascade.ensemble, folder)
