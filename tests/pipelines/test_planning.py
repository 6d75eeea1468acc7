"""`emoray train DATA --out DIR`, with tiny models in the place of those that a plan names."""

import json
from dataclasses import replace

import pandas as pd
import pytest

import emoray
from emoray.networks.base_model import find_base_model
from emoray.pipelines.planning import texts
from emoray.pipelines.planning.machine import Machine
from emoray.pipelines.request import check_request
from emoray.runs import jobs
from tests import tiny
from tests.commands import invoke

LAPTOP = Machine(cpus=2, gpus=0, memory=16e9)
SENTENCES = {
    "English": "The parcel number {} arrived late again, and nobody has answered my letter.",
    "German": "Das Paket {} kam wieder zu spät, und niemand hat auf meinen Brief geantwortet.",
    "Russian": "Посылка номер {} снова пришла поздно, и никто не ответил на моё письмо.",
    "Chinese": "第{}号包裹又迟到了，没有人回复我的信。",
}


@pytest.fixture(autouse=True)
def machine(monkeypatch, base_model):
    """Gives a function that changes the machine."""

    def use(**changes):
        monkeypatch.setattr(Machine, "at", lambda address: replace(LAPTOP, **changes))

    use()
    monkeypatch.setattr(Machine, "timed", lambda self: self)
    for module in jobs, texts:
        monkeypatch.setattr(module, "find_base_model", lambda *_: find_base_model(base_model()))
    return use


def table(rows=300, languages=("English",), sentences=1):
    made = [SENTENCES[languages[row % len(languages)]].format(row) for row in range(rows)]
    labels = [tiny.LABELS[row % 3] for row in range(rows)]
    return pd.DataFrame({"text": [" ".join([text] * sentences) for text in made], "label": labels})


@pytest.fixture
def planned(tmp_path):
    return lambda data, **options: check_request(data, tmp_path / "run", options)


def work(request):
    return {m.name: m.epochs for m in request.config.members if m.kind == "encoder"}


def test_few_english_rows_get_sentence_encoders_a_probe_and_ngrams(planned):
    request = planned(table())
    assert {member.kind for member in request.config.members} == {"encoder", "probe", "linear"}
    assert {"minilm", "e5-small"} <= work(request).keys()
    assert all(member.head == "probe" for member in request.config.members)
    assert len(request.dataset.train) == 300
    assert "300 training texts in English" in request.notes[-1]


@pytest.mark.parametrize(
    "languages", [["German"], ["Russian"], ["Chinese"], ["English", "Russian"]]
)
def test_other_languages_get_only_encoders_that_read_them(languages, planned):
    models = [m.model for m in planned(table(languages=languages)).config.members]
    assert len(models) > 2
    assert all("multilingual" in model for model in models if model != "linear")


def test_long_texts_get_longer_windows_and_cheaper_members(planned):
    short, long = planned(table()), planned(table(sentences=40))
    assert len(work(long)) < len(work(short))
    assert {m.max_length for m in long.config.members if m.kind != "linear"} == {256}


def test_more_time_or_hardware_buys_more(planned, machine):
    sizes = [len(planned(table(600), minutes=m).config.members) for m in (0.1, 1.2, 6, 30)]
    assert sizes == sorted(set(sizes)) and sizes[0] == 1
    usual = work(planned(table(2500)))
    for better in {"cpus": 32}, {"gpus": 1}:
        machine(**better)
        assert work(planned(table(2500))).keys() > usual.keys()


def test_a_slow_machine_gets_less_for_its_minutes_and_little_memory_no_large_member(
    planned, machine
):
    usual = work(planned(table(), minutes=6))
    for worse in {"network_slowness": 4}, {"memory": 4e9}:
        machine(**worse)
        assert work(planned(table(), minutes=6)).keys() < usual.keys()


def test_members_that_memory_rules_out_are_named(planned, machine):
    machine(memory=4e9)
    assert "too little memory for mpnet" in planned(table()).notes[-1]


def test_more_epochs_or_folds_cost_members_only_under_a_budget(planned):
    data, held_out = table(2000), {"config": {"cross_validate_below": 0}}
    assert work(planned(data, epochs=30)).keys() == work(planned(data)).keys() != set()
    assert work(planned(data, folds=5)) == work(planned(data, **held_out))
    with_folds, without = (planned(data, minutes=6, **o) for o in ({"folds": 5}, held_out))
    assert work(with_folds).keys() < work(without).keys()


