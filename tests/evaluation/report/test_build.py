import json

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score

from emoray.ensemble.selection import choose
from emoray.evaluation.report.build import Report
from emoray.evaluation.report.rendering import render_card, render_page
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL
from tests.evaluation.runs import make_curve, make_dataset, make_member, make_run, make_trial

both_tasks = pytest.mark.parametrize("task", [SINGLE_LABEL, MULTI_LABEL], ids=lambda t: t.name)


def assert_whole(report):
    json.dumps(report.model_dump(), allow_nan=False)
    assert Report.model_validate_json(report.model_dump_json()) == report
    assert report.headline in render_page(report)
    assert "## Scores" in render_card(report)


@both_tasks
def test_the_chosen_row_is_the_shipped_ensemble_on_the_test_split(task):
    run = make_run(make_dataset(task))
    report = run.report("credibility")
    ensemble = choose(run.held_out, "credibility", "macro-f1", 0).ensemble
    decisions = ensemble.decide(ensemble.probabilities(run.test_logits))
    expected = f1_score(run.dataset.test.targets, decisions, average="macro")
    assert report.chosen.scores["macro-f1"].value == pytest.approx(expected)
    assert [row for row in report.ranking if row.chosen] == [report.chosen]
    assert (report.split, report.chosen.parameters) == ("test", 6_000_000)
    assert report.chosen.texts_per_second == pytest.approx(200)
    ranked = [row.scores["macro-f1"].value for row in report.ranking]
    assert ranked == sorted(ranked, reverse=True)
    assert {"m0", "m1", "m2", "majority", "stacking"} <= {row.name for row in report.ranking}
    assert f"{100 * expected:.1f} macro F1" in report.verdict
    assert_whole(report)


@pytest.mark.parametrize(
    ("skills", "headline", "words"),
    [
        ((0.6, 0.6, 0.6), "beats the best member", "points above"),
        ((2.0, -0.5, -0.5), "is worse than the best member", "points below m0"),
        ((9.0, 9.0, 9.0), "is within noise of the best member", "level with m0"),
    ],
)
def test_the_verdict_is_honest(skills, headline, words):
    report = make_run(make_dataset(), skills).report()
    assert report.headline == f"The ensemble {headline}"
    assert words in report.verdict


def test_the_best_member_is_picked_on_validation_and_a_better_one_is_owned_up_to():
    report = make_run(make_dataset(), (2.0, 0.2), test_skills=(-1.0, 2.0)).report()
    assert report.best_member == "m0"
    assert "On these texts m1 scores higher" in report.verdict


def test_a_member_behind_the_one_that_was_picked_is_not_called_passed_over():
    report = make_run(make_dataset(), (3.0, 2.0, 1.5), test_skills=(3.0, 1.5, -9.0)).report("mean")
    score = {row.name: row.scores["macro-f1"].value for row in report.ranking}
    assert score["m0"] > score["m1"] > report.chosen.scores["macro-f1"].value
    assert "scores higher" not in report.verdict


def test_a_single_chosen_member_is_one_row():
    report = make_run(make_dataset(rows=(60, 200, 120)), (5.0, 0.0)).report("auto")
    assert report.headline == "The best member ships alone"
    assert (report.chosen.name, report.chosen.kind) == ("m0", "member")
    assert [row.name for row in report.ranking].count("m0") == 1


@both_tasks
def test_without_a_test_split_a_forest_is_not_scored_on_what_it_learnt(task):
    report = make_run(make_dataset(task, rows=(60, 120, 0)), (0.0, 0.0)).report("stacking")
    assert (report.split, report.rows) == ("validation", 120)
    assert "There is no test split" in report.verdict
    assert report.chosen.scores["macro-f1"].value < 0.55
    assert_whole(report)


@both_tasks
@pytest.mark.parametrize(
    ("rows", "skills"),
    [((1, 1, 1), (1.0, 1.0)), ((9, 9, 9), (1.0,)), ((9, 9, 9), (-9.0, -9.0))],
    ids=["one row", "one member", "all wrong"],
)
def test_degenerate_runs_give_a_whole_report(task, rows, skills):
    report = make_run(make_dataset(task, rows), skills).report("auto", all_subsets=True)
    assert "the scores and intervals are rough" in report.verdict
    assert "beats" not in report.headline
    assert_whole(report)


def test_a_diverged_run_leaves_no_nan():
    run = make_run(make_dataset(), (1.0,))
    [point] = make_curve(1)
    curve = [point, point.model_copy(update={"validation_loss": float("nan")})]
    run.members[0] = make_member("m0", curve=curve, texts_per_second=0.0)
    report = run.report(trials=[make_trial("m0", 0, curve=curve[1:], score=float("nan"))])
    assert report.members[0].curve == [point]
    assert_whole(report)


def test_texts_shared_with_training_are_named_in_the_verdict():
    dataset = make_dataset()
    dataset.test.texts[:12] = dataset.train.texts[:12]
    assert "also holds 12 of the test texts" in make_run(dataset, (1.0,)).report().verdict


def test_four_members_give_the_papers_eleven_subsets():
    report = make_run(make_dataset(), (0.7, 0.6, 0.5, 0.4)).report(all_subsets=True)
    assert [row.name for row in report.subsets] == [f"EM-{number}" for number in range(1, 12)]
    ranked = {row.name: row.scores["macro-f1"].value for row in report.ranking if row.combiner}
    assert {name: row["macro-f1"] for name, row in report.subsets[-1].scores.items()} == ranked
    assert "EM-11" in render_page(report)


def test_the_jury_finds_twins_and_an_incompetent_member():
    run = make_run(make_dataset(), (0.7, 0.7, -1.0))
    run.test_logits[1] = run.test_logits[0]
    jury = run.report().jury
    assert jury.error_correlation.values[0][1] == pytest.approx(1)
    assert [member.competent for member in jury.members] == [True, True, False]
    assert not jury.competent
    assert jury.members[2].cost_of_dropping.difference.high < 0


def test_multi_label_competence_is_balanced_accuracy():
    run = make_run(make_dataset(MULTI_LABEL), (0.7, 9.0))
    run.test_logits[1] = -99
    first, silent = run.report().jury.members
    assert (silent.competence, silent.competent) == (0.5, False)
    alone = make_run(run.dataset, (0.7,))
    ensemble = choose(alone.held_out, "credibility", "macro-f1", 0).ensemble
    decisions = ensemble.decide(ensemble.probabilities(alone.test_logits))
    by_label = map(balanced_accuracy_score, run.dataset.test.targets.T, decisions.T, strict=True)
    assert first.competence == pytest.approx(np.mean(list(by_label)))
