"""How long `emoray --help` takes: the median of 15 runs, beside Python that does nothing."""

import statistics
import subprocess
import sys
import timeit
from functools import partial

for name, arguments in ("python", ["-c", ""]), ("emoray --help", ["-m", "emoray", "--help"]):
    run = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
    print(f"{name}: {statistics.median(timeit.repeat(run, number=1, repeat=15)):.3f} s")
