"""A trained ensemble, ready to predict. It needs no Ray."""

import threading
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from emoray.blank import is_blank
from emoray.chunks import by_characters
from emoray.ensemble.cascade.files import load_cascade
from emoray.ensemble.cascade.stages import Cascade, Rows
from emoray.ensemble.ensemble import Ensemble
from emoray.errors import UserError
from emoray.member_kinds import Member, at_precision, member_kind, read
from emoray.model.location import find_model_folder
from emoray.model.manifest import (
    CASCADE_FOLDER,
    COMBINER_FOLDER,
    MEMBERS_FOLDER,
    TRUST_FOLDERS,
    Manifest,
)
from emoray.model.predictions import Answers, Prediction, PredictionBuilder
from emoray.model.question import Question
from emoray.model.words import add_words
from emoray.networks.vocabularies import sharing_tokens
from emoray.tasks import TASKS, Flags, Floats
from emoray.trust.files import Trust

_TEXTS_AT_ONCE = 8192
# Memory follows the characters in hand: their tokens are kept until every member has had them.
CHARACTERS_AT_ONCE = 1_000_000
PRECISIONS = "auto", "fp32"


class Opinion(NamedTuple):
    logits: Floats
    unfamiliar: Flags


def load(
    path: str | Path,
    device: str | None = None,
    *,
    revision: str | None = None,
    precision: str = "auto",
) -> Model:
    """Open a run's folder, a model folder, or a model on the Hugging Face hub at any `revision`.

    By default, members go to a GPU if there is one, and score in the lower precision that the run
    chose for them. `precision="fp32"` rules that out.
    """
    if device not in (None, "cpu"):
        from emoray.networks.neural import pick_device

        pick_device(device)
    return Model(find_model_folder(path, revision), device, precision)


