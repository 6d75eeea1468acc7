import numpy as np
import pytest

from emoray.evaluation.records import BaselineResult
from emoray.evaluation.report.build import build_baseline_report
from emoray.evaluation.report.rendering import render_page
from emoray.tasks import MULTI_LABEL
from tests.evaluation.runs import make_baseline, make_dataset, make_logits, make_run, make_trial

FAILED = BaselineResult("big", "hub/big", error="It needs more memory.")


def alone(dataset, *baselines):
    return build_baseline_report(dataset, baselines, metric="macro-f1", seed=0)


def test_baselines_stand_beside_the_ensemble_and_may_win():
    dataset = make_dataset()
    trials = [make_trial("llm", 0), make_trial("llm", 1, winner=True), make_trial("m0", 0)]
    run = make_run(dataset, (0.3, 0.3))
    report = run.report(baselines=[make_baseline(dataset), FAILED], trials=trials)
    llm, failed = report.baselines
    assert (llm.tuning_trials, report.chosen.tuning_trials) == (2, 1)
    assert (llm.best_method, llm.train_seconds) == ("lora", 900)
    assert [result.texts_per_second for result in llm.methods.values()] == [3, 7]
    assert llm.methods["lora"].against_chosen.significant
    assert "points above the model that ships" in report.verdict
    assert failed.methods == {}
    assert FAILED.error in render_page(report)


@pytest.mark.parametrize(("test_rows", "split"), [(120, "test"), (0, "validation")])
def test_baselines_are_reported_without_an_ensemble(test_rows, split):
    dataset = make_dataset(rows=(60, 60, test_rows))
    report = alone(dataset, make_baseline(dataset))
    assert (report.headline, report.split) == ("The best baseline is llm (LoRA)", split)
    page = render_page(report)
    assert 'id="baselines"' in page
    assert 'id="ranking"' not in page


def test_thresholds_are_fitted_on_validation_logits():
    dataset = make_dataset(MULTI_LABEL, rows=(60, 300, 120))
    test, validation = (
        {"zero-shot": make_logits(split, 2.0, 0) - 5}
        for split in (dataset.test, dataset.validation)
    )
    shy = BaselineResult("shy", "hub/shy", test_logits=test, validation_logits=validation)
    assert (test["zero-shot"] < 0).mean() > 0.99
    assert alone(dataset, shy).baselines[0].methods["zero-shot"].scores["macro-f1"].value > 0.8


def test_the_best_method_and_baseline_are_chosen_on_validation_data():
    dataset = make_dataset()
    lucky = make_baseline(dataset, "lucky", (("zero-shot", 0.1), ("lora", 0.5)))
    lucky.test_logits["zero-shot"] = make_logits(dataset.test, 9.0, 0)
    report = alone(dataset, lucky, make_baseline(dataset))
    assert report.baselines[0].best_method == "lora"
    assert report.headline == "The best baseline is llm (LoRA)"


def test_a_diverged_baseline_fails_alone():
    dataset = make_dataset()
    baseline = make_baseline(dataset)
    baseline.test_logits["lora"][0] = np.nan
    [row] = alone(dataset, baseline).baselines
    assert list(row.methods) == ["zero-shot"]
    assert "LoRA logits are not finite" in row.error


def test_only_failures_is_said_plainly():
    report = alone(make_dataset(), FAILED)
    assert report.verdict == "1 baseline failed: big."
    assert "No baseline has a result" in render_page(report)
