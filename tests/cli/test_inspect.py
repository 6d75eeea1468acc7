import json
import os
import subprocess

from typer.testing import CliRunner

from emoray.cli.main import app
from tests.commands import command
from tests.data.samples import ROWS, TEXTS, as_csv


def inspect(*arguments):
    result = CliRunner().invoke(app, ["inspect", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return result


def write(path, content):
    path.write_text(content, encoding="utf-8")
    return path


def test_a_terminal_that_lacks_a_character_gets_its_escape(tmp_path):
    rows = [(text, label.replace("joy", "gaieté")) for text, label in ROWS]
    arguments = command("inspect", write(tmp_path / "data.csv", as_csv(rows)))
    shown = subprocess.check_output(arguments, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert rb"gaiet\xe9" in shown and rb"\u2588" not in shown


def test_json(tmp_path):
    rows = [*ROWS, (TEXTS[0].upper(), "joy"), (TEXTS[1], "anger"), ("", "joy")]
    summary = json.loads(inspect(write(tmp_path / "data.csv", as_csv(rows)), "--json").stdout)
    expected = {
        "rows": 11,
        "task": "single-label",
        "labels": {"anger": 4, "joy": 4, "sadness": 3},
        "text_column": "text",
        "label_columns": ["label"],
        "imbalance": 1.3,
        "duplicates": 2,
        "conflicts": 1,
        "skipped": [{"file": str(tmp_path / "data.csv"), "line": 13, "reason": "no text"}],
    }
    assert {name: summary[name] for name in expected} == expected
    assert summary["characters"]["max"] == max(map(len, TEXTS))


def test_a_folder_shows_every_split(tmp_path):
    write(tmp_path / "train.csv", as_csv(ROWS))
    write(tmp_path / "test.csv", as_csv(ROWS[:2]))
    result = inspect(tmp_path)
    assert "11 (train 9, test 2)" in result.stdout
    assert ["joy", "5", "45.5%", "3", "2"] in [
        line.split()[:5] for line in result.stdout.split("\n")
    ]
    assert "copies of 2 test texts" in result.stderr


def test_one_class_is_shown_with_a_warning(tmp_path):
    rows = [(text, "[bold]\x1b[2Jjoy") for text in TEXTS]
    result = inspect(write(tmp_path / "data.csv", as_csv(rows)))
    assert "[bold]" in result.stdout
    assert "\x1b" not in result.output
    assert "only one label" in result.stderr


def test_reading_options(tmp_path):
    rows = [(text, text, at % 2) for at, text in enumerate(TEXTS)]
    result = inspect(
        write(tmp_path / "data.csv", as_csv(rows, None)),
        *("--text-column", 2, "--label-column", 3, "--no-header", "--encoding", "utf-8"),
        *("--label-names", write(tmp_path / "names.txt", "no\nyes\n")),
        *("--task", "multi-label", "--json"),
    )
    summary = json.loads(result.stdout)
    assert (summary["task"], summary["labels"]) == ("multi-label", {"no": 5, "yes": 4})
