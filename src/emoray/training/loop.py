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
from emoray.networks.batches import under_budget
from emoray.networks.neural import pick_device, token_budget
from emoray.networks.tokenizer import Tokenizer
from emoray.networks.windows import Windows, flatten, pool
from emoray.training import schedule
from emoray.training.class_weights import class_weights
from emoray.training.engine import Engine
from emoray.training.history import History, load_history, save_history
from emoray.training.job import Job
from emoray.training.schedule import Piece
from emoray.training.trial_scores import trial_score
from emoray.training.worker import Progress, Worker

# Enough to pick the best checkpoint by; more would only slow each evaluation.
_MOST_VALIDATION_ROWS = 6_000
# An epoch of a small file is over in a moment, and a checkpoint would take longer than it saves.
SHORTEST_SECONDS_BETWEEN_CHECKPOINTS = 20


class Loop:
    def __init__(
        self, job: Job, network: nn.Module, tokenizer: Tokenizer, engine: Engine, worker: Worker
    ) -> None:
        self._job, self._network, self._engine, self._worker = job, network, engine, worker
        self._device = pick_device(worker.device)
        sample = np.random.default_rng(job.run_seed).permutation(len(job.validation))
        self._validation = job.validation.take(sample[:_MOST_VALIDATION_ROWS])
        self._validation_windows = tokenizer.windows(self._validation.texts)
        self._windows = tokenizer.windows(job.train.texts)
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

    def shared_clock(self, seconds: float) -> float:
        """The mean over ranks, so that they agree on when to checkpoint."""
        total = self._sum_over_ranks(torch.tensor(seconds, device=self._device))
        return total.item() / self._worker.world_size

    def _step(self, seconds: float) -> None:
        job, worker, history = self._job, self._worker, self._history
        torch.manual_seed(schedule.dropout_seed(job, history.step, worker.rank))
        rows = schedule.rows_of_step(job, history.step).tolist()
        counts = {row: len(self._windows[row]) for row in rows}
        size = job.member.micro_batch_size or math.ceil(job.member.batch_size / worker.world_size)
        cached = self._cache_logits([row for row in rows if counts[row] > size])
        parts = schedule.micro_batches(counts, size, worker.world_size)
        losses = [
            partial(self._loss, part, cached, scale=worker.world_size / len(rows))
            for part in parts[worker.rank :: worker.world_size]
        ]
        loss = self._engine.step(losses, schedule.learning_rate(job, history.step))
        mean_loss = (self._sum_over_ranks(loss) / worker.world_size).item()
        history.seconds = self.shared_clock(seconds)
        history.step += 1
        history.recent_losses.append(self._finite(mean_loss))

    def _loss(self, pieces: list[Piece], cached: dict[int, Tensor], scale: float) -> Tensor:
        """A piece of a text is pooled with the `cached` logits of the text's other windows."""
        job, rows = self._job, [piece.row for piece in pieces]
        # Even for an empty part, a rank must join in the others' backward pass.
        if not pieces:
            return self._engine.logits(self._windows[0][:1]).sum() * 0
        windows = [self._windows[row][span] for row, span in pieces]
        logits, texts = self._engine.logits(flatten(windows)), [self._windows[row] for row in rows]
        if cached:
            parts = zip(pieces, logits.split(list(map(len, windows))), strict=True)
            logits = torch.cat(
                [
                    cached[row].slice_scatter(own, 0, span.start, span.stop)
                    if row in cached
                    else own
                    for (row, span), own in parts
                ]
            )
        targets = self._tensor(self._targets[rows])
        losses = job.task.loss(pool(logits, texts), targets, self._weights, job.member.focal_gamma)
        # Every piece of a text adds to the gradient, but only the first to the loss that is shown.
        repeated = losses.detach()[[piece.windows.start > 0 for piece in pieces]]
        return (losses.sum() - repeated.sum()) * scale

    def _cache_logits(self, rows: list[int]) -> dict[int, Tensor]:
        """Each window's logits, for texts that are too long for one micro-batch."""
        texts = [self._windows[row] for row in rows]
        logits = self._window_logits(texts).split(list(map(len, texts))) if rows else ()
        return dict(zip(rows, logits, strict=True))

    def _evaluate(self) -> None:
        job, history, targets = self._job, self._history, self._validation.targets
        logits = pool(self._window_logits(self._validation_windows), self._validation_windows)
        # Unweighted, so that losses compare across class weights.
        loss = job.task.loss(logits, self._tensor(targets), torch.ones_like(self._weights), 0.0)
        decisions = job.task.decide(job.task.activate(logits.cpu().numpy()))
        point = CurvePoint(
            step=history.step,
            epoch=history.step / job.steps_per_epoch,
            train_loss=fmean(history.recent_losses),
            validation_loss=self._finite(loss.mean().item()),
            validation_score=scores(targets, decisions)["macro-f1"],
            trial_score=trial_score(job, logits.cpu().numpy(), targets),
        )
        if history.record(point, job.member):
            self._best_weights = self._engine.trained_weights()
        self._worker.evaluated(point)

    @torch.no_grad()
    def _window_logits(self, texts: list[Windows]) -> Tensor:
        """[window, label], as prediction would give them. The ranks share the work."""
        tokens, worker = flatten(texts), self._worker
        budget = token_budget(self._device)
        batches = under_budget(tokens, min(budget, self._job.kind.most_tokens_at_once or budget))
        logits = torch.zeros(len(tokens), len(self._job.labels), device=self._device)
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
            wait = min(wait, SHORTEST_SECONDS_BETWEEN_CHECKPOINTS)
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
