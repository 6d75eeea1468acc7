"""Ways to turn several members' logits into one set of probabilities."""

from emoray.ensemble.combiners.averages import Credibility, Mean, WeightedMean
from emoray.ensemble.combiners.base import Combiner
from emoray.ensemble.combiners.forest import Forest, HybStack
from emoray.ensemble.combiners.linear import LinearStack
from emoray.ensemble.combiners.votes import AdaptiveJury, DynamicJury, Majority
from emoray.ensemble.names import CombinerName

COMBINERS: dict[CombinerName, type[Combiner]] = {
    "credibility": Credibility,
    "mean": Mean,
    "weighted-mean": WeightedMean,
    "majority": Majority,
    "adaptive-jury": AdaptiveJury,
    "dynamic-jury": DynamicJury,
    "linear-stacking": LinearStack,
    "stacking": Forest,
    "hyb-stack": HybStack,
}
"""From the simplest to the most complex."""
