"""The one training loop."""

import math
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from torch import Tensor, distributed, nn

from emoray.errors import TrainingError
from emoray.evaluation.metrics import scores
from emoray.evaluation.records import CurvePoint
from emoray.members.batches import under_budget
from emoray.members.decoders import TOKENS_AT_ONCE
from emoray.members.neural import token_budget
from emoray.members.tokenizer import Tokenizer
from emoray.training import schedule
from emoray.training.class_weights import class_weights
from emoray.training.engine import Engine
from emoray.training.history import History, load_history, save_history
from emoray.training.job import Job
from emoray.training.worker import Progress, Worker

# Enough to pick the best checkpoint by; more would only slow each evaluation.
_MOST_VALIDATION_ROWS = 6_000
# An epoch of a small file is over in a moment, and a checkpoint would take longer than it saves.
_SHORTEST_SECONDS_BETWEEN_EPOCH_CHECKPOINTS = 20


class Loop:
    def __init__(
        self, job: Job, network: nn.Module, tokenizer: Tokenizer, engine: Engine, worker: Worker
    ) -> None:
        self._job, self._network, self._engine, self._worker = job, network, engine, worker
        self._device = torch.device(worker.device)
        sample = np.random.default_rng(job.run_seed).permutation(len(job.validation))
        self._validation = job.validation.take(sample[:_MOST_VALIDATION_ROWS])
        self._validation_tokens = tokenizer.truncated(self._validation.texts)
        self._tokens = tokenizer.truncated(job.train.texts)
        self._targets = job.train.targets if job.soft_targets is None else job.soft_targets
        self._weights = self._tensor(class_weights(job.task, job.train.targets, job.member))
        self._history = History()
        self._best_weights: dict[str, Tensor] = {}

    def run(self) -> History:
        """Train to the end, and leave the network with its best weights."""
        job, worker = self._job, self._worker
        if worker.resume_from:
            self._engine.load(worker.resume_from)
            self._history, self._best_weights = load_history(worker.resume_from)
        history, saved_at = self._history, self._history.seconds
        started = time.monotonic() - history.seconds
        self._network.train()
        while history.step < job.steps and not history.has_stalled(job.member):
            self._step(time.monotonic() - started)
            if schedule.is_evaluated(job, history.step):
                self._evaluate()
            if self._checkpoint_is_due(history.seconds - saved_at):
                self._checkpoint()
                saved_at = history.seconds
            # The clock was read before the last step.
            timed = history.step - 1
            left = history.seconds / timed * (job.steps - history.step) if timed else None
            score = history.best.validation_score if history.best else None
            worker.show(Progress("training", history.step, job.steps, score, left))
        self._engine.set_trained_weights(self._best_weights)
        history.seconds = time.monotonic() - started
        return history

    def _step(self, seconds: float) -> None:
        job, worker, history = self._job, self._worker, self._history
        # Dropout then repeats after a resume, with no generator state to save.
        torch.manual_seed((job.seed << 32) + history.step * worker.world_size + worker.rank)
        rows = schedule.rows_of_step(job, history.step)
        parts = schedule.micro_batches(rows, job.member.micro_batch_size, worker.world_size)
        losses = [
            partial(self._loss, part, scale=worker.world_size / len(rows))
            for part in parts[worker.rank :: worker.world_size]
        ]
        loss = self._engine.step(losses, schedule.learning_rate(job, history.step))
        # Ranks share one clock, so that they agree on when to checkpoint.
        means = self._sum_over_ranks(torch.stack([loss, loss.new_tensor(seconds)]))
        mean_loss, history.seconds = (means / worker.world_size).tolist()
        history.step += 1
        history.recent_losses.append(self._finite(mean_loss))

    def _loss(self, rows: np.ndarray, scale: float) -> Tensor:
        # A rank that is left without rows must still join in the others' backward pass.
        if not len(rows):
            rows, scale = np.zeros(1, dtype=int), 0.0
        job = self._job
        logits = self._engine.logits([self._tokens[row] for row in rows])
        targets = self._tensor(self._targets[rows])
        return job.task.loss(logits, targets, self._weights, job.member.focal_gamma).sum() * scale

    def _evaluate(self) -> None:
        job, history, targets = self._job, self._history, self._validation.targets
        logits = self._validation_logits()
        # Unweighted, so that losses compare across class weights.
        loss = job.task.loss(logits, self._tensor(targets), torch.ones_like(self._weights), 0.0)
        decisions = job.task.decide(job.task.activate(logits.cpu().numpy()))
        point = CurvePoint(
            step=history.step,
            epoch=history.step / job.steps_per_epoch,
            train_loss=fmean(history.recent_losses),
            validation_loss=self._finite(loss.mean().item()),
            validation_score=scores(targets, decisions)["macro-f1"],
        )
        if history.record(point, job.member):
            self._best_weights = self._engine.trained_weights()
        self._worker.evaluated(point)

    @torch.no_grad()
    def _validation_logits(self) -> Tensor:
        tokens, worker = self._validation_tokens, self._worker
        budget = token_budget(self._device)
        if self._job.member.kind == "lora":
            budget = min(budget, TOKENS_AT_ONCE)
        batches = under_budget(tokens, budget)
        logits = torch.zeros(self._validation.targets.shape, device=self._device)
        self._network.eval()
        # Every rank makes equally many calls, because sharded weights are gathered in each.
        for first in range(0, len(batches), worker.world_size):
            number = first + worker.rank
            rows = batches[min(number, len(batches) - 1)]
            scored = self._engine.logits([tokens[row] for row in rows])
            if number < len(batches):
                logits[rows] = scored
        self._network.train()
        return self._sum_over_ranks(logits)

    def _checkpoint_is_due(self, unsaved_seconds: float) -> bool:
        job, step = self._job, self._history.step
        wait = job.member.checkpoint_seconds
        if step % job.steps_per_epoch == 0:
            wait = min(wait, _SHORTEST_SECONDS_BETWEEN_EPOCH_CHECKPOINTS)
        return step < job.steps and unsaved_seconds >= wait

    def _checkpoint(self) -> None:
        with tempfile.TemporaryDirectory() as name:
            self._engine.save(Path(name))
            if self._worker.rank == 0:
                save_history(Path(name), self._history, self._best_weights)
            self._worker.keep_checkpoint(Path(name))

    def _finite(self, loss: float) -> float:
        if not math.isfinite(loss):
            raise TrainingError(
                f"The loss became {loss} at step {self._history.step}. Lower `learning_rate` "
                f"(now {self._job.learning_rate:g}), or set `precision: fp32`."
            )
        return loss

    def _sum_over_ranks(self, values: Tensor) -> Tensor:
        if self._worker.world_size > 1:
            distributed.all_reduce(values)
        return values

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device)