class Model:
    def __init__(self, folder: Path, device: str | None = None, precision: str = "auto") -> None:
        if precision not in PRECISIONS:
            raise UserError(
                f"A model cannot score in {precision!r}. Give the precision auto or fp32."
            )
        self.folder, self.precision = folder, precision
        self.manifest = Manifest.read(folder)
        self.manifest.check_files(folder)
        self.ensemble = Ensemble.load(folder / COMBINER_FOLDER)
        self.cascade = Cascade(self.ensemble)
        if self.manifest.has_cascade:
            self.cascade = load_cascade(self.ensemble, folder / CASCADE_FOLDER)
        self.task = TASKS[self.manifest.task]
        self._device = device
        trusts = {full: self._load_trust(full) for full in (True, False)}
        self._builders = {
            full: PredictionBuilder(self.ensemble, self.labels, own) for full, own in trusts.items()
        }
        self._familiarity = {t.judge: t.familiarity for t in trusts.values() if t and t.familiarity}
        self._members: dict[str, Member] = {}
        self._loading = threading.Lock()

    def __repr__(self) -> str:
        members = ", ".join(self.ensemble.members)
        return f"<emoray.Model {self.manifest.id}: {self.ensemble.combiner_name} over {members}>"

    @property
    def labels(self) -> list[str]:
        return list(self.manifest.labels)

    @property
    def member_names(self) -> list[str]:
        """Every member that a prediction may ask."""
        return self.cascade.members

    @property
    def student_name(self) -> str | None:
        """The small member that was distilled from the ensemble, if the run made one."""
        return self.manifest.student

    def precision_of(self, name: str) -> Literal["fp32", "int8"]:
        """In which an x86 processor scores with that member."""
        return "fp32" if self.precision == "fp32" else self.manifest.member(name).precision

    def cascade_for(self, full: bool) -> Cascade:
        """With `full`, one that asks every member about every text."""
        return Cascade(self.ensemble) if full else self.cascade

    def builder_for(self, full: bool) -> PredictionBuilder:
        return self._builders[full or not self.cascade.stages]

    def predict(self, texts: Iterable[str], full: bool = False) -> list[str | list[str]]:
        """A label for each text or, if multi-label, a list of them. A blank text's is empty."""
        chosen = self.builder_for(full).chosen(self.predict_proba(texts, full))
        return list(map(self.task.answer, chosen))

    def predict_proba(self, texts: Iterable[str], full: bool = False) -> Floats:
        """Probabilities [text, label], in the order of `labels`, and NaN for a blank text.

        `full` skips the cascade.
        """
        return self._answers(checked_texts(texts), full, judge=None, voters=[]).probabilities

    def classify(
        self,
        texts: Iterable[str],
        explain: bool = False,
        full: bool = False,
        *,
        accuracy: float | None = None,
        top_k: int | None = None,
    ) -> list[Prediction]:
        """Labels, scores and confidence for each text, and whether it is unfamiliar.

        `explain` adds each member's scores, and the words that drove the answer. With `accuracy`,
        answers are marked for review, so that the others are right that often.
        """
        question = Question(explain, full, accuracy, top_k)
        if warning := self.builder_for(full).warning(accuracy):
            warnings.warn(warning, stacklevel=2)
        return self.answer(texts, question)

    def answer(self, texts: Iterable[str], question: Question) -> list[Prediction]:
        texts, builder = checked_texts(texts), self.builder_for(question.full)
        voters = self.ensemble.members if question.explain else []
        answers = self._answers(texts, question.full, builder.judge, voters)
        predictions = builder.predictions(answers, question)
        if question.explain:
            search = add_words(predictions, texts, self.labels)
            with suppress(StopIteration):
                wanted = next(search)
                while True:
                    wanted = search.send(self.predict_proba(wanted, question.full))
        return predictions

    def ask(self, name: str, texts: Sequence[str], judges: bool) -> Opinion:
        """One member's logits and, if it `judges`, which texts it finds unfamiliar."""
        if not judges or name not in self._familiarity:
            return Opinion(self.member(name).logits(texts), np.zeros(len(texts), bool))
        logits, features = read(self.member(name), texts)
        return Opinion(logits, self._familiarity[name].is_unfamiliar(features))

    def member(self, name: str) -> Member:
        """One member, which loads on first use."""
        with self._loading:
            if name not in self._members:
                self._members[name] = self._load_member(name)
            return self._members[name]

    def _load_member(self, name: str) -> Member:
        entry, folder = self.manifest.member(name), self.folder / MEMBERS_FOLDER / name
        if entry not in Manifest.read(self.folder).members:
            raise UserError(f"The model in {self.folder} was replaced. Load it again.")
        try:
            member = member_kind(entry.kind).load(folder, self._device)
            # A member that the run left in fp32 may still use a GPU's half precision.
            if (precision := self.precision_of(name)) == "int8" or self.precision == "fp32":
                member = at_precision(member, precision)
            # One trial text shows whether its files belong together.
            np.asarray_chkfinite(member.logits(["a"])).reshape(len(self.manifest.labels))
        except UserError, ImportError, MemoryError:
            raise
        except Exception as error:  # The libraries that read its files share no narrower type.
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            raise UserError(
                f"The member in {folder} does not load ({cause}). If a file there is damaged, "
                "copy the model folder again."
            ) from error
        return member

    def _load_trust(self, full: bool) -> Trust | None:
        place, names = f"{TRUST_FOLDERS[full]}/", self.manifest.file_sizes
        files = [name.removeprefix(place) for name in names if name.startswith(place)]
        return Trust.load(self.folder / place, files) if files else None

    def _answers(
        self, texts: Sequence[str], full: bool, judge: str | None, voters: list[str]
    ) -> Answers:
        """Score repeated texts once, and a part at a time."""
        places: dict[str, int] = {}
        # Blank texts point at one extra row at the end, which stays NaN.
        rows = [-1 if is_blank(text) else places.setdefault(text, len(places)) for text in texts]
        distinct, shape = list(places), (len(places) + 1, len(self.manifest.labels))
        probabilities, logits = np.full(shape, np.nan), np.full((len(voters), *shape), np.nan)
        unfamiliar = np.zeros(len(probabilities), bool)

        def score(part: slice) -> None:
            own = distinct[part]
            # These are asked about every text. The judge is in the first stage.
            first = dict.fromkeys([*voters, judge] if judge else voters)
            heard = {name: self.ask(name, own, name == judge) for name in first}

            def ask(names: list[str], rows: Rows) -> Sequence[Floats]:
                left = [own[row] for row in rows]
                return [
                    heard[name].logits[rows]
                    if name in heard
                    else self.ask(name, left, False).logits
                    for name in names
                ]

            probabilities[part] = self.cascade_for(full).run(len(own), ask).probabilities
            unfamiliar[part] = heard[judge].unfamiliar if judge else False
            for number, name in enumerate(voters):
                logits[number, part] = heard[name].logits

        for part in by_characters(distinct, CHARACTERS_AT_ONCE, _TEXTS_AT_ONCE):
            with sharing_tokens():
                score(part)
        return Answers(probabilities[rows], unfamiliar[rows], logits[:, rows])


def checked_texts(texts: Iterable[str]) -> Sequence[str]:
    if hasattr(texts, "columns") or hasattr(texts, "column_names") or isinstance(texts, dict):
        raise UserError("Give the texts, not the whole table. For example: table['text'].")
    listed = [texts] if isinstance(texts, str) else list(texts)
    for index, text in enumerate(listed):
        if not isinstance(text, str):
            raise UserError(f"The text at index {index} is {type(text).__name__}, not a string.")
        try:
            text.encode()
        except UnicodeEncodeError:
            raise UserError(f"The text at index {index} is not valid Unicode.") from None
    return listed
