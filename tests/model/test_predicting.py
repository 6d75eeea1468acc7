"""What holds for every prediction, with and without the cascade."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import emoray
from emoray import UserError
from emoray.blank import is_blank
from emoray.member_kinds import MemberKind
from emoray.model import model as model_module
from emoray.model.model import Model, Opinion
from emoray.networks import vocabularies
from emoray.networks.threads import side_by_side
from tests import distilled, tiny

sentences = st.lists(st.sampled_from(tiny.WORDS), max_size=70).map(" ".join)
texts = st.one_of(sentences, st.text(max_size=30)).filter(lambda text: not is_blank(text))


@pytest.fixture(scope="module", params=[False, True], ids=["single-label", "multi-label"])
def model(request, base_model, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    model, _ = distilled.train(distilled.dataset(request.param), out, base_model)
    assert model.cascade.stages
    return model


@pytest.fixture(scope="module")
def many():
    return distilled.dataset().test.texts


def spying(model):
    """The same model, and what its members were asked."""
    spy, calls = Model(model.folder), []

    def ask(name, texts, judges):
        calls.extend((name, text) for text in texts)
        return model.ask(name, texts, judges)

    spy.ask = ask
    return spy, calls


@settings(max_examples=25)
@given(st.lists(texts, min_size=1, max_size=12), st.booleans())
def test_scores_depend_on_neither_batch_mates_nor_the_interface(model, batch, full):
    together = model.predict_proba(batch, full)
    alone = np.concatenate([model.predict_proba([text], full) for text in batch])
    classified = [list(each["scores"].values()) for each in model.classify(batch[::-1], full=full)]
    assert alone == pytest.approx(together, abs=1e-4)
    assert np.array(classified[::-1]) == pytest.approx(together, abs=1e-4)


def test_a_blank_text_gets_no_label_and_costs_the_others_nothing(model):
    filled = ["so happy", "livid"]
    given = ["", filled[0], " \n", "\u200b\ufeff", filled[1]]

    def around(answers, blank):
        return [blank, answers[0], blank, blank, answers[1]]

    spy, calls = spying(model)
    none = [] if model.task.independent_labels else ""
    assert spy.predict(given) == around(model.predict(filled), none)
    np.testing.assert_array_equal(
        spy.predict_proba(given), around(model.predict_proba(filled), [np.nan] * 3)
    )
    empty = {"labels": [], "scores": {}, "confidence": None, "unfamiliar": None}
    assert spy.classify(given) == around(model.classify(filled), empty)
    empty |= {"members": [], "words": []}
    assert spy.classify(given, explain=True) == around(model.classify(filled, True), empty)
    assert (spy.predict(""), spy.classify([" "], explain=True)) == ([none], [empty])
    assert not any(is_blank(text) for _, text in calls)


def test_long_texts_reach_the_members_a_few_at_a_time(model):
    spy, sizes = Model(model.folder), []

    def ask(name, part, judges):
        sizes.extend([len(part)] * (name == model.ensemble.members[0]))
        return Opinion(np.ones((len(part), 3)), np.zeros(len(part), bool))

    spy.ask = ask
    long = [str(number).ljust(400_000, "a") for number in range(5)] + ["a" * 3_000_000]
    assert len(spy.classify(long, full=True)) == 6
    assert sizes == [2, 2, 1, 1]


def test_parts_and_threads_change_no_score(model, many, monkeypatch):
    expected = model.predict_proba(many * 2)
    monkeypatch.setattr(model_module, "_TEXTS_AT_ONCE", 150)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    with ThreadPoolExecutor(3) as threads:
        for scores in threads.map(emoray.load(model.folder).predict_proba, [many * 2] * 3):
            assert scores == pytest.approx(expected, abs=1e-4)


def test_batches_get_a_thread_each_and_torchs_setting_is_kept():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        seen = side_by_side(lambda batch: (batch, torch.get_num_threads()), range(4))
        with ThreadPoolExecutor(1) as new_thread:
            assert new_thread.submit(torch.get_num_threads).result() == torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)
    assert seen == [(batch, 1) for batch in range(4)]


def test_the_end_of_a_long_text_counts(model):
    start, joy = "the train was late today " * 20, model.labels.index("joy")
    endings = [start + "happy delighted thrilled " * 5, start + "gloomy tearful lonely " * 5]
    for name in ("bert", "roberta", "student"):
        happy, gloomy = model.member(name).logits(endings)
        assert happy[joy] > gloomy[joy]
    happy, gloomy = model.predict_proba(endings)
    assert happy[joy] > gloomy[joy]


def test_each_stage_gets_only_the_distinct_texts_that_are_left(model, many):
    spy, calls = spying(model)
    assert spy.predict_proba(many * 2) == pytest.approx(model.predict_proba(many * 2))
    counts = [sum(name == asked for asked, _ in calls) for name in model.member_names]
    assert len(calls) == len(set(calls)) == sum(counts)
    assert counts == sorted(counts, reverse=True)
    assert counts[0] == len(set(many)) > 2 * counts[-1]


def test_full_asks_every_member_once(model, many):
    spy, calls = spying(model)
    spy.classify(many, full=True)
    assert sorted(calls) == sorted((n, text) for n in model.ensemble.members for text in set(many))


@pytest.mark.parametrize("full", [False, True])
def test_asking_why_does_not_change_the_answer(model, many, full):
    plain, explained = (model.classify(many[:60], explain, full) for explain in (False, True))
    for answer, same in zip(plain, explained, strict=True):
        assert same["labels"] == answer["labels"]
        assert same["scores"] == pytest.approx(answer["scores"], abs=1e-4)
        assert [vote["name"] for vote in same["members"]] == model.ensemble.members
    assert model.classify([], explain=True) == []


def test_the_judge_of_unfamiliar_texts_costs_no_further_call(model, many):
    (spy, calls), (other, usual) = spying(model), spying(model)
    spy.classify(many), other.predict(many)
    assert calls == usual


def test_a_sure_text_loads_no_later_member(model, many, monkeypatch):
    spy, calls = spying(model)
    spy.predict(many)
    passed_on = {text for name, text in calls if name != model.member_names[0]}
    loaded, load = [], MemberKind.load
    monkeypatch.setattr(
        MemberKind, "load", lambda *given: loaded.append(given[1].name) or load(*given)
    )
    emoray.load(model.folder).predict(set(many) - passed_on)
    assert loaded == model.member_names[:1]


def test_members_with_one_vocabulary_cut_a_text_once(model, many, monkeypatch):
    cut, stock = [], vocabularies.tokenizers.Tokenizer

    class Counting:
        from_buffer = staticmethod(lambda content: Counting(stock.from_buffer(content)))

        def __init__(self, backend):
            self.no_padding, self.no_truncation = backend.no_padding, backend.no_truncation
            self.backend = backend

        def encode_batch_fast(self, texts, **options):
            cut.extend(texts)
            return self.backend.encode_batch_fast(texts, **options)

    monkeypatch.setattr(vocabularies.tokenizers, "Tokenizer", Counting)
    monkeypatch.setattr(vocabularies, "_LOADED", {})
    fresh = emoray.load(model.folder)
    for _ in range(2):
        fresh.predict(many, full=True)
    assert [cut.count(text) for text in many[:20]] == [2] * 20


@pytest.mark.parametrize(
    "name",
    [
        "bert/model.safetensors",
        "bert/config.json",
        "bert/tokenizer.json",
        "linear/linear.safetensors",
    ],
)
def test_a_damaged_member_is_named(model, name, tmp_path):
    folder = shutil.copytree(model.folder, tmp_path / "model")
    file = folder / "members" / name
    file.write_bytes(b"{}".ljust(file.stat().st_size))
    with pytest.raises(UserError, match=rf"{file.parent.name} does not load .* copy the model"):
        emoray.load(folder).predict(["so happy"], full=True)
