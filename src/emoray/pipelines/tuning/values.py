"""A trial's values: its learning rate, the name of its weighting, and that weighting's settings."""

from emoray.config.tuning import TuningSettings, Weighting
from emoray.training.job import Job

type Values = dict[str, float | str]

RATE_STEP = 2.5
_USUAL_SPREAD = 4


def own_values(job: Job) -> Values:
    """What the job has before any search."""
    member = job.member
    settings = {name: value for name in _settings(job) if (value := getattr(member, name))}
    weighting: Weighting = "none"
    if member.focal_gamma:
        weighting = "focal"
    elif job.task.weight_power_setting in settings:
        weighting = "effective-number" if member.effective_number_beta else "inverse-frequency"
    return {"learning_rate": job.learning_rate, "weighting": weighting, **settings}


def weighting_of(values: Values) -> Values:
    return {name: value for name, value in values.items() if name != "learning_rate"}


def strengths(job: Job, settings: TuningSettings, weighting: Weighting) -> list[Values]:
    """Every form of one weighting that a search may try."""
    power = job.task.weight_power_setting
    forms: dict[Weighting, list[Values]] = {
        "none": [{}],
        "inverse-frequency": [{power: value} for value in settings.powers],
        "effective-number": [{power: 1.0, "effective_number_beta": b} for b in settings.betas],
        "focal": [{"focal_gamma": gamma} for gamma in settings.gammas],
    }
    return [{"weighting": weighting, **form} for form in forms[weighting]]


def usual_rate(job: Job) -> float:
    return job.kind.default_learning_rate(job)


def rate_range(job: Job, settings: TuningSettings) -> tuple[float, float]:
    """By default it spans the usual rate too, since the job's own may be what is wrong."""
    rates, spread = [job.learning_rate], settings.learning_rate_spread
    if spread is None:
        rates, spread = [*rates, usual_rate(job)], _USUAL_SPREAD
    return settings.learning_rate_range or (min(rates) / spread, max(rates) * spread)


def as_recipe(job: Job, values: Values) -> dict[str, float]:
    return {name: float(values.get(name, 0)) for name in ("learning_rate", *_settings(job))}


def with_values(job: Job, values: Values) -> Job:
    return job.with_settings(as_recipe(job, values))


def _settings(job: Job) -> tuple[str, ...]:
    return job.task.weight_power_setting, "effective_number_beta", "focal_gamma"
