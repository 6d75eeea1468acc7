"""One member's training, described so that any worker can do it."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from emoray.config.language_models import LoraResources
from emoray.config.schema import MemberConfig, Resources
from emoray.data.dataset import Split
from emoray.digests import digest
from emoray.evaluation.metrics import Metric
from emoray.member_kinds import MemberKind, member_kind
from emoray.networks.base_model import BaseModel
from emoray.tasks import Floats, Task

JOB_KEY = re.compile(r"(.+)-[0-9a-f]{12}")
"""What every `Job.key` looks like. The group is the job's name."""
_MIN_STEPS_PER_LABEL = 10
# A tiny file is learnt by heart long before it reaches a preset's `min_steps`.
_MOST_EPOCHS_FOR_MIN_STEPS = 20
_CHARACTERS_PER_TOKEN = 4
# About a minute and a half of one core.
_MOST_COST_OF_A_SHORT_JOB, _MOST_STEPS_OF_A_SHORT_JOB = 1.5e12, 2_000
_WIDTH_PER_USEFUL_CPU = 48


@dataclass(frozen=True)
class Job:
    member: MemberConfig
    base: BaseModel | None
    """None for a kind that has no base model."""
    task: Task
    labels: list[str]
    train: Split
    validation: Split
    """With no rows, the job cross-validates, and its member learns from all of `train`."""
    to_score: dict[str, list[str]]
    """Texts whose logits come back with the trained member. Their labels stay behind."""
    run_seed: int
    fold: int | None = None
    """Set for a run that only gives out-of-fold logits, and whose weights are not kept."""
    soft_targets: Floats | None = None
    """A teacher's probabilities [text, label], learnt in place of `train.targets`."""
    ranked_by: Metric | None = None
    """Set for a search's trial, which is scored by this too. It changes no weight."""
    descriptions: Mapping[str, str] = field(default_factory=dict)
    """What the user says that each label means."""

    @property
    def name(self) -> str:
        return self.member.name if self.fold is None else f"{self.member.name}.fold{self.fold + 1}"

    @property
    def kind(self) -> MemberKind:
        return member_kind(self.member.kind)

    @property
    def is_cross_validated(self) -> bool:
        return not len(self.validation)

    @property
    def folds(self) -> int:
        return self.member.cv_folds if self.is_cross_validated else 0

    @property
    def held_out(self) -> Split:
        """The rows that the "validation" logits are of."""
        return self.train if self.is_cross_validated else self.validation

    @property
    def label_phrases(self) -> list[str]:
        """Names such as card_arrival and CardArrival as words, each with any description."""

        def phrase(label: str) -> str:
            words = re.sub(r"[_-]+|(?<=[a-z])(?=[A-Z])", " ", label).strip() or label
            return ": ".join(filter(None, [words, self.descriptions.get(label)]))

        return list(map(phrase, self.labels))

    def with_settings(self, settings: Mapping[str, Any]) -> Job:
        return replace(self, member=self.member.model_copy(update=settings))

    @cached_property
    def key(self) -> str:
        """Equal for two jobs only if one's result can stand for the other's."""
        elsewhere = {*Resources.model_fields, "model", "revision"}
        lora = self.member.lora.model_copy(update=LoraResources().model_dump())
        member = self.member.model_copy(update={"lora": lora})
        described: list[object] = [
            # Without defaults, so that a release that adds a setting retrains nothing.
            member.model_dump(exclude=elsewhere, exclude_defaults=True),
            self.base and self.base.identity,
            [self.task.name, self.labels, self.train.fingerprint(), self.validation.fingerprint()],
            [self.to_score, self.run_seed],
        ]
        if self.descriptions:
            described.append(dict(self.descriptions))
        if self.soft_targets is not None:
            described.append(digest(self.soft_targets.tobytes(), digits=64))
        return f"{self.name}-{digest(json.dumps(described, sort_keys=True), digits=12)}"

    @property
    def seed(self) -> int:
        """Differs between members, so that two copies of one model err differently."""
        return int(digest(json.dumps([self.run_seed, self.name]), digits=7), 16)

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.train) / self.member.batch_size)

    @property
    def steps(self) -> int:
        member, epochs = self.member, self.member.epochs
        if member.min_steps:
            fewest = max(member.min_steps, _MIN_STEPS_PER_LABEL * len(self.labels))
            wanted = math.ceil(fewest / self.steps_per_epoch)
            epochs = max(epochs, min(wanted, _MOST_EPOCHS_FOR_MIN_STEPS))
        steps = epochs * self.steps_per_epoch
        return min(steps, max(member.max_steps or steps, self.steps_per_epoch))

    @property
    def layers(self) -> int:
        return min(self.base.layers, self.member.layers or self.base.layers) if self.base else 0

    @property
    def layer_parameters(self) -> int:
        """An estimate, without the embeddings. Running time follows it."""
        return 12 * self.layers * self.base.width**2 if self.base else 0

    @property
    def learning_rate(self) -> float:
        return self.member.learning_rate or self.kind.default_learning_rate(self)

    @cached_property
    def tokens_per_text(self) -> float:
        return sum(map(len, self.train.texts)) / len(self.train) / _CHARACTERS_PER_TOKEN + 2

    def tokens_at_once(self, windows: float, longer_texts: float) -> float:
        """In a micro-batch of the longest text, and of others this many times the usual length."""
        usual = windows * longer_texts * self.tokens_per_text
        return min(usual + self._longest_tokens, windows * self.member.max_length)

    @cached_property
    def _longest_tokens(self) -> float:
        return max(map(len, self.train.texts)) / _CHARACTERS_PER_TOKEN

    @property
    def cost(self) -> float:
        return self.kind.training_cost(self)

    @property
    def is_short(self) -> bool:
        """Whether it has next to nothing to checkpoint, and so can simply start again."""
        if self.member.workers > 1 or self.kind.scores_with_base_model:
            return False
        if not self.kind.trains_in_steps:
            return True
        small = self.cost <= _MOST_COST_OF_A_SHORT_JOB and self.steps <= _MOST_STEPS_OF_A_SHORT_JOB
        return small and self.member.checkpoint_seconds >= Resources().checkpoint_seconds

    @property
    def useful_cpus(self) -> int:
        return max(1, self.base.width // _WIDTH_PER_USEFUL_CPU) if self.base else 1

    @property
    def scoring_cost(self) -> float:
        return self.kind.scoring_cost(self)
