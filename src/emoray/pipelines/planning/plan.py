"""A run's plan: made once, and stored, so that the same command later does the same work."""

import json

from emoray.config.checking import Values
from emoray.config.loading import PLANNED_PRESET, load_config, preset_name
from emoray.config.schema import RunConfig
from emoray.data.dataset import Dataset
from emoray.digests import digest
from emoray.errors import UserError
from emoray.member_kinds import member_kind
from emoray.pipelines.planning.candidates import candidates_for
from emoray.pipelines.planning.machine import Machine
from emoray.pipelines.planning.planner import Plan, Planner
from emoray.pipelines.planning.texts import TextProfile
from emoray.runs.folder import RunFolder
from emoray.storage import objects

_FEW_ROWS = 3_000
_NEED_LABELS = "epochs", "combiner", "folds", "all_subsets", "student", "max_loss"


def planned_config(
    given: Values,
    dataset: Dataset,
    minutes: float | None,
    folder: RunFolder,
    address: str | None,
    for_tuning: bool,
) -> tuple[RunConfig, dict[str, Plan]]:
    """`given` are the arguments of `load_config`. Any plan comes second, under its key."""
    few_rows = len(dataset.train) < _FEW_ROWS
    preset = preset_name(given.get("preset"), given["config"])

    def configure(plan: Plan) -> RunConfig:
        return load_config(**given, few_rows=few_rows, plan=plan)

    if preset != PLANNED_PRESET:
        note = (
            f"The preset {preset} fixes the members and their epochs, so --minutes has no effect."
        )
        return configure({"plan": [note]} if minutes else {}), {}
    members_are_open = not (given.get("members") or given["config"].get("members"))
    if not members_are_open and not minutes:
        return configure({}), {}

    # The machine is no part of the key, so a run can resume on another. Nor is the combiner.
    asked = configure({"members": ["any/model"]})
    members, folds = asked.members, asked.folds if minutes else None
    recipes = [member.model_dump(mode="json", exclude_defaults=True) for member in members]
    key = digest(json.dumps([dataset.fingerprint(), minutes, recipes, folds, for_tuning]))
    if (plan := _stored_plans(folder).get(key)) is None:
        texts, machine = TextProfile.of(dataset.train.texts), Machine.at(address)
        candidates = candidates_for(texts.is_english, few_rows)
        if minutes:
            named = [member.model for member in members if member_kind(member.kind).has_base_model]
            models = [candidates.frozen[-1].model] if members_are_open else named
            texts, machine = texts.tokenized_by(models[0]) if models else texts, machine.timed()
        planner = Planner(dataset, texts, machine, configure, minutes, for_tuning)
        plan = planner.choose(candidates) if members_are_open else planner.shorten()
    return configure(plan), {key: plan}


def names_config(given: Values, dataset: Dataset) -> RunConfig:
    """`given` are the arguments of `load_config`. Members that the user names are kept frozen."""
    if asked := [name for name in _NEED_LABELS if given.get(name)]:
        option = asked[0].replace("_", "-")
        raise UserError(f"The data has no labels, so --{option} has nothing to do. Leave it out.")
    config = load_config(**given)
    if given.get("members") or given["config"].get("members"):
        kept = [own for own in config.members if member_kind(own.kind).is_transformers_folder]
        if not kept:
            raise UserError("Only an encoder can read label names. Name one with --member.")
        members = tuple(own.model_copy(update={"kind": "probe"}) for own in kept)
    else:
        frozen = candidates_for(TextProfile.of(dataset.train.texts).is_english, True).frozen
        is_quick = preset_name(given.get("preset"), given["config"]) == "quick"
        backbone = frozen[-1] if is_quick else frozen[0]
        members = load_config(plan={"members": [backbone.frozen()]}).members
    return config.model_copy(update={"members": members, "student": False, "folds": None})


def _stored_plans(folder: RunFolder) -> dict[str, Plan]:
    return dict(json.loads(objects.read(folder.location(folder.plans)) or "{}"))


def store_plans(folder: RunFolder, plans: dict[str, Plan]) -> None:
    """Hold the folder's lock. Earlier plans stay, since their runs may yet be resumed."""
    if plans and not plans.keys() <= (stored := _stored_plans(folder)).keys():
        folder.write(folder.plans, json.dumps(plans | stored, indent=1))
