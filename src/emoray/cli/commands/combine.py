"""`emoray combine`."""

from emoray.cli.run_options import AllSubsets, Combiner, MaxLoss, Metric, RunPath


def combine(
    path: RunPath,
    combiner: Combiner = None,
    metric: Metric = None,
    max_loss: MaxLoss = None,
    all_subsets: AllSubsets = None,
) -> None:
    """Choose the combiner and the cascade again from stored logits, with no training."""
    from emoray.cli.results import print_report
    from emoray.pipelines.combine import combine

    # Who only sets another loss, or asks for the table of subsets, wants the same ensemble.
    combiner = combiner or ("auto" if max_loss is None and not all_subsets else None)
    folder, report = combine(
        path, combiner=combiner, metric=metric, max_loss=max_loss, all_subsets=all_subsets
    )
    print_report(report, folder)
