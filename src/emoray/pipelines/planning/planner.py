"""Choose the members and epochs that fit the time, and say why."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from emoray.config.schema import MemberConfig, RunConfig
from emoray.data.dataset import Dataset
from emoray.data.wording import counted, listed
from emoray.member_kinds import GIGABYTE, Machines, member_kind
from emoray.networks.base_model import BaseModel, find_base_model
from emoray.pipelines.planning.candidates import Backbone, Candidates
from emoray.pipelines.planning.duration import Estimator
from emoray.pipelines.planning.machine import Machine
from emoray.pipelines.planning.texts import TextProfile
from emoray.runs.jobs import fold_jobs, job_of
from emoray.training.job import Job

type Plan = dict[str, Any]
"""Settings that take the place of the preset's. The user's own still go over them."""

_USUAL_SECONDS = 360
_TOKENS_IN_THE_USUAL_TIME = 320_000
_MOST_TIME_PER_TOKEN = 2.25
"""More rows pay for larger members, so each token gets up to this many times as long."""
_PROBES_SHARE_OF_TIME = 0.35
_ROWS_FOR_TWO_EPOCHS = 8_000
_EPOCHS, _MOST_EPOCHS = 3, 8
_FEWEST_TEXTS_SEEN = 800
"""A very small file gets more epochs, to reach this."""
_MAIN_MEMBERS, _LATER_MEMBERS_SHARE_OF_TIME = 3, 0.5
"""Later ones add so little that they are taken only with all their epochs, and time to spare."""
_OVERRUN_TO_MENTION = 1.15


@dataclass
class Planner:
    dataset: Dataset
    texts: TextProfile
    machine: Machine
    configure: Callable[[Plan], RunConfig]
    minutes: float | None
    """Without them, the plan does not depend on how fast the machine is just now."""
    for_tuning: bool = False
    _bases: dict[str, BaseModel] = field(default_factory=dict)

    def choose(self, candidates: Candidates) -> Plan:
        """Go down the list, and take each member that still fits, with as many epochs as do."""
        self._bases = {b.model: b.sizes for b in (*candidates.frozen, *candidates.fine_tuned)}
        members: list[dict[str, Any]] = [{"model": "linear"}]

        too_large: dict[str, None] = {}

        def add(backbone: Backbone, entry: dict[str, Any], share_of_time: float = 1) -> bool:
            entry |= {"max_length": backbone.window} if self.texts.is_long else {}
            jobs = self._jobs_to_fit([entry, *members])
            fits = self._fits(jobs, share_of_time)
            if fits and not self._has_memory(jobs[0]):
                too_large[entry["name"]], fits = None, False
            if fits:
                members.insert(0, entry)
            return fits

        *larger, smallest = candidates.frozen
        if not any(add(each, each.frozen(), _PROBES_SHARE_OF_TIME) for each in larger):
            add(smallest, smallest.frozen())
        for backbone in candidates.fine_tuned[:_MAIN_MEMBERS]:
            for epochs in self._epochs():
                if add(backbone, backbone.fine_tuned(epochs)):
                    break
        for backbone in candidates.fine_tuned[_MAIN_MEMBERS:]:
            add(backbone, backbone.fine_tuned(self._epochs()[0]), _LATER_MEMBERS_SHARE_OF_TIME)
        if self.for_tuning and not any("epochs" in member for member in members):
            add(first := candidates.fine_tuned[0], first.fine_tuned(self._epochs()[-1]), math.inf)
        memory = [f"There is too little memory for {listed(too_large)}."] if too_large else []
        return self._finish({"members": members}, [self._about_data(), *memory])

    def shorten(self) -> Plan:
        """Keep the user's own members, with fewer epochs if that is what it takes."""
        plan: Plan = {}
        for epochs in range(max(j.steps // j.steps_per_epoch for j in self._jobs(plan)) - 1, 0, -1):
            if self._fits(self._jobs(plan)):
                break
            plan = {"training": {"epochs": epochs}}
        return self._finish(plan, [])

    def _finish(self, plan: Plan, reasons: list[str]) -> Plan:
        jobs = self._jobs(plan)
        wants_student = self.configure(plan).student and not self.dataset.is_cross_validated
        if wants_student and self._seconds(jobs, with_student=True) > self._budget:
            plan, wants_student = plan | {"student": False}, False
        seconds = self._seconds(jobs, bool(wants_student))
        return plan | {"plan": [*reasons, _about_members(jobs), self._about_time(seconds)]}

    @property
    def _budget(self) -> float:
        if self.minutes:
            return 60 * self.minutes
        tokens = len(self.dataset.train) * self.texts.tokens_per_text
        size = max(1, tokens / _TOKENS_IN_THE_USUAL_TIME)
        return _USUAL_SECONDS * size * min(size, _MOST_TIME_PER_TOKEN)

    def _epochs(self) -> Sequence[int]:
        """From what is best down to the least that is worth having."""
        if (rows := len(self.dataset.train)) >= _ROWS_FOR_TWO_EPOCHS:
            return 2, 1
        return range(min(max(_EPOCHS, round(_FEWEST_TEXTS_SEEN / rows)), _MOST_EPOCHS), 1, -1)

    def _has_memory(self, job: Job) -> bool:
        needs = job.kind.needs(job, Machines(0, 0, self.machine.memory))
        return needs.memory + 2 * GIGABYTE <= self.machine.memory

    def _fits(self, jobs: Sequence[Job], share_of_time: float = 1) -> bool:
        return self._seconds(jobs) <= share_of_time * self._budget

    def _seconds(self, jobs: Sequence[Job], with_student: bool = False) -> float:
        # A single core takes longer, and gets no worse a model, unless a time was asked for.
        machine = replace(self.machine, cpus=max(self.machine.cpus, 1 if self.minutes else 2))
        return Estimator(machine, self.texts.tokens_per_text).seconds(jobs, with_student)

    def _jobs(self, plan: Plan) -> list[Job]:
        config = self.configure(plan)
        jobs = [job_of(self.dataset, m, config.seed, self._base(m)) for m in config.members]
        return jobs + fold_jobs(jobs, self.dataset, config)

    def _jobs_to_fit(self, members: list[dict[str, Any]]) -> list[Job]:
        """Who asks for more epochs or folds, and sets no time, wants no fewer members for it."""
        jobs = self._jobs({"members": members})
        if self.minutes:
            return jobs
        pairs = zip(jobs[: len(members)], members, strict=True)
        return [job.with_settings({"epochs": member.get("epochs", 1)}) for job, member in pairs]

    def _base(self, member: MemberConfig) -> BaseModel | None:
        if member_kind(member.kind).has_base_model and member.model not in self._bases:
            self._bases[member.model] = find_base_model(member.model, member.revision)
        return self._bases.get(member.model)

    def _about_data(self) -> str:
        texts = counted(len(self.dataset.train), f"{'long ' * self.texts.is_long}training text")
        language = "in English" if self.texts.is_english else "that need multilingual encoders"
        return f"There are {texts} {language}."

    def _about_time(self, seconds: float) -> str:
        gpus = f" and {counted(self.machine.gpus, 'GPU')}" * bool(self.machine.gpus)
        time = f"about {counted(max(1, round(seconds / 60)), 'minute')}"
        expected = f"On {counted(self.machine.cpus, 'core')}{gpus}, that should take {time}"
        if not self.minutes:
            return f"{expected}, or more on older processors. --minutes sets another budget."
        if seconds > _OVERRUN_TO_MENTION * self._budget:
            return f"{expected}. That is over the budget, but it is the least that there can be."
        return f"{expected} of the {self.minutes:g} allowed, once the base models are downloaded."


def _about_members(jobs: Sequence[Job]) -> str:
    def described(job: Job) -> str:
        if job.kind.trains_in_steps:
            return f"{job.name} ({counted(job.steps // job.steps_per_epoch, 'epoch')})"
        return job.name

    return f"The plan is to train {listed(described(j) for j in jobs if j.fold is None)}."
