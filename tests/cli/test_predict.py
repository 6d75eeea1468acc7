"""`emoray predict` on arguments and pipes, and what it prints."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from emoray import UserError
from emoray.cli.main import app
from tests.commands import command, invoke
from tests.scoring import numbered, save, small_model

TEXTS = ["i am so happy", "livid and lonely today", "the train"]


@pytest.fixture(scope="module")
def model(base_model, tmp_path_factory):
    return small_model(tmp_path_factory.mktemp("run"), base_model, multi_label=True)


def piped(model, content, *options):
    arguments = ["predict", str(model.folder), *options]
    return CliRunner().invoke(app, arguments, input=content, catch_exceptions=False).stdout


@pytest.mark.parametrize("option", [None, "explain", "full"])
def test_json_lines_are_what_python_gives(model, option):
    flags, keywords = ([f"--{option}"], {option: True}) if option else ([], {})
    lines = invoke("predict", model.folder, *TEXTS, "--json", *flags).stdout.splitlines()
    assert list(map(json.loads, lines)) == model.classify(TEXTS, **keywords)


def test_the_device_can_be_named(model):
    line = invoke("predict", model.folder, TEXTS[0], "--json", "--device", "cpu").stdout
    assert json.loads(line)["labels"] == model.predict(TEXTS[0])[0]


@pytest.mark.parametrize("device", ["gpu", "cuda:99"])
@pytest.mark.parametrize(
    "arguments", [["predict", "a"], ["evaluate", "a.csv"], ["serve", "--port=0"]]
)
def test_a_device_that_is_not_there_is_refused_at_once(model, arguments, device):
    with pytest.raises(UserError, match=f"device '{device}'. Choose from cpu"):
        invoke(arguments[0], model.folder, arguments[1], "--device", device)


def test_a_pipe_keeps_its_lines_in_step(model):
    first, blank, last = map(
        json.loads, piped(model, "so happy\n \u200b\nlivid\n", "--json").splitlines()
    )
    assert blank == {"labels": [], "scores": {}, "confidence": None, "unfamiliar": None}
    scores = [list(each["scores"].values()) for each in (first, last)]
    np.testing.assert_allclose(scores, model.predict_proba(["so happy", "livid"]), atol=1e-6)


def test_plain_lines(model):
    lines = invoke("predict", model.folder, TEXTS[0], "the train", "", "--explain").stdout
    assert re.fullmatch(
        r"joy \d\.\d\d +(\[unfamiliar\] )?i am so happy\n    words: happy \d\.\d\d.*\n"
        r"(    \w+ \(credibility \d\.\d\d\): .+\n){2}"
        r"\(none\) +(\[unfamiliar\] )?the train\n(    .+\n){2}\(blank\)\n",
        lines,
    )


def test_texts_stay_text(model):
    printed = invoke("predict", model.folder, "[bold]é\x1b[2J\n\x9b\u202e:smile:").stdout
    assert printed.endswith(" [bold]é\\x1b[2J\\n\\x9b\\u202e:smile:\n")


def test_a_file_given_as_a_text_is_pointed_out(model, tmp_path):
    file = save(tmp_path / "in.csv", numbered(3))
    assert "--input" in invoke("predict", model.folder, file).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to predict"),
        (["hi", "--input", "in.csv"], "not both"),
        (["hi", "--text-column", "body"], "describe an --input"),
        (["--input", "missing.csv"], "No such file"),
        (["--input", "in.csv", "--text-column", "body"], "no column 'body'"),
        (["--input", "in.csv", "--output", "out.xlsx"], "end its name in"),
        (["--input", "in.csv", "--output", "out.csv", "--json"], r"\.jsonl"),
    ],
)
def test_mistakes_come_before_any_member_loads(model, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr("emoray.model.model.Model.member")
    save(tmp_path / "in.csv", numbered(3))
    with pytest.raises(UserError, match=message):
        invoke("predict", model.folder, *arguments)
    assert list(tmp_path.iterdir()) == [tmp_path / "in.csv"]


def test_one_text_needs_no_heavy_library(base_model, tmp_path):
    model = small_model(tmp_path, base_model, linear=False)
    arguments = [sys.executable, "-X", "importtime", *command("predict", model.folder, "é")[1:]]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(arguments, capture_output=True, text=True, check=True, env=environment)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"torch", "pyarrow", "pandas", "sklearn", "transformers", "ray"} == {"torch"}
    assert done.stdout.endswith("\\xe9\n")


def test_a_closed_pipe_ends_quietly(model, tmp_path):
    arguments = command(
        "predict", model.folder, "--input", save(tmp_path / "in.csv", numbered(5000))
    )
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 0
