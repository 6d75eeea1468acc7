import asyncio
from itertools import chain
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emoray.model.question import Question
from emoray.serving.failures import Unavailable
from tests import tiny
from tests.endpoint import Endpoint, Member, scores_of

sentences = st.lists(st.sampled_from(tiny.WORDS), min_size=1, max_size=40).map(" ".join)


def run(scenario):
    return asyncio.run(asyncio.wait_for(scenario, 30))


async def until(condition):
    while not condition():
        await asyncio.sleep(0.001)


@pytest.fixture(scope="module")
def sure_and_unsure(model, texts):
    def stages(text):
        def ask(names, rows):
            return [model.member(name).logits([text]) for name in names]

        return sum(model.cascade.run(1, ask).asked)

    return min(texts, key=stages), max(texts, key=stages)


@settings(max_examples=20)
@given(
    st.lists(st.lists(sentences, min_size=1, max_size=8), min_size=1, max_size=6),
    st.sampled_from([1, 200, 5000]),
    st.booleans(),
)
def test_requests_get_the_librarys_answers_however_they_are_batched(
    model, multi_label_model, requests, batch_characters, full
):
    for served in model, multi_label_model:
        scorer = Endpoint(served, full=full, batch_characters=batch_characters).scorer

        async def together(scorer=scorer):
            return await asyncio.gather(*map(scorer.classify, requests))

        answers, texts = list(chain(*run(together()))), list(chain(*requests))
        np.testing.assert_allclose(scores_of(answers), served.predict_proba(texts, full), atol=1e-4)


def test_explaining_gives_the_librarys_votes(model, texts):
    served = run(Endpoint(model).scorer.classify(texts[:20], Question(explain=True)))
    expected = model.classify(texts[:20], explain=True)
    np.testing.assert_allclose(scores_of(served), scores_of(expected), atol=1e-4)
    for ours, theirs in zip(served, expected, strict=True):
        assert [vote["name"] for vote in ours["members"]] == model.ensemble.members
        votes = scores_of(ours["members"]), scores_of(theirs["members"])
        np.testing.assert_allclose(*votes, atol=1e-4)
        weights = [[word["weight"] for word in each["words"][:1]] for each in (ours, theirs)]
        np.testing.assert_allclose(*weights, atol=2e-4)


def test_requests_that_wait_together_make_one_call_to_each_member(model, texts):
    endpoint = Endpoint(model, full=True, batch_characters=10**6)

    async def scenario():
        await asyncio.gather(*(endpoint.scorer.classify([text]) for text in texts[:30]))

    run(scenario())
    assert [endpoint.members[name].batches for name in model.ensemble.members] == 3 * [[texts[:30]]]


def test_a_sure_text_does_not_wait_for_an_unsure_one_of_its_batch(model, sure_and_unsure):
    endpoint = Endpoint(model)
    first, second = (endpoint.members[name] for name in model.member_names[:2])
    second.is_held = True

    async def scenario():
        sure, unsure = (asyncio.create_task(endpoint.scorer.classify([t])) for t in sure_and_unsure)
        await sure
        await until(lambda: second.batches)
        assert not unsure.done()
        second.is_held = False
        await unsure

    run(scenario())
    assert first.batches == [list(sure_and_unsure)]
    assert second.batches == [[sure_and_unsure[1]]]


def test_a_small_request_joins_the_next_batch_of_a_large_one(model, texts):
    endpoint = Endpoint(model, full=True, batch_characters=300)
    member = endpoint.members[model.ensemble.members[0]]

    async def scenario():
        large = asyncio.create_task(endpoint.scorer.classify(texts))
        await until(lambda: member.batches)
        before = len(member.batches)
        await endpoint.scorer.classify(["small"])
        assert "small" in chain(*member.batches[before : before + 2]) and not large.done()
        await large

    run(scenario())


@pytest.mark.parametrize(("waiting", "batches"), [(2, 1), (200, 3)])
def test_only_a_backlog_sends_several_batches_at_once(model, waiting, batches, monkeypatch):
    monkeypatch.setattr(Member, "slots", 3)
    endpoint = Endpoint(model, full=True, batch_characters=300)
    member = endpoint.members[model.ensemble.members[0]]

    async def scenario():
        member.is_held, requests = True, []
        for _ in range(waiting):
            requests.append(asyncio.create_task(endpoint.scorer.classify(["happy"])))
            await asyncio.sleep(0.001)
        assert len(member.batches) == batches
        member.is_held = False
        await asyncio.gather(*requests)

    run(scenario())


def test_a_request_that_is_given_up_frees_its_place_and_harms_no_other(model, texts):
    endpoint = Endpoint(model, full=True, batch_characters=300, max_waiting_texts=100)
    member = endpoint.members[model.ensemble.members[0]]
    member.is_held = True

    async def scenario():
        large, small = (asyncio.create_task(endpoint.scorer.classify(texts[:n])) for n in (99, 1))
        await until(lambda: member.batches)
        with pytest.raises(Unavailable, match="Too many"):
            await endpoint.scorer.classify(["one more"])
        large.cancel()
        member.is_held = False
        assert len(await small) == 1
        assert len(member.batches) == 1
        assert len(await endpoint.scorer.classify(texts[:100])) == 100

    run(scenario())


def test_a_failed_member_fails_its_batch_and_the_next_is_whole(model):
    endpoint = Endpoint(model, full=True)
    member = endpoint.members[model.ensemble.members[1]]

    async def scenario():
        member.error = Unavailable("Gone.")
        with pytest.raises(Unavailable, match="Gone"):
            await endpoint.scorer.classify(["happy"])
        member.error = None
        return await endpoint.scorer.classify(["happy"])

    expected = model.predict_proba(["happy"], full=True)
    np.testing.assert_allclose(scores_of(run(scenario())), expected, atol=1e-4)


def test_batches_do_not_pile_up_at_healthy_members_while_one_fails(model):
    endpoint = Endpoint(model, full=True)
    failing, slow = (endpoint.members[name] for name in model.ensemble.members[:2])
    failing.error, slow.is_held = Unavailable("Gone."), True

    async def scenario():
        requests = []
        for _ in range(20):
            requests.append(asyncio.create_task(endpoint.scorer.classify(["happy"])))
            await asyncio.sleep(0.002)
        assert len(slow.batches) == 1
        slow.is_held = False
        return await asyncio.gather(*requests, return_exceptions=True)

    assert {type(outcome) for outcome in run(scenario())} == {Unavailable}


def test_a_member_is_unhealthy_if_it_fails_on_any_text_but_not_for_one_bad_batch(model):
    member = Member(model, "linear")

    async def fail_once_and_check(*then):
        with mock.patch.object(type(model.member("linear")), "read") as read:
            read.side_effect = [ValueError(), *then]
            with pytest.raises(Unavailable):
                await member.ask(["bad"])
            await member.check_health(60)

    run(fail_once_and_check((np.zeros((1, 3)), np.zeros((1, 1)))))
    with pytest.raises(Unavailable):
        run(fail_once_and_check(ValueError()))
