"""The jobs that the baselines ask for: zero-shot, few-shot and LoRA for each language model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from emoray.config.language_models import LORA_RECIPE, BaselineSettings, PromptSettings
from emoray.config.loading import checked, identify, overlay
from emoray.config.schema import MemberConfig
from emoray.data.dataset import Dataset
from emoray.errors import UserError
from emoray.runs.jobs import member_job
from emoray.training.job import Job

# The rest of a recipe is about training, so changing it does not ask a model anew.
_SHARED_WITH_PROMPTS = {"model", "revision", "max_length", "precision", "cpus", "gpus"}


@dataclass(frozen=True)
class Baseline:
    name: str
    model: str
    jobs: dict[str, Job]
    """By method: "zero-shot", "few-shot" or "lora". The LoRA job has the baseline's name."""
    error: UserError | None = None
    """Why it was refused, and so has no jobs."""

    @property
    def base(self) -> list[str]:
        """Equal for the same weights."""
        return next((job.base.identity for job in self.jobs.values() if job.base), [])


def plan_baselines(
    dataset: Dataset, settings: BaselineSettings, seed: int, taken: Sequence[str] = ()
) -> list[Baseline]:
    """`taken` are the names of the other jobs in the run."""
    prompts, baselines = _prompts(dataset, settings), []
    if not prompts and not settings.lora:
        raise UserError("With no zero-shot, no LoRA and no --shots, there is nothing to run.")
    for member in _members(settings, taken):
        try:
            lora = member_job(dataset, member, seed)
        except UserError as error:
            baselines.append(Baseline(member.name, member.model, {}, error))
            continue
        shared = member.model_dump(include=_SHARED_WITH_PROMPTS)
        jobs = {"lora": lora} if settings.lora else {}
        for method, prompt in prompts.items():
            own = {"name": f"{member.name[:90]}.{method}", "kind": "prompt", "prompt": prompt}
            jobs[method] = replace(lora, member=checked(MemberConfig, shared | own))
        baselines.append(Baseline(member.name, member.model, jobs))
    return baselines


def with_recipes(
    settings: BaselineSettings, recipes: Mapping[str, Mapping[str, Any]], taken: Sequence[str] = ()
) -> BaselineSettings:
    """Give the baselines that `recipes` names those values as their own."""
    models = [
        {**entry, **recipes.get(member.name, {})}
        for entry, member in zip(_entries(settings), _members(settings, taken), strict=True)
    ]
    return settings.model_copy(update={"models": tuple(models)})


def with_flags(
    settings: BaselineSettings, models: Sequence[str], recipe: Mapping[str, Any], **own: Any
) -> BaselineSettings:
    """`recipe` beats what the config says of any model. Values that are None are not set."""

    def given(values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in values.items() if value is not None}

    flags = given({**recipe, "lora": given(recipe.get("lora", {})) or None})
    entries = [entry for model in dict.fromkeys(models) for entry in _entries_of(model, settings)]
    layered = [_layered(entry, flags) for entry in entries or _entries(settings)]
    changed = {"models": layered, **given(own)}
    return checked(BaselineSettings, settings.model_dump() | changed)


def _entries(settings: BaselineSettings) -> list[dict[str, Any]]:
    return [{"model": entry} if isinstance(entry, str) else entry for entry in settings.models]


def _entries_of(model: str, settings: BaselineSettings) -> list[dict[str, Any]]:
    """What the config says of this model, however a folder's path is spelt."""

    def plain(name: object) -> Path:
        return Path(str(name).removeprefix("lora:")).expanduser().resolve()

    own = [entry for entry in _entries(settings) if plain(entry.get("model")) == plain(model)]
    return own or [{"model": model}]


def _layered(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Like `overlay`, but a flag for the stage keeps the config's rank."""
    merged, parts = overlay(*layers), [layer["lora"] for layer in layers if "lora" in layer]
    if parts and all(isinstance(part, Mapping) for part in parts):
        merged["lora"] = {name: value for part in parts for name, value in part.items()}
    return merged


def _members(settings: BaselineSettings, taken: Sequence[str]) -> list[MemberConfig]:
    members: list[MemberConfig] = []
    for entry in _entries(settings):
        values = _layered(LORA_RECIPE, settings.training, entry, {"kind": "lora"})
        names = [*taken, *(member.name for member in members)]
        member = checked(MemberConfig, identify(values, names))
        if member.name.lower() in map(str.lower, names):
            raise UserError(f"Two models are named {member.name}. Give each its own name.")
        members.append(member)
    return members


def _prompts(dataset: Dataset, settings: BaselineSettings) -> dict[str, PromptSettings]:
    if unknown := set(settings.label_words) - set(dataset.labels):
        raise UserError(
            f"`label_words` names {min(unknown)!r}, which is not a label. "
            f"Choose from {', '.join(dataset.labels)}."
        )
    if settings.shots > len(dataset.train):
        raise UserError(f"There are only {len(dataset.train)} training texts. Lower --shots.")
    if settings.examples != "random" and not settings.shots:
        raise UserError("Nearest examples are for few-shot prompts. Say how many, with --shots.")
    few = PromptSettings(**settings.model_dump(include=set(PromptSettings.model_fields)))
    zero = PromptSettings(instruction=few.instruction, label_words=few.label_words)
    wanted = {"zero-shot": settings.zero_shot and zero, "few-shot": settings.shots and few}
    return {method: prompt for method, prompt in wanted.items() if prompt}
