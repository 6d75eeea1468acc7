"""The names of the combiners. Light enough for `emoray --help` to import."""

from typing import Literal, get_args

CombinerName = Literal[
    "auto",
    "credibility",
    "mean",
    "weighted-mean",
    "majority",
    "adaptive-jury",
    "dynamic-jury",
    "stacking",
    "linear-stacking",
    "hyb-stack",
]
COMBINER_NAMES: tuple[CombinerName, ...] = get_args(CombinerName)
