"""What a user asks of a run, checked before Ray starts or any weights download."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any, TypedDict

from emoray.cluster.launcher import Launcher
from emoray.config.checking import checked, without_none
from emoray.config.loading import load_config, read_config
from emoray.config.schema import RunConfig
from emoray.data.dataset import Dataset
from emoray.data.labelled.loading import load_dataset
from emoray.data.options import ReadOptions
from emoray.errors import UserError
from emoray.member_kinds import member_kind
from emoray.networks.base_model import find_base_model
from emoray.pipelines.planning.plan import names_config, planned_config, store_plans
from emoray.pipelines.planning.planner import Plan
from emoray.pipelines.student.soft_targets import open_unlabelled, pick_unlabelled
from emoray.runs.folder import RunFolder
from emoray.runs.progress import ProgressView


class RunOptions(TypedDict, total=False):
    """The options of `emoray train`. None means not given."""

    validation: Any
    test: Any
    unlabelled: Any
    text_column: str | None
    label_columns: str | Sequence[str] | None
    label_names: str | Path | None
    no_labels: bool | None
    task: str | None
    header: bool | None
    encoding: str | None
    preset: str | None
    config: str | Path | Mapping[str, Any] | None
    members: str | Path | Sequence[str | Path] | None
    epochs: int | None
    minutes: float | None
    combiner: str | None
    metric: str | None
    folds: int | None
    all_subsets: bool | None
    student: bool | None
    max_loss: float | None
    seed: int | None
    address: str | None
    overwrite: bool | None


@dataclass(frozen=True)
class Request:
    dataset: Dataset
    config: RunConfig
    folder: RunFolder
    address: str | None
    overwrite: bool
    unlabelled: Sequence[str] = ()
    """More texts for the student to learn from."""
    plans: dict[str, Plan] = field(default_factory=dict)
    """The one that `config` follows, if any, under its key."""

    @property
    def notes(self) -> list[str]:
        return [*self.dataset.notes, *([" ".join(self.config.plan)] if self.config.plan else [])]

    @contextmanager
    def launcher(self, view: ProgressView) -> Iterator[Launcher]:
        """Take the folder's lock for a command."""
        for note in self.notes:
            view.note(note)
        with self.folder.locked(), ExitStack() as stack:
            store_plans(self.folder, self.plans)
            yield Launcher(self.folder, self.address, view, stack)


def check_request(
    data: Any,
    out: str | Path,
    options: RunOptions,
    *,
    for_tuning: bool = False,
    needs_labels: bool = True,
) -> Request:
    """A plan `for_tuning` has a member to tune, however long that takes."""
    given = without_none(options)
    if unknown := set(given) - set(RunOptions.__annotations__):
        known = ", ".join(RunOptions.__annotations__)
        raise UserError(f"There is no option `{min(unknown)}`. Choose from {known}.")

    def take(*names: str) -> dict[str, Any]:
        return {name: given.pop(name) for name in names if name in given}

    address, overwrite = given.pop("address", None), given.pop("overwrite", False)
    splits = take("validation", "test")
    reading = checked(ReadOptions, take(*ReadOptions.model_fields))
    unlabelled = given.pop("unlabelled", None)
    if unlabelled is not None and not given.setdefault("student", True):
        raise UserError("Only the student learns from --unlabelled. Leave out --no-student.")
    minutes = _checked_minutes(given.pop("minutes", None))
    given["config"] = read_config(given.get("config"))
    config = load_config(**given)
    folder = RunFolder(out)
    folder.check_usable()
    # A student and stacking's folds are both judged on validation rows.
    if config.student is True or config.folds:
        given["cross_validate_below"] = 0
    below = given.get("cross_validate_below", config.cross_validate_below)
    dataset = load_dataset(
        data, **splits, options=reading, seed=config.seed, cross_validate_below=below
    )
    if not dataset.is_labelled:
        if needs_labels:
            raise UserError("The data has no labels, and only `emoray train` can do without them.")
        return Request(dataset, names_config(given, dataset), folder, address, overwrite)
    texts = []
    if unlabelled is not None:
        opened = open_unlabelled(unlabelled, reading, dataset)
        texts = pick_unlabelled(opened, dataset, config.distillation.max_texts)
        notes = [f"For the student: {note}" for note in opened.notes]
        dataset = replace(dataset, notes=[*dataset.notes, *notes])
    config, plans = planned_config(given, dataset, minutes, folder, address, for_tuning)
    _check_student(config)
    return Request(dataset, config, folder, address, overwrite, texts, plans)


def _checked_minutes(minutes: Any) -> float | None:
    if minutes is not None and not (isinstance(minutes, Real) and 0 < float(minutes) < math.inf):
        raise UserError(f"`minutes` cannot be {minutes!r}. Give a number above 0.")
    return None if minutes is None else float(minutes)


def _check_student(config: RunConfig) -> None:
    """Now, and not after hours of training."""
    if config.student and config.distillation.model:
        find_base_model(config.distillation.model)
    elif config.student is True and not any(
        member_kind(member.kind).is_transformers_folder for member in config.members
    ):
        raise UserError(
            "A student starts from an encoder member's base model, and there is none. Add an "
            "encoder, or name one in a config as `distillation: {model: ID}`."
        )
