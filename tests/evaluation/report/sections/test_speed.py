import numpy as np
import pytest

from emoray.ensemble.cascade.fitting import CascadeFitter
from emoray.ensemble.fitting import cross_validate, fit
from emoray.ensemble.held_out import HeldOut
from emoray.evaluation.metrics import scores
from emoray.evaluation.report.build import Report
from emoray.evaluation.report.rendering import render_card, render_page
from emoray.evaluation.report.sections.speed import Student
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL
from tests.evaluation.runs import make_dataset, make_logits, make_member, make_run


def cascaded(task, test_rows, **options):
    data = make_dataset(task, (10, 500, test_rows))
    run = make_run(data, (1.3, 1.3))
    logits = [make_logits(split, 1.5, 7) for split in (data.validation, data.test)]
    student = Student(make_member("pupil", texts_per_second=6000.0), *logits)
    stacked = np.concatenate([run.held_out.logits, logits[0][None]])
    rows = HeldOut(task, ["m0", "m1", "pupil"], stacked, data.validation.targets, [10, 10, 1])
    chosen = run.held_out, "mean", None, "macro-f1", 0
    fitted = CascadeFitter(fit(*chosen), cross_validate(*chosen), 1.5, 0).fit(rows)
    return run, student, fitted, run.report(cascade=fitted, student=student, **options)


@pytest.mark.parametrize("task", [SINGLE_LABEL, MULTI_LABEL], ids=lambda task: task.name)
def test_the_headline_is_the_cascade_beside_the_full_ensemble(task):
    run, student, fitted, report = cascaded(task, 300)
    logits = dict(zip(["m0", "m1", "pupil"], [*run.test_logits, student.test_logits], strict=True))
    ensemble, targets = fitted.cascade.ensemble, run.dataset.test.targets
    routed = fitted.cascade.run(300, lambda names, rows: [logits[name][rows] for name in names])
    own, full = map(
        ensemble.decide, (routed.probabilities, ensemble.probabilities(run.test_logits))
    )

    assert [row.kind for row in report.ranking if row.chosen] == ["cascade"]
    assert report.chosen.scores["macro-f1"].value == scores(targets, own)["macro-f1"]
    assert report.full.scores["macro-f1"].value == scores(targets, full)["macro-f1"]
    assert report.cascade.agreement == (own == full).all(axis=1).mean() < 1
    assert [300 * stage.asked for stage in report.cascade.stages] == pytest.approx(routed.asked)
    assert (
        report.chosen.texts_per_second > report.full.texts_per_second / report.cascade.work * 0.99
    )
    assert "With --full" in report.verdict
    assert Report.model_validate_json(report.model_dump_json()) == report
    assert "Who answers" in render_page(report)
    assert "A text goes to pupil, then" in render_card(report)


def test_no_score_of_the_full_ensemble_is_shown_as_that_of_the_cascade():
    *_, report = cascaded(SINGLE_LABEL, 300, all_subsets=True)
    page = render_page(report)
    subsets = page.partition('<section id="subsets">')[2].partition("</section>")[0]
    assert (">ships<" in subsets, ">--full<" in subsets) == (False, True)
    assert "take part" not in subsets
    assert "2 members and a student" in page
    assert "That is the full ensemble" in report.reason


def test_without_a_test_split_the_stages_are_cross_validated():
    *_, report = cascaded(SINGLE_LABEL, 0)
    assert (report.split, report.chosen.kind) == ("validation", "cascade")
    assert 0.95 < report.cascade.agreement < 1


def test_without_a_test_split_a_forests_probabilities_are_not_those_it_learnt():
    report = make_run(make_dataset(rows=(10, 300, 0)), (0.0, 0.0)).report("stacking")
    right = sum(part.observed * part.count for part in report.reliability) / report.rows
    assert right == pytest.approx(report.chosen.scores["accuracy"].value)
    assert right < 0.5
