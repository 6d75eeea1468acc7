"""`emoray baselines`."""

from typing import Annotated

from typer import Context, Option

from emoray.cli.plan import DryRun, print_plan
from emoray.cli.run_options import Ask, with_run_options


@with_run_options
def baselines(
    ask: Ask,
    *,
    context: Context,
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            metavar="ID",
            help="A causal model's hub id or folder. Repeat it. By default Qwen1.5-1.8B, Phi-2, "
            "OpenLLaMA-3B, Falcon-7B and Mistral-7B.",
        ),
    ] = None,
    ensemble: Annotated[
        bool,
        Option(
            "--ensemble",
            help="Train the ensemble too. Without this, --member is the same as --model.",
        ),
    ] = False,
    zero_shot: Annotated[bool | None, Option(help="Score the label words. On by default.")] = None,
    lora: Annotated[bool | None, Option(help="Train an adapter. On by default.")] = None,
    shots: Annotated[
        int | None, Option(metavar="K", help="Also try few-shot, with K examples in a prompt.")
    ] = None,
    examples: Annotated[
        str | None, Option(metavar="NAME", help="For few-shot: random (the default) or nearest.")
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="For each LoRA run. By default, from its size.")
    ] = None,
    zero_stage: Annotated[
        int | None, Option(metavar="2|3", help="By default 2, and 3 if one GPU is too small.")
    ] = None,
    offload: Annotated[
        bool | None, Option(help="Offload to the host's memory. By default, only if it must.")
    ] = None,
    dry_run: DryRun = False,
) -> None:
    """Compare with language models: zero-shot, few-shot and LoRA. Run it again to resume."""
    from emoray.cli.progress import TerminalView
    from emoray.cli.results import print_comparison
    from emoray.cluster.launcher import raise_failures
    from emoray.pipelines.baselines.compare import compare, plan_comparison
    from emoray.pipelines.baselines.settings import with_flags

    request = ask()
    members = () if ensemble else context.params["members"] or ()
    recipe = {
        "epochs": context.params["epochs"],
        "workers": workers,
        "lora": {"zero_stage": zero_stage, "offload": offload},
    }
    methods = {"zero_shot": zero_shot, "lora": lora, "shots": shots, "examples": examples}
    settings = with_flags(request.config.baselines, [*(models or ()), *members], recipe, **methods)
    if dry_run:
        jobs, planned = plan_comparison(request, TerminalView(), settings, ensemble)
        print_plan(request, [*jobs, *(job for one in planned for job in one.jobs.values())])
        return
    report, failures = compare(request, TerminalView(), settings, ensemble)
    print_comparison(report, request.folder)
    raise_failures(failures)
