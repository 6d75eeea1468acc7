"""The config that a search starts from, and the one that it ends with."""

from collections.abc import Sequence
from typing import Any

import yaml

from emoray.config.checking import checked, without_none
from emoray.config.schema import MemberConfig, RunConfig
from emoray.config.tuning import TuningSettings
from emoray.pipelines.baselines.settings import with_recipes
from emoray.pipelines.tuning.search import Search
from emoray.runs.folder import RunFolder
from emoray.runs.ownership import is_unedited, make_room, with_checksum
from emoray.storage.location import locate

CONFIG_FILE = "config.yaml"
_HEADER = "# Written by `emoray tune`. Give it to `emoray train --config`.\n"


def with_budget(config: RunConfig, **flags: float | None) -> RunConfig:
    """`flags` that are not None replace the config's own."""
    tuning = checked(TuningSettings, config.tuning.model_dump() | without_none(flags))
    return config.model_copy(update={"tuning": tuning})


def with_winners(config: RunConfig, searches: Sequence[Search], names: Sequence[str]) -> RunConfig:
    """`names` are those of the ensemble's jobs. Any other search is a baseline's."""
    recipes = {search.job.name: search.best_recipe for search in searches}
    members = [member.model_copy(update=recipes.get(member.name)) for member in config.members]
    baselines = config.baselines
    if set(recipes) - set(names):
        baselines = with_recipes(baselines, recipes, names)
    return config.model_copy(update={"members": tuple(members), "baselines": baselines})


def write_config(folder: RunFolder, config: RunConfig) -> None:
    """With every setting spelt out, so that no preset's can show through."""
    settings = config.model_dump(mode="json", exclude={"plan"})
    settings["members"] = [_entry(member) for member in config.members]
    text = _HEADER + yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
    file = folder.tuning / CONFIG_FILE
    old = file.read_bytes() if file.is_file() else None
    is_ours = is_unedited(old) or old == text.encode()
    make_room(locate(folder.tuning), [CONFIG_FILE], [CONFIG_FILE] if is_ours else [])
    folder.write(file, with_checksum(text, "# {}"))


def _entry(member: MemberConfig) -> dict[str, Any]:
    # No preset sets these, and a LoRA member that names no `workers` gets as many as it needs.
    unset = {"workers", "lora", "prompt"} - member.model_fields_set
    return {"name": member.name, "model": member.model} | member.model_dump(
        mode="json", exclude=unset
    )
