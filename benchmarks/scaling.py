"""How the time and memory of `emoray train` grow with the rows, with a tiny random model.

    python benchmarks/scaling.py DATA

DATA is single-label. Its training rows are repeated, each copy with a word of its own so that
no text is a duplicate. The validation and test splits stay as they are.
"""

import argparse
import csv
import json
import tempfile
from pathlib import Path

from quality import run_watched
from subset import write_subset
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from emoray.hub import quiet_transformers


def save_tiny_model(texts: list[str], folder: Path) -> None:
    transformers, words = quiet_transformers(), Tokenizer(models.WordLevel(unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    special = {"pad_token": "<pad>", "unk_token": "<unk>"}
    trainer = trainers.WordLevelTrainer(
        vocab_size=4000, special_tokens=list(special.values()), show_progress=False
    )
    words.train_from_iterator(texts, trainer)
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, **special).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=4000, num_hidden_layers=2, **sizes)
    transformers.BertModel(config).save_pretrained(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--rows", type=int, help="Start from only this many, for a quick try.")
    options, lines = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train, *splits = write_subset(options.data, folder, options.rows, options.rows)
        with Path(train).open(newline="", encoding="utf-8") as file:
            header, *rows = csv.reader(file)
        save_tiny_model([text for text, _ in rows], folder / "tiny")
        for times in options.times:
            copies = [(f"copy{n} {text}", label) for n in range(times) for text, label in rows]
            with Path(train).open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([header, *copies])
            out = folder / f"run-{times}"
            recipe = (
                "--member",
                str(folder / "tiny"),
                "--epochs=1",
                "--no-student",
                "--preset=balanced",
            )
            seconds, peak = run_watched(["train", train, *splits, "--out", str(out), *recipe])
            record = json.loads(next(out.glob("stored/*/record.json")).read_bytes())
            figures = f"{seconds:10.1f}{record['train_seconds']:12.1f}{peak / 1e9:10.2f}"
            lines.append(f"{len(copies):8}{figures}")
    print(f"\n{'rows':>8}{'whole s':>10}{'training s':>12}{'peak GB':>10}", *lines, sep="\n")


if __name__ == "__main__":
    main()
