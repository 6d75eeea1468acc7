"""`emoray combine`."""

from emoray.cli.run_options import AllSubsets, Combiner, Metric, ModelPath


def combine(
    path: ModelPath,
    combiner: Combiner = "auto",
    metric: Metric = None,
    all_subsets: AllSubsets = None,
) -> None:
    """Choose the combiner again from stored logits, with no training."""
    from emoray.cli.results import print_report
    from emoray.runs.combine import combine

    folder, report = combine(path, combiner=combiner, metric=metric, all_subsets=all_subsets)
    print_report(report, folder)
