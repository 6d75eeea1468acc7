"""Whether a node's GPUs and driver are new enough for its torch.

It asks nvidia-smi, since with an old driver torch sees no GPU, and Ray Train's workers never start.
"""

import re

import torch

from emoray.cluster.hardware import ask_nvidia_smi

_OLDEST_DRIVERS = {"12": 525, "13": 580}
"""For each major version of CUDA."""


def gpu_problems() -> list[str] | None:
    """None if this node shows no GPU."""
    if not (gpus := ask_nvidia_smi("name", "driver_version", "compute_cap")):
        return None
    return list(dict.fromkeys(problem for gpu in gpus if (problem := _problem(*gpu))))


def _problem(name: str, driver: str, capability: str) -> str | None:
    build = f"torch {torch.__version__}"
    if torch.version.cuda is None:
        return f"{build} is not built for CUDA. Install one that is."
    oldest = min(int(re.sub(r"\D", "", kind)) for kind in torch.cuda.get_arch_list()) / 10
    if re.fullmatch(r"[\d.]+", capability) and float(capability) < oldest:
        return (
            f"{name} is too old: it has compute capability {capability}, and {build} needs "
            f"{oldest} or later. Use a newer GPU, or a torch that is built for an older CUDA."
        )
    needed = _OLDEST_DRIVERS.get(torch.version.cuda.partition(".")[0], 0)
    if int(driver.partition(".")[0]) < needed:
        return f"The NVIDIA driver is {driver}, and {build} needs {needed} or later. Upgrade it."
    return None
