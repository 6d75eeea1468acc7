"""Add up a preset, a config file and flags, each overriding the one before."""

import re
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from emoray.config.checking import Values, checked, no_such_setting, without_none
from emoray.config.schema import Recipe, RunConfig
from emoray.errors import UserError
from emoray.member_kinds import DEFAULT_KIND, KINDS, member_kind

PLANNED_PRESET = "auto"
DEFAULT_PRESET = PLANNED_PRESET
_PRESETS = resources.files("emoray") / "presets"
_FILE_KEYS = [*RunConfig.model_fields, "preset", "training"]


def preset_names() -> list[str]:
    return sorted(file.name.removesuffix(".yaml") for file in _PRESETS.iterdir())


def load_config(
    preset: str | None = None,
    config: str | Path | Values | None = None,
    *,
    members: str | Path | Sequence[str | Path] = (),
    epochs: int | None = None,
    few_rows: bool = False,
    plan: Values | None = None,
    **run_settings: Any,
) -> RunConfig:
    """Give the checked settings of a run. `run_settings` that are None are not set.

    With `few_rows`, the preset's section of that name goes over the rest of it, as a `plan` does.
    """
    own = read_config(config)
    base = _read_preset(preset_name(preset, own))
    for_few_rows = base.pop("few_rows", {})
    for layer in for_few_rows if few_rows else {}, plan or {}:
        base |= {**layer, "training": overlay(base["training"], layer.get("training", {}))}

    # A user's general setting beats the preset's setting for one member, but not the user's own.
    listed = [members] if isinstance(members, str | Path) else members or own.get("members")
    general = own.get("training") or {}
    flags = {} if epochs is None else {"epochs": epochs}
    resolved: list[dict[str, Any]] = []
    for entry in base["members"] if listed is None else listed:
        entry = entry if isinstance(entry, Mapping) else {"model": str(entry)}
        layers = (entry, general) if listed is None else (general, entry)
        member = identify(overlay(*layers, flags), taken=[other["name"] for other in resolved])
        # A preset's recipe is for encoders.
        own_recipe = str(member["kind"]) in KINDS and member_kind(member["kind"]).recipe
        resolved.append(overlay(own_recipe or base["training"], member))

    run = {**base, **own, **without_none(run_settings)}
    run = {key: value for key, value in run.items() if key not in ("preset", "training")}
    return checked(RunConfig, {**run, "members": resolved})


def read_config(config: str | Path | Values | None) -> dict[str, Any]:
    own = dict(config) if isinstance(config, Mapping) else _read_file(config) if config else {}
    _check_shape(own)
    return own


def preset_name(preset: str | None, own: Values) -> str:
    return preset or own.get("preset") or DEFAULT_PRESET


def _read_preset(name: str) -> dict[str, Any]:
    if name not in preset_names():
        raise UserError(f"There is no preset {name!r}. Choose from {', '.join(preset_names())}.")
    return dict(yaml.safe_load((_PRESETS / f"{name}.yaml").read_bytes()))


def _read_file(path: str | Path) -> dict[str, Any]:
    try:
        with Path(path).expanduser().open("rb") as file:
            content = yaml.safe_load(file) or {}
    except OSError as error:
        raise UserError(f"Cannot read the config {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise UserError(f"The config {path} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise UserError(f"The config {path} must hold `name: value` lines.")
    return content


def _check_shape(own: Values) -> None:
    if not isinstance(own.get("training") or {}, Mapping):
        raise UserError("In the config, `training` must hold `name: value` lines.")
    if not isinstance(own.get("members") or [], list | tuple):
        raise UserError("In the config, `members` must be a list, with a `- ` before each.")
    for key in own:
        if key in Recipe.model_fields:
            raise UserError(f"In the config, `{key}` belongs under `training:` or in a member.")
        if key not in _FILE_KEYS:
            raise UserError(no_such_setting(str(key), _FILE_KEYS))


def overlay(*layers: Values) -> dict[str, Any]:
    """Later layers win, setting by setting, also under `lora`."""
    merged: dict[str, Any] = {}
    for layer in layers:
        # Who names a number of epochs gets that number.
        if "epochs" in layer:
            merged |= {"min_steps": None, "max_steps": None}
        earlier, later = merged.get("lora"), layer.get("lora")
        merged |= layer
        if isinstance(earlier, Mapping) and isinstance(later, Mapping):
            merged["lora"] = {**earlier, **later}
    return merged


def identify(member: dict[str, Any], taken: list[str]) -> dict[str, Any]:
    model = str(member.get("model", ""))
    prefix, colon, rest = model.partition(":")
    if colon and prefix in KINDS and member_kind(prefix).has_base_model:
        model, member = rest, {**member, "model": rest, "kind": prefix}
    stem = re.sub(r"[^A-Za-z0-9._-]+", "-", Path(model).name).strip("._-")[:90] or "member"
    used = {str(name).lower() for name in taken}
    names = (stem if count == 1 else f"{stem}-{count}" for count in range(1, len(taken) + 2))
    name = next(name for name in names if name.lower() not in used)
    is_a_kind = model in KINDS and not member_kind(model).has_base_model
    return {"name": name, "kind": model if is_a_kind else DEFAULT_KIND, **member}
