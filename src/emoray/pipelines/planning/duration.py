"""How long a run would take. The rates are those of one busy core of the reference machine."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from emoray.pipelines.planning.machine import Machine
from emoray.training.job import Job
from emoray.training.probe import ROWS_FOR_A_FIRST_HEAD, ROWS_FOR_A_MEMBER

_SECONDS_FOR_RAY_AND_REPORT = 17
_SECONDS_TO_START_A_CORE = 10
_SECONDS_TO_START_A_JOB = 2
_SECONDS_TO_START_RAY_TRAIN = 22
_SECONDS_PER_STORED_WEIGHT = 3e-8
_SECONDS_PER_NGRAM_TOKEN = 1.2e-5
_SECONDS_PER_PROBE_CELL = 4e-5
"""For each row and label."""

# For each weight of a network that is 384 wide. Wider ones make better use of a core.
_SECONDS_TO_LEARN_A_TOKEN = 3.3e-11
_SECONDS_TO_EMBED_A_TOKEN = 1.3e-11
_SECONDS_TO_SCORE_A_TOKEN = 2e-11
_SECONDS_PER_STEP = 7e-9
_GAIN_FROM_WIDTH = 0.4
_GAIN_FROM_CORES = 0.7
"""A job on n cores runs n to this power times as fast."""

# A modest GPU, whose small steps wait for Python.
_GPU_SPEED_UP = 80
_GPU_SECONDS_PER_LAYER_AND_STEP = 0.004
_JOBS_PER_GPU = 2

_STUDENT_WEIGHTS = 2.1e6


@dataclass(frozen=True)
class Estimator:
    machine: Machine
    tokens_per_text: float

    def seconds(self, jobs: Sequence[Job], with_student: bool) -> float:
        """For the whole command. As in the launcher, the longest job starts first."""
        machine, networks = self.machine, sum(job.base is not None for job in jobs)
        lanes = [0.0] * min(machine.cpus, _JOBS_PER_GPU * machine.gpus or machine.cpus)
        cores = max(1, machine.cpus / max(1, networks))
        for seconds in sorted((self._job(job, cores) for job in jobs), reverse=True):
            lanes[lanes.index(min(lanes))] += seconds
        student = self._student(jobs) if with_student and networks else 0
        fixed = _SECONDS_FOR_RAY_AND_REPORT + _SECONDS_TO_START_A_CORE * bool(networks)
        return fixed * machine.python_slowness + max(lanes) + student

    def _job(self, job: Job, cores: float) -> float:
        rows, scored = len(job.train), sum(map(len, job.to_score.values()))
        fits = max(1, job.folds)
        probes = _SECONDS_PER_PROBE_CELL * min(rows, ROWS_FOR_A_MEMBER) * len(job.labels)
        if job.base is None:
            reading = _SECONDS_PER_NGRAM_TOKEN * (rows + scored) * self.tokens_per_text
            fixed = _SECONDS_TO_START_A_JOB + reading + probes
            return fixed * self.machine.python_slowness

        learnt = steps = 0.0
        embedded: float = min(rows, ROWS_FOR_A_MEMBER) + len(job.validation)
        if job.kind.trains_in_steps:
            steps = job.steps * max(1, fits - 1)
            learnt = steps * min(job.member.batch_size, rows)
            evaluations = math.ceil(job.steps / job.steps_per_epoch) * len(job.validation)
            embedded = 2.5 * rows if job.folds else min(rows, ROWS_FOR_A_FIRST_HEAD) + evaluations
            probes *= fits * min(1, ROWS_FOR_A_FIRST_HEAD / rows) / 2
        per_weight = steps * _SECONDS_PER_STEP + self._on_tokens(job, learnt, embedded, scored)
        network = self._on_device(job.layer_parameters * per_weight, steps * job.layers, cores)
        stored = job.layer_parameters + job.base.vocabulary * job.base.width
        starting = _SECONDS_TO_START_A_JOB if job.is_short else _SECONDS_TO_START_RAY_TRAIN
        fixed = starting + _SECONDS_PER_STORED_WEIGHT * stored + probes
        return network + fixed * self.machine.python_slowness

    def _student(self, jobs: Sequence[Job]) -> float:
        """The members score the training texts, and then it learns them twice."""
        networks = [job for job in jobs if job.kind.trains_in_steps]
        rows, cpus = len(jobs[0].train), self.machine.cpus
        teaching = sum(
            job.layer_parameters * self._on_tokens(job, embedded=rows) for job in networks
        )
        learning = 2 * rows * self.tokens_per_text * _STUDENT_WEIGHTS * _SECONDS_TO_LEARN_A_TOKEN
        starting = _SECONDS_TO_START_A_CORE + _SECONDS_TO_START_RAY_TRAIN
        working = self._on_device(teaching + learning, rows / 8, cpus)
        return starting * self.machine.python_slowness + working

    def _on_tokens(
        self, job: Job, learnt: float = 0, embedded: float = 0, scored: float = 0
    ) -> float:
        """Seconds for each weight, given numbers of texts."""
        assert job.base is not None
        per_token = (
            learnt * _SECONDS_TO_LEARN_A_TOKEN
            + embedded * _SECONDS_TO_EMBED_A_TOKEN
            + scored * _SECONDS_TO_SCORE_A_TOKEN
        )
        return per_token * self.tokens_per_text * (384 / job.base.width) ** _GAIN_FROM_WIDTH

    def _on_device(self, core_seconds: float, layer_steps: float, cores: float) -> float:
        if self.machine.gpus:
            return core_seconds / _GPU_SPEED_UP + layer_steps * _GPU_SECONDS_PER_LAYER_AND_STEP
        return core_seconds * self.machine.network_slowness / min(cores, 12) ** _GAIN_FROM_CORES