def test_a_search_always_has_a_member_to_tune(tmp_path):
    data = table(600, ["German"], sentences=60)
    assert not work(check_request(data, tmp_path / "run", {}))
    assert work(check_request(data, tmp_path / "run", {}, for_tuning=True))


def test_a_budget_that_cannot_be_kept_is_said_to_be_so(planned):
    assert "over the budget" in planned(table(), minutes=0.01).notes[-1]


@pytest.mark.parametrize("minutes", [0, -1, float("nan"), float("inf"), "5"])
def test_minutes_must_be_a_positive_number(minutes, planned):
    with pytest.raises(emoray.UserError, match="minutes"):
        planned(table(), minutes=minutes)


def test_what_the_user_names_wins(planned):
    assert set(work(planned(table(), epochs=1)).values()) == {1}
    assert [m.name for m in planned(table(), members=["linear"]).config.members] == ["linear"]
    paper = planned(table(), preset="five-encoders", minutes=1)
    assert set(work(paper).values()) == {4} and "no effect" in paper.notes[-1]
    assert all(member.head == "random" for member in paper.config.members)
    assert len(paper.dataset.test) and len(paper.dataset.validation)


def test_named_members_are_shortened_to_fit_unless_their_epochs_are_named(
    planned, base_model, machine
):
    machine(network_slowness=1e4)
    assert work(planned(table(), members=[base_model()], minutes=1)) == {"bert": 1}
    assert work(planned(table(), members=[base_model()], minutes=1, epochs=5)) == {"bert": 5}


@pytest.mark.parametrize("options", [{"student": True}, {"folds": 2}])
def test_rows_are_held_out_for_what_needs_them(options, planned):
    assert len(planned(table(), **options).dataset.validation)


def test_a_repeated_run_follows_the_stored_plan_on_any_machine(without_ray, machine, tmp_path):
    arguments = "train", tiny.write_csv(tmp_path / "a.csv", 90), "--out", tmp_path / "run"
    machine(network_slowness=8)
    first = invoke(*arguments, "--minutes", 3)
    trained = list(without_ray)
    machine(cpus=64)
    again = invoke(*arguments, "--minutes", 3)
    assert without_ray == trained and again.stdout == first.stdout
    assert "The plan is to train" in first.stderr


def test_the_verdict_says_how_the_score_was_estimated(without_ray, tmp_path):
    emoray.train(tiny.write_csv(tmp_path / "a.csv", 120), tmp_path / "run", minutes=2, quiet=True)
    report = json.loads((tmp_path / "run" / "report.json").read_bytes())
    outlook, score = report["outlook"], report["chosen"]["scores"]["macro-f1"]["value"]
    assert (report["split"], report["rows"]) == ("out-of-fold", 120)
    assert outlook["trivial_score"] < 0.25 < outlook["probe"]["score"]
    assert score <= outlook["estimate"] <= 1
    assert [point["rows"] for point in outlook["probe"]["learning_curve"]] == [10, 20, 40, 80]
    for words in "cross-validation", "the same answer", "frozen embeddings", "ore labels":
        assert words in report["verdict"]
    assert "Would more labels help?" in (tmp_path / "run" / "report.html").read_text()


def test_a_users_test_rows_are_never_learnt_from(without_ray, tmp_path):
    data, test = (
        tiny.write_csv(tmp_path / "a.csv", 90),
        tiny.write_csv(tmp_path / "b.csv", 40, seed=1),
    )
    flipped = pd.read_csv(test).assign(label=lambda rows: rows["label"][::-1].to_numpy())
    scores = [
        emoray.train(data, tmp_path / out, test=rows, minutes=2, quiet=True).predict_proba(
            tiny.WORDS
        )
        for out, rows in (("one", test), ("other", flipped))
    ]
    assert (scores[0] == scores[1]).all()
    report = json.loads((tmp_path / "one" / "report.json").read_bytes())
    assert (report["split"], report["data"]["rows"]["train"]) == ("test", 90)
    assert report["outlook"]["estimate"] == report["chosen"]["scores"]["macro-f1"]["value"]
