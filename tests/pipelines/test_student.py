"""The student and the cascade, from a whole run's point of view."""

import json
import shutil
from dataclasses import replace
from io import BytesIO, TextIOWrapper
from itertools import cycle

import numpy as np
import pytest

import emoray
from emoray import UserError
from emoray.data.conventions import Conventions
from emoray.data.dataset import Split
from emoray.data.unlabelled import distinct_sample
from emoray.evaluation.metrics import scores
from emoray.pipelines.combine import combine
from emoray.pipelines.request import check_request
from tests import distilled, tiny
from tests.commands import invoke

DATA = distilled.dataset()


@pytest.fixture(scope="module")
def finished(base_model, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    model, work = distilled.train(DATA, out, base_model)
    assert work == ["bert", "roberta", "linear", "lessons", "student"]
    assert model.cascade.stages
    return out


@pytest.fixture
def out(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def report_of(out):
    return json.loads((out / "report.json").read_bytes())


def test_the_student_is_a_smaller_standard_model_that_learnt_from_the_ensemble(finished):
    from transformers import pipeline

    model, texts = emoray.load(finished), DATA.test.texts
    classify = pipeline("text-classification", finished / "model/members" / model.student_name)
    assert classify.model.config.num_hidden_layers == 1
    labels = [answer["label"] for answer in classify(texts, batch_size=64)]
    assert np.mean(np.array(labels) == model.predict(texts, full=True)) > 0.8
    assert model.student_name not in model.ensemble.members


def test_the_report_and_evaluate_score_what_predict_runs(finished, tmp_path):
    model, report, test = emoray.load(finished), report_of(finished), DATA.test
    labels = [model.labels[at] for at in test.targets.argmax(axis=1)]
    file = tmp_path / "test.csv"
    file.write_text(
        "text,label\n" + "".join(map("{},{}\n".format, test.texts, labels, strict=True))
    )
    errors = {}
    for row, flags in ("chosen", []), ("full", ["--full"]):
        decisions = model.ensemble.decide(model.predict_proba(test.texts, full=bool(flags)))
        expected = pytest.approx(scores(test.targets, decisions)["macro-f1"])
        evaluated = json.loads(invoke("evaluate", finished, file, "--json", *flags).stdout)
        assert report[row]["scores"]["macro-f1"]["value"] == expected
        assert evaluated["scores"]["macro-f1"]["value"] == expected
        errors[row] = evaluated["calibration_error"]
    assert report["calibration_error"] == pytest.approx(errors["chosen"], abs=1e-5)
    assert errors["chosen"] != errors["full"]


def test_the_same_command_trains_nothing_and_other_test_labels_change_no_choice(out, base_model):
    before = emoray.load(out).manifest.id
    again, work = distilled.train(DATA, out, base_model)
    assert (work, again.manifest.id) == ([], before)
    relabelled = replace(DATA, test=Split(DATA.test.texts, DATA.test.targets[::-1]))
    again, work = distilled.train(relabelled, out, base_model, overwrite=True)
    assert (work, again.manifest.id) == ([], before)


def test_combine_refits_the_cascade_and_keeps_the_student(out, base_model):
    before = emoray.load(out).manifest
    invoke("combine", out, "--max-loss", 0)
    model = emoray.load(out)
    assert (model.member_names, model.ensemble.combiner_name) == (model.ensemble.members, "mean")
    assert (model.student_name, report_of(out)["cascade"]) == ("student", None)
    combine(out, max_loss=1)
    assert emoray.load(out).manifest.id == before.id
    assert distilled.train(DATA, out, base_model)[1] == []


def test_unlabelled_texts_retrain_only_the_student_and_stay_out_of_the_folder(
    out, base_model, tmp_path
):
    file = tmp_path / "more.txt"
    file.write_text(f"a happy zebra\n\n{DATA.validation.texts[0].upper()}\nlonely zebra we feel\n")
    request = check_request(DATA, out, {"unlabelled": file, "preset": "hyb-stack"})
    assert sorted(request.unlabelled) == ["a happy zebra", "lonely zebra we feel"]
    assert request.config.student is True
    _, work = distilled.train(DATA, out, base_model, unlabelled=file, overwrite=True)
    assert work == ["lessons", "student"]
    assert not any(b"zebra" in file.read_bytes() for file in out.rglob("*") if file.is_file())
    assert distilled.train(DATA, out, base_model, unlabelled=file)[1] == []
    file.write_text("some other text\nand one more\n")
    with pytest.raises(UserError, match="--overwrite"):
        distilled.train(DATA, out, base_model, unlabelled=file)


ZEBRAS = [f"the zebra came by {number} times today" for number in range(9)]


@pytest.mark.parametrize(
    ("header", "column", "name", "more"),
    [
        ("label,body\n", 2, "train.csv", "text,date\n|{},2024-01-02\n"),
        ("", 2, "train.csv", "text,date\n|{},2024-01-02\n"),
        ("", 2, "train.csv", "|a much longer text stands here before the one that counts,{}\n"),
        ("label,body\n", 2, "train.csv", "|a much longer text stands here before the other,{}\n"),
        ("", 2, "train.txt", "|{}\n"),
        ("label,inhalt\n", "inhalt", "train.txt", "nr,inhalt\n|7,{}\n"),
    ],
)
def test_unlabelled_texts_come_from_the_right_column_and_never_from_a_test_split(
    header, column, name, more, tmp_path
):
    labelled, folder = tmp_path / "data.csv", tmp_path / "more"
    labelled.write_text(header + "".join(f"{n % 2},we are so glad of {n}\n" for n in range(40)))
    head, row = more.split("|")
    folder.mkdir()
    (folder / name).write_text(head + "".join(map(row.format, ZEBRAS)))
    (folder / name.replace("train", "test")).write_text(head + row.format("kept for scoring"))
    options = {"unlabelled": folder, "text_column": column}
    assert sorted(check_request(labelled, tmp_path / "run", options).unlabelled) == ZEBRAS


def test_unlabelled_rows_that_a_split_column_holds_out_are_left_out(tmp_path):
    rows = [*zip(ZEBRAS, cycle(["train", "extra", ""])), ("for scoring", "Test"), ("also", "dev")]
    file = tmp_path / "more.csv"
    file.write_text("text,set,Split\n" + "".join(f"{text},zoo,{split}\n" for text, split in rows))
    request = check_request(DATA, tmp_path / "run", {"unlabelled": file})
    assert sorted(request.unlabelled) == ZEBRAS
    assert "Left out 2 rows marked validation or test" in request.dataset.notes[-1]


@pytest.fixture
def labelled(tmp_path):
    file = tmp_path / "data.csv"
    file.write_text("label,body\n" + "".join(f"{n % 2},so glad of {n}\n" for n in range(40)))
    return file


def test_the_encoding_holds_for_unlabelled_texts_in_another_column(labelled, tmp_path):
    texts = [f"le zèbre est passé {number} fois" for number in range(9)]
    file = tmp_path / "more.txt"
    file.write_text("\n".join(texts), encoding="mac_roman")
    options = {"unlabelled": file, "text_column": 2, "encoding": "mac_roman"}
    assert sorted(check_request(labelled, tmp_path / "run", options).unlabelled) == texts


@pytest.mark.parametrize(
    ("name", "message"), [("test.csv", "no train split"), ("train.csv", "head this one `text`")]
)
def test_unlabelled_data_that_would_need_a_guess_is_refused(name, message, labelled, tmp_path):
    (folder := tmp_path / "more").mkdir()
    (folder / name).write_text("title,content\n" + "".join(f"{z},{z} or so\n" for z in ZEBRAS))
    with pytest.raises(UserError, match=message):
        check_request(labelled, tmp_path / "run", {"unlabelled": folder, "text_column": 2})


def test_piped_unlabelled_texts_need_not_have_the_labelled_column(labelled, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", TextIOWrapper(BytesIO("\n".join(ZEBRAS).encode())))
    options = {"unlabelled": "-", "text_column": "body"}
    assert sorted(check_request(labelled, tmp_path / "run", options).unlabelled) == ZEBRAS


def test_combine_keeps_the_latest_way_of_reading_files(out, base_model):
    conventions, notes = Conventions(label_ids={"1": DATA.labels[0]}), ["A new note."]
    distilled.train(replace(DATA, conventions=conventions, notes=notes), out, base_model)
    combine(out)
    assert emoray.load(out).manifest.conventions == conventions
    assert report_of(out)["data"]["notes"] == notes


def test_a_failed_student_costs_neither_the_model_nor_the_lessons(out, base_model):
    diverging = {"distillation": {"learning_rate": 1e30, "max_texts": 100}}
    with pytest.raises(emoray.TrainingError, match="student failed"):
        distilled.train(DATA, out, base_model, diverging, overwrite=True, student=True)
    model, work = distilled.train(DATA, out, base_model, diverging, overwrite=True)
    assert (work, model.student_name) == (["student"], None)
    assert model.predict(["so happy"]) == ["joy"]


def test_little_data_gets_a_student_only_on_request(base_model, tmp_path):
    data, members = tiny.dataset(60, 20, multi_label=True), [base_model(), "linear"]
    config = {"members": [{"name": "Student", "model": members[0]}, "linear"]}
    model, work = distilled.train(data, tmp_path, base_model, config, members=None)
    assert (work, model.student_name) == (["Student", "linear"], None)
    assert "validation rows to be sure" in report_of(tmp_path)["reason"]
    model, work = distilled.train(
        data, tmp_path, base_model, config, members=None, student=True, overwrite=True
    )
    assert (work, model.member_names) == (["lessons", "student-2"], ["Student", "linear"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"student": False, "unlabelled": "more.txt"}, "Leave out --no-student"),
        ({"student": True, "members": ["linear"]}, "there is none"),
        ({"unlabelled": "./missing.txt"}, "missing.txt"),
        ({"max_loss": -1}, "`max_loss` cannot be -1"),
        ({"config": {"student": "maybe"}}, "true, false and auto"),
        ({"config": {"distillation": {"max_text": 5}}}, "Did you mean `max_texts`"),
        ({"student": True, "config": {"distillation": {"model": "./missing"}}}, "no model folder"),
    ],
)
def test_mistakes_are_named_before_any_training(options, words, tmp_path):
    with pytest.raises(UserError, match=words):
        check_request(DATA, tmp_path, options)


def test_a_sample_is_bounded_and_does_not_follow_the_order():
    texts = [f"text {number}" for number in range(1000)]
    assert distinct_sample(iter(texts), 50) == distinct_sample(reversed(texts), 50) != texts[:50]
    assert (len(distinct_sample(texts, 50)), len(distinct_sample(texts * 2, 5000))) == (50, 1000)
    assert distinct_sample(texts * 20, 50) == distinct_sample(texts, 50)
