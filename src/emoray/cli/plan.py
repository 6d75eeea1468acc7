"""`--dry-run`: the plan of a run."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from emoray.cluster.hardware import Hardware
    from emoray.pipelines.request import Request
    from emoray.training.job import Job

DryRun = Annotated[
    bool, Option("--dry-run", help="Print the workers, devices and memory, and train nothing.")
]


def print_plan(request: Request, jobs: Sequence[Job]) -> None:
    from emoray.cli.output import note, print_table, stdout
    from emoray.data.wording import counted
    from emoray.evaluation.wording import whole
    from emoray.pipelines.dry_run import plan

    for message in request.notes:
        note(message)
    planned = plan(jobs, request.address)
    nodes = Counter((_node(node), node.running) for node in planned.nodes)
    for (described, running), count in nodes.items():
        when = "running" if running else "on demand"
        stdout.print(f"{counted(count, 'node')} {when}: {described}")
    print_table(
        ["job", "kind", "steps", "workers", "CPUs", "GPUs", "memory", "GPU memory"],
        [
            [
                placement.job.name,
                placement.job.member.kind,
                whole(placement.job.steps) if placement.job.kind.trains_in_steps else "",
                str(placement.workers),
                f"{placement.each.cpus:g}",
                f"{placement.each.gpus:g}",
                _gigabytes(placement.estimated_memory),
                _gigabytes(placement.each.gpu_memory) if placement.each.gpus else "",
            ]
            for placement in planned.placements
        ],
        words=2,
    )
    for name, error in planned.refused.items():
        stdout.print(f"\n{name} cannot run. {error}")
    stdout.print("\nDevices and estimated memory are for each worker. Nothing was trained.")


def _node(node: Hardware) -> str:
    gpus = f", {node.gpus:g} GPU(s) of {_gigabytes(node.gpu_memory)}" if node.gpus else ""
    return f"{node.cpus:g} CPU(s), {_gigabytes(node.memory)}{gpus}"


def _gigabytes(size: float) -> str:
    return f"{size / 2**30:.1f} GiB"
