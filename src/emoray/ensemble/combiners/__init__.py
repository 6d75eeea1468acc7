"""Ways to turn several members' logits into one set of probabilities.

`emoray --help` imports this table, so a combiner's class is imported only when it is needed.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from emoray.ensemble.combiners.base import Combiner

COMBINERS = {
    "credibility": "emoray.ensemble.combiners.averages:Credibility",
    "mean": "emoray.ensemble.combiners.averages:Mean",
    "weighted-mean": "emoray.ensemble.combiners.averages:WeightedMean",
    "blend": "emoray.ensemble.combiners.blend:Blend",
    "majority": "emoray.ensemble.combiners.votes:Majority",
    "adaptive-jury": "emoray.ensemble.combiners.votes:AdaptiveJury",
    "dynamic-jury": "emoray.ensemble.combiners.votes:DynamicJury",
    "stacking": "emoray.ensemble.combiners.forest:Forest",
    "linear-stacking": "emoray.ensemble.combiners.linear:LinearStack",
    "hyb-stack": "emoray.ensemble.combiners.forest:HybStack",
}
COMBINER_NAMES = ("auto", *COMBINERS)
PLAIN = "credibility"
"""With one member, it gives that member's own answer."""
CAUTIOUS = "blend"
"""The default where there is too little to choose a combiner by."""


def combiner_class(name: str) -> type[Combiner]:
    return resolve_name(COMBINERS[name])
