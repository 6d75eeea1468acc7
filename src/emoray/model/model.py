"""A trained ensemble, ready to predict. It needs no Ray."""

import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from emoray.blank import is_blank
from emoray.chunks import by_characters
from emoray.ensemble.cascade.files import load_cascade
from emoray.ensemble.cascade.stages import Cascade, Rows
from emoray.ensemble.ensemble import Ensemble
from emoray.errors import UserError
from emoray.member_kinds import Member, member_kind
from emoray.model.location import find_model_folder
from emoray.model.manifest import CASCADE_FOLDER, COMBINER_FOLDER, MEMBERS_FOLDER, Manifest
from emoray.model.predictions import Prediction, PredictionBuilder
from emoray.networks.vocabularies import sharing_tokens
from emoray.tasks import TASKS, Floats

_TEXTS_AT_ONCE = 8192
# Memory follows the characters in hand: their tokens are kept until every member has had them.
CHARACTERS_AT_ONCE = 1_000_000


def load(path: str | Path, device: str | None = None) -> Model:
    """Open a run's folder or a model folder. By default, members go to a GPU if there is one."""
    if device not in (None, "cpu"):
        from emoray.networks.neural import pick_device

        pick_device(device)
    return Model(find_model_folder(path), device)


class Model:
    def __init__(self, folder: Path, device: str | None = None) -> None:
        self.folder = folder
        self.manifest = Manifest.read(folder)
        self.manifest.check_files(folder)
        self.ensemble = Ensemble.load(folder / COMBINER_FOLDER)
        self.cascade = Cascade(self.ensemble)
        if self.manifest.has_cascade:
            self.cascade = load_cascade(self.ensemble, folder / CASCADE_FOLDER)
        self.task = TASKS[self.manifest.task]
        self._device = device
        self._builder = PredictionBuilder(self.ensemble, self.labels)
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

    def cascade_for(self, full: bool) -> Cascade:
        """With `full`, one that asks every member about every text."""
        return Cascade(self.ensemble) if full else self.cascade

    def predict(self, texts: Iterable[str], full: bool = False) -> list[str | list[str]]:
        """A label for each text or, if multi-label, a list of them. A blank text's is empty."""
        return list(map(self.task.answer, self._builder.chosen(self.predict_proba(texts, full))))

    def predict_proba(self, texts: Iterable[str], full: bool = False) -> Floats:
        """Probabilities [text, label], in the order of `labels`, and NaN for a blank text.

        `full` skips the cascade.
        """
        cascade = self.cascade_for(full)

        def score(part: list[str]) -> Floats:
            def ask(names: list[str], rows: Rows) -> Sequence[Floats]:
                return self._ask(names, [part[row] for row in rows])

            return cascade.run(len(part), ask).probabilities

        return _once_each(texts, score, (len(self.manifest.labels),))

    def classify(
        self, texts: Iterable[str], explain: bool = False, full: bool = False
    ) -> list[Prediction]:
        """Labels and scores for each text. `explain` asks every member, and adds its scores."""
        if not explain:
            return self._builder.predictions(self.predict_proba(texts, full))
        names = self.ensemble.members
        shape = len(names), len(self.manifest.labels)
        by_text = _once_each(texts, lambda part: np.stack(self._ask(names, part), axis=1), shape)
        return self._builder.explained(by_text.swapaxes(0, 1))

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

    def _ask(self, names: Sequence[str], texts: list[str]) -> list[Floats]:
        return [self.member(name).logits(texts) for name in names]


def _once_each(
    texts: Iterable[str], score: Callable[[list[str]], Floats], shape: tuple[int, ...]
) -> Floats:
    """Give an array of `shape` for each text, scoring repeated texts once and a part at a time."""
    places: dict[str, int] = {}
    # Blank texts point at one extra row at the end, which stays NaN.
    rows = [-1 if is_blank(t) else places.setdefault(t, len(places)) for t in _checked(texts)]
    distinct, scores = list(places), np.full((len(places) + 1, *shape), np.nan)
    for part in by_characters(distinct, CHARACTERS_AT_ONCE, _TEXTS_AT_ONCE):
        with sharing_tokens():
            scores[part] = score(distinct[part])
    return scores[rows]


def _checked(texts: Iterable[str]) -> Sequence[str]:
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
