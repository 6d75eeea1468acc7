"""Ten minutes of checked load on serve/config.yaml, with a replica killed and a rollout.

    python benchmarks/soak.py OLD_MODEL NEW_MODEL DAIR/test.txt

Every reply is compared with the library's scores for the model that it names. A member's replica
is killed after a fifth of the time, and the new model is deployed after two fifths.
"""

import argparse
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from many_texts import texts_of
from quality import tree_memory
from tables import print_table

sys.path.append(str(Path(__file__).parents[1]))
import emoray
from tests.load import Load
from tests.serve_cluster import serve_cluster

KEY = "soak"
SAMPLES = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("data")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--clients", type=int, default=16)
    arguments = parser.parse_args()
    old, new = (emoray.load(path, "cpu") for path in (arguments.old, arguments.new))
    rows = []
    with serve_cluster(EMORAY_API_KEY=KEY) as served, ThreadPoolExecutor(1) as meanwhile:
        load = Load(served.url, KEY, [old, new], texts_of(arguments.data), arguments.clients)
        served.deploy(old.folder)
        served.wait_until_serving(old.manifest.id)
        victim = next(name for name in served.replicas() if name != "ingress")
        events = {
            SAMPLES // 5: (f"kill {victim}", served.kill_replica_and_wait, victim),
            2 * SAMPLES // 5: ("deploy the new model", served.deploy, new.folder),
        }
        started, pending = time.monotonic(), []
        with load:
            for sample in range(1, SAMPLES + 1):
                minute = arguments.minutes * sample / SAMPLES
                time.sleep(max(0, started + 60 * minute - time.monotonic()))
                replicas = sum(map(len, served.replicas().values()))
                memory = tree_memory(psutil.Process(served.cluster.head.pid)) / 1e9
                event, *action = events.get(sample, [""])
                pending += [meanwhile.submit(*action)] if action else []
                answered = f"{load.outcomes.total():,}"
                rows.append([f"{minute:g}", answered, str(replicas), f"{memory:.2f}", event])
        for action in pending:
            action.result()
    print_table(["Minute", "Requests", "Replicas", "Cluster GB", "Then"], rows)
    print(f"\nOutcomes: {dict(load.outcomes)}. The slowest took {load.slowest:.1f} s.")
    sys.exit(set(load.outcomes) != {old.manifest.id, new.manifest.id})


if __name__ == "__main__":
    main()
