"""The Jinja set-up that the page and the model card share."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from emoray.data.wording import counted, listed
from emoray.evaluation import wording
from emoray.evaluation.metrics import METRICS

_FILTERS = (
    counted,
    wording.duration,
    listed,
    wording.p_value,
    wording.percent,
    wording.signed,
    wording.signed_span,
    wording.size,
    wording.span,
    wording.whole,
)


def environment(**escaping: Any) -> Environment:
    """An environment for the files in `templates`, given Jinja's options for escaping."""
    templates = Environment(
        loader=PackageLoader("emoray.evaluation"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **escaping,
    )
    templates.filters.update({write.__name__: write for write in _FILTERS})
    templates.globals.update(
        METRICS=METRICS, METRIC_NAMES=wording.METRIC_NAMES, METHOD_NAMES=wording.METHOD_NAMES
    )
    return templates
