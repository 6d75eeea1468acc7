"""A first model with no labelled rows: frozen encoders, with heads made from the labels' names."""

import numpy as np

from emoray.ensemble.cascade.stages import Cascade
from emoray.ensemble.combiners.averages import Mean
from emoray.ensemble.ensemble import Ensemble
from emoray.evaluation.report.from_names import NamesReport, build_names_report
from emoray.pipelines.assemble import Assembly
from emoray.trust.confidence import Confidence


def write_from_names(assembly: Assembly) -> NamesReport:
    """With nothing to fit on, the members' logits are averaged as they are."""
    dataset, config, held_out = assembly.dataset, assembly.config, assembly.held_out
    names, task = held_out.names, dataset.task
    mean = Mean(np.full(len(names), 1 / len(names)))
    thresholds = np.full(len(dataset.labels), 0.5 * task.independent_labels)
    ensemble = Ensemble(task, "mean", names, {}, mean, None, thresholds)
    own, on_test = map(ensemble.probabilities, (held_out.logits, assembly.test_logits))
    report = build_names_report(dataset, ensemble, own, on_test, config.metric, 0)
    cascade = Cascade(ensemble)
    assembly.publish(report, cascade, {True: assembly.trust(cascade, Confidence.unmeasured())})
    return report
