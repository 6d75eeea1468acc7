import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from emoray import UserError
from tests import distilled, tiny
from tests.commands import invoke
from tests.manual.pages import examples
from tests.scoring import small_model

TEXTS = ["i am so happy", "Livid and lonely today", "the train"]


@pytest.fixture(scope="module")
def model(base_model, tmp_path_factory):
    return small_model(tmp_path_factory.mktemp("run"), base_model)


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_plain_pipeline_gives_our_scores(multi_label, base_model, tmp_path):
    from transformers import pipeline

    model = small_model(tmp_path / "run", base_model, multi_label, student=True)
    invoke("export", tmp_path / "run", "--out", tmp_path / "new" / model.student_name)
    invoke("export", tmp_path / "run", "--out", tmp_path / "new" / "bert", "--member", "bert")
    names = model.student_name, "bert"
    ours = {name: model.task.activate(model.member(name).logits(TEXTS)) for name in names}
    shutil.rmtree(tmp_path / "run")
    for name in names:
        folder = str(tmp_path / "new" / name)
        classify = pipeline("text-classification", folder, truncation=True, top_k=None)
        *answers, _ = classify([*TEXTS, "happy " * 500], batch_size=2)
        named = [{each["label"]: each["score"] for each in answer} for answer in answers]
        theirs = [[row[label] for label in model.labels] for row in named]
        np.testing.assert_allclose(theirs, ours[name], atol=1e-4)


@pytest.mark.parametrize(
    ("family", "multi_label", "head"),
    [
        ("bert", True, "probe"),
        pytest.param("mpnet", False, "probe", marks=pytest.mark.slow),
        pytest.param("roberta", False, "random", marks=pytest.mark.slow),
    ],
)
def test_onnx_runtime_alone_gives_our_scores(family, multi_label, head, base_model, tmp_path):
    config = {"student": False, "training": distilled.CONFIG["training"] | {"head": head}}
    data, members = tiny.dataset(multi_label=multi_label), [base_model(family)]
    model, _ = distilled.train(data, tmp_path / "run", base_model, config, members=members)
    out = tmp_path / "support-onnx"
    invoke("export", model.folder, "--format", "onnx", "--member", family, "--out", out)

    texts = [*data.test.texts, "happy " * 500]
    [example] = examples("docs/exporting.md", "python")[1:]
    script = f"import sys; texts = {texts!r}\n{example}\nassert 'torch' not in sys.modules\n"
    script += "print(json.dumps([scores.tolist(), about]))"
    options = {"cwd": tmp_path, "env": {"ORT_DISABLE_TELEMETRY": "1"}}
    scores, about = json.loads(subprocess.check_output([sys.executable, "-c", script], **options))
    ours = model.task.activate(model.member(family).logits(texts[:-1]))
    np.testing.assert_allclose(scores[:-1], ours, atol=1e-4)
    # The model is this member alone, so it draws the same lines.
    decisions = model.task.decide(np.array(scores[:-1]), about["thresholds"])
    assert (decisions == model.ensemble.decide(model.predict_proba(texts[:-1]))).all()
    assert about["labels"] == model.labels


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "no student"),
        (["--member", "linear"], "linear member"),
        (["--member", "x"], "no member"),
    ],
)
def test_it_says_which_member_to_choose(model, options, cause, tmp_path):
    with pytest.raises(UserError, match=f"{cause}.*--member: bert"):
        invoke("export", model.folder, "--out", tmp_path / "out", *options)
    assert not list(tmp_path.iterdir())


def test_nothing_is_replaced_unasked(model, tmp_path):
    def export(out, *options):
        invoke("export", model.folder, "--member", "bert", "--out", out, *options)

    config, stored = tmp_path / "config.json", model.folder / "members" / "bert"
    (tmp_path / "README.md").write_text("mine")
    export(tmp_path)
    config.write_text("edited")
    with pytest.raises(UserError, match="--overwrite"):
        export(tmp_path)
    assert config.read_text() == "edited" != (stored / config.name).read_text()

    export(tmp_path, "--overwrite")
    assert config.read_text() == (stored / config.name).read_text()
    names = {file.name for file in tmp_path.iterdir()}
    assert names == {"README.md", *(file.name for file in stored.iterdir())}

    (tmp_path / "notes.txt").touch()
    for out, cause in (tmp_path, "notes.txt"), (config, "is a file"), (stored, "part of the model"):
        with pytest.raises(UserError, match=cause):
            export(out, "--overwrite")
