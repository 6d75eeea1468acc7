"""Language models beside the ensemble: table 2 of the credibility-confidence paper."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emoray.data.dataset import Dataset
from emoray.ensemble.held_out import HeldOut
from emoray.evaluation.bootstrap import Bootstrap, Interval, PairedTest, Scored
from emoray.evaluation.metrics import Metric
from emoray.evaluation.records import BaselineResult, Record, TrialRecord
from emoray.evaluation.report.candidates import CandidateEvaluator
from emoray.evaluation.wording import METHOD_NAMES
from emoray.tasks import Floats


class MethodResult(Record):
    scores: dict[Metric, Interval]
    validation_score: float
    """In the report's metric. The best method and the best baseline are chosen by it."""
    texts_per_second: float | None
    against_chosen: PairedTest | None
    """In the report's metric. Above zero, the baseline is the better one."""


class BaselineRow(Record):
    name: str
    base_model: str
    parameters: int | None
    trained_parameters: int | None
    tuning_trials: int
    train_seconds: float | None
    methods: dict[str, MethodResult]
    """Those of "zero-shot", "few-shot" and "lora" that have a result."""
    best_method: str | None
    error: str | None


@dataclass(frozen=True)
class OtherModelScorer:
    """Scores the baselines and the student on the same texts and resamples as the ensemble."""

    dataset: Dataset
    bootstrap: Bootstrap
    metric: Metric
    seed: int
    chosen: Scored | None = None

    def score(self, validation_logits: Floats, test_logits: Floats) -> tuple[Scored, float]:
        """Score with fitted thresholds, as a member is. The validation score comes second."""
        task, validation = self.dataset.task, self.dataset.held_out
        held_out = HeldOut(task, ["model"], validation_logits[None], validation.targets, [1.0])
        stacked = test_logits[None] if len(self.dataset.test) else None
        evaluator = CandidateEvaluator(held_out, stacked, self.bootstrap, self.metric, self.seed)
        return evaluator.score(evaluator.alone("model")), evaluator.validation_score("model")

    def table(
        self, baselines: Sequence[BaselineResult], trials: Sequence[TrialRecord]
    ) -> list[BaselineRow]:
        return [self._row(baseline, trials) for baseline in baselines]

    def _row(self, baseline: BaselineResult, trials: Sequence[TrialRecord]) -> BaselineRow:
        methods, errors = {}, [baseline.error] if baseline.error else []
        for method in filter(baseline.test_logits.__contains__, METHOD_NAMES):
            given = baseline.test_logits[method], baseline.validation_logits[method]
            if all(np.isfinite(part).all() for part in given):
                methods[method] = self._result(baseline, method)
            else:
                errors.append(f"Its {METHOD_NAMES[method]} logits are not finite numbers.")
        lora = baseline.lora
        return BaselineRow(
            name=baseline.name,
            base_model=baseline.base_model,
            parameters=baseline.parameters,
            trained_parameters=lora.trained_parameters if lora else None,
            tuning_trials=sum(trial.member == baseline.name for trial in trials),
            train_seconds=lora.train_seconds if lora else None,
            methods=methods,
            best_method=max(methods, key=lambda name: methods[name].validation_score, default=None),
            error=" ".join(errors) or None,
        )

    def _result(self, baseline: BaselineResult, method: str) -> MethodResult:
        logits = baseline.validation_logits[method], baseline.test_logits[method]
        scored, validation_score = self.score(*logits)
        return MethodResult(
            scores=scored.intervals(),
            validation_score=validation_score,
            texts_per_second=baseline.texts_per_second.get(method),
            against_chosen=scored.against(self.chosen, self.metric) if self.chosen else None,
        )
