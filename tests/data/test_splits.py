import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emoray.data.dataset import Split
from emoray.data.splits import stable_split, stratified_folds
from emoray.errors import UserError

SHARES = (0.7, 0.15, 0.15)


def distinct(targets):
    return Split([f"text {row}" for row in range(len(targets))], targets)


def classes(counts):
    return distinct(np.repeat(np.eye(len(counts), dtype=bool), counts, axis=0))


def homes(split, seed=0):
    parts = stable_split(split, SHARES, seed)
    return {text: number for number, part in enumerate(parts) for text in part.texts}


def test_labels_are_shared_about_in_proportion():
    parts = stable_split(classes([4000, 1000, 1]), SHARES, seed=0)
    for part, share in zip(parts, SHARES, strict=True):
        assert part.targets.sum(axis=0)[:2] / [4000, 1000] == pytest.approx(share, abs=0.035)
    assert parts[0].targets[:, 2].any()


@given(st.integers(0, 1000))
def test_adding_dropping_relabelling_and_reordering_move_no_other_row(seed):
    random, whole = np.random.default_rng(seed), classes([150, 150, 100])
    before, after = (whole.take(random.permutation(400)[:300]) for _ in range(2))
    after.targets[:40] = np.roll(after.targets[:40], 1, axis=1)
    old, new = homes(before, seed), homes(after, seed)
    assert len(shared := old.keys() & new.keys()) >= 200
    assert all(old[text] == new[text] for text in shared)


def test_folds_share_several_labels_in_proportion():
    targets = np.random.default_rng(0).random((4000, 5)) < [0.5, 0.2, 0.05, 0.01, 0.005]
    folds = stratified_folds(distinct(targets), 4, seed=0)
    for fold in range(4):
        assert targets[folds == fold].sum(axis=0) == pytest.approx(targets.sum(axis=0) / 4, abs=2)


def test_the_seed_decides():
    first, again, other = (
        stable_split(classes([50, 50]), SHARES, seed)[2].texts for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize("seed", range(5))
def test_a_text_with_very_many_copies_goes_to_training(seed):
    split = classes([500, 500])
    train, *_ = stable_split(
        Split(["Thanks!"] * 200 + split.texts[200:], split.targets), SHARES, seed
    )
    assert train.texts.count("Thanks!") == 200


@st.composite
def splits_with_copies(draw):
    numbers = [*range(8), *draw(st.lists(st.integers(0, 30), max_size=40))]
    texts = [draw(st.sampled_from(["text {}", "Text  {} "])).format(n) for n in numbers]
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    if draw(st.booleans()):
        return Split(texts, random.random((len(texts), 4)) < [0.6, 0.3, 0.1, 0.03])
    return Split(
        texts, np.eye(4, dtype=bool)[random.choice(4, len(texts), p=[0.6, 0.3, 0.07, 0.03])]
    )


def numbers(texts):
    return {text.split()[1] for text in texts}


@given(splits_with_copies(), st.integers(0, 9))
def test_carving_loses_nothing_and_leaks_nothing(split, seed):
    parts = stable_split(split, SHARES, seed)
    assert all(len(part) for part in parts)
    assert sorted(text for part in parts for text in part.texts) == sorted(split.texts)
    assert sum(len(numbers(part.texts)) for part in parts) == len(numbers(split.texts))
    assert (parts[0].targets.any(axis=0) == split.targets.any(axis=0)).all()


@given(splits_with_copies(), st.integers(2, 8))
def test_folds_are_all_used_and_keep_copies_together(split, count):
    folds = stratified_folds(split, count, seed=0)
    assert set(folds) == set(range(count))
    in_folds = [numbers(split.take(np.flatnonzero(folds == fold)).texts) for fold in range(count)]
    assert sum(map(len, in_folds)) == len(numbers(split.texts))


def test_folds_are_stratified():
    split = classes([100, 10])
    folds = stratified_folds(split, 5, seed=0)
    assert [split.targets[folds == fold].sum(axis=0).tolist() for fold in range(5)] == [[20, 2]] * 5


def test_too_few_texts():
    with pytest.raises(UserError, match="too few"):
        stable_split(classes([2, 1]), SHARES, seed=0)
