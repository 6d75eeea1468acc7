"""Peak memory of `emoray predict --input --output` as the file grows tenfold.

    python benchmarks/scoring_memory.py DATA [--tiny DIR]

It scores with a tiny model, which it trains on the sample unless DIR already holds it, so the
speed shows what reading, tokenising and writing allow.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from many_texts import distinct, texts_of, write_csv

from emoray.data.options import ReadOptions
from emoray.data.output.writing import table_writer
from emoray.data.unlabelled import Texts
from emoray.hub import quiet_transformers

SAMPLE = Path(__file__).parents[1] / "examples" / "messages.csv"
VOCABULARY = "sentence-transformers/all-MiniLM-L6-v2"
# A process starts with its parent's peak, so the parent must be small.
PRINT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
kilobytes = sys.platform != "darwin"
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1024 if kilobytes else 1))
"""
EMORAY = [sys.executable, "-m", "emoray"]


def train_tiny(out: Path, scratch: Path) -> None:
    transformers = quiet_transformers()
    config = transformers.BertConfig(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=1, intermediate_size=16
    )
    transformers.BertModel(config).save_pretrained(scratch / "base")
    transformers.AutoTokenizer.from_pretrained(VOCABULARY).save_pretrained(scratch / "base")
    (scratch / "config.yaml").write_text(json.dumps({"preset": "balanced", "student": False}))
    options = ["--member", scratch / "base", "--epochs", "1", "--config", scratch / "config.yaml"]
    subprocess.run(
        [*EMORAY, "train", SAMPLE, "--out", out, *options], check=True, stdout=sys.stderr
    )


def write_input(texts: list[str], rows: int, file: Path) -> None:
    source = write_csv(file.with_name("source.csv"), distinct(texts, rows))
    with table_writer(file) as writer:
        for batch in Texts(source, ReadOptions()):
            writer.write(batch.columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA")
    parser.add_argument("--tiny", metavar="DIR", type=Path, help="Keeps the tiny model.")
    parser.add_argument("--rows", type=int, default=100_000, help="In the smaller file.")
    parser.add_argument("--format", default="csv", choices=["csv", "jsonl", "parquet"])
    given = parser.parse_args()

    texts = texts_of(given.data)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        model = given.tiny or scratch / "tiny"
        if not model.exists():
            train_tiny(model, scratch)
        source, output = scratch / f"in.{given.format}", scratch / f"out.{given.format}"
        print(f"{'rows':>10}{'peak MB':>10}{'seconds':>10}{'rows/s':>10}")
        for rows in given.rows, 10 * given.rows:
            write_input(texts, rows, source)
            command = [*EMORAY, "predict", model, "--input", source, "--output", output]
            started = time.perf_counter()
            peak = int(subprocess.check_output([sys.executable, "-c", PRINT_PEAK, *command]))
            seconds = time.perf_counter() - started
            print(f"{rows:10,}{peak / 1e6:10.0f}{seconds:10.1f}{rows / seconds:10,.0f}", flush=True)


if __name__ == "__main__":
    main()
