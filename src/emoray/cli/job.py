"""A command as the entry point of a Ray job."""

import sys

from emoray.cli.main import main
from emoray.config import loading


def run_as_job(*command: str) -> None:
    """Run `emoray COMMAND` on this process's arguments. `ray job submit` sets RAY_ADDRESS."""
    # A second node on this machine unpacks the job's folder anew, and so deletes our working
    # directory. Importing torch after that would crash.
    import torch  # noqa: F401

    # A cluster has the hardware for the paper's recipe.
    loading.DEFAULT_PRESET = "five-encoders"
    sys.argv[1:1] = command
    main()
