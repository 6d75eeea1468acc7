"""Language models beside the ensemble: table 2 of the credibility-confidence paper."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emoray.data.dataset import Dataset
from emoray.evaluation.bootstrap import Bootstrap, Interval, PairedTest, Scored
from emoray.evaluation.contest import score_outsider
from emoray.evaluation.metrics import Metric
from emoray.evaluation.records import BaselineResult, Record, TrialRecord
from emoray.evaluation.wording import METHOD_NAMES


class MethodResult(Record):
    scores: dict[Metric, Interval]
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
class BaselineScorer:
    """Scores baselines on the texts and resamples that the ensemble was scored on."""

    dataset: Dataset
    bootstrap: Bootstrap
    metric: Metric
    seed: int
    chosen: Scored | None = None

    def table(
        self, baselines: Sequence[BaselineResult], trials: Sequence[TrialRecord]
    ) -> list[BaselineRow]:
        return [self._row(baseline, trials) for baseline in baselines]

    def _row(self, baseline: BaselineResult, trials: Sequence[TrialRecord]) -> BaselineRow:
        methods, errors = {}, [baseline.error] if baseline.error else []
        logits = baseline.test_logits if len(self.dataset.test) else baseline.validation_logits
        for method in filter(logits.__contains__, METHOD_NAMES):
            given = (logits[method], baseline.validation_logits.get(method, 0))
            if all(np.isfinite(part).all() for part in given):
                methods[method] = self._result(baseline, method)
            else:
                errors.append(f"Its {METHOD_NAMES[method]} logits are not finite numbers.")
        lora = baseline.lora
        return BaselineRow(
            name=baseline.name,
            base_model=baseline.base_model,
            parameters=baseline.parameters or (lora.parameters if lora else None),
            trained_parameters=lora.trained_parameters if lora else None,
            tuning_trials=sum(trial.member == baseline.name for trial in trials),
            train_seconds=lora.train_seconds if lora else None,
            methods=methods,
            best_method=max(
                methods, key=lambda name: methods[name].scores[self.metric].value, default=None
            ),
            error=" ".join(errors) or None,
        )

    def _result(self, baseline: BaselineResult, method: str) -> MethodResult:
        scored = self._score(baseline, method)
        recorded = baseline.lora.texts_per_second if baseline.lora and method == "lora" else None
        return MethodResult(
            scores=scored.intervals(),
            texts_per_second=baseline.texts_per_second.get(method, recorded),
            against_chosen=scored.against(self.chosen, self.metric) if self.chosen else None,
        )

    def _score(self, baseline: BaselineResult, method: str) -> Scored:
        """Given validation logits, a baseline gets the fitted thresholds that a member gets."""
        task, validation = self.dataset.task, self.dataset.validation
        if method not in baseline.validation_logits or not len(validation):
            return self.bootstrap.score(task.decide(task.activate(baseline.test_logits[method])))
        logits = baseline.validation_logits[method], baseline.test_logits.get(method)
        return score_outsider(self.dataset, *logits, self.bootstrap, self.metric, self.seed)
