"""A trained ensemble, ready to predict. It needs no Ray."""

import threading
from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from emoray.ensemble.ensemble import Ensemble
from emoray.errors import UserError
from emoray.members.member import Member, load_member
from emoray.model.location import find_model_folder
from emoray.model.manifest import COMBINER_FOLDER, MEMBERS_FOLDER, Manifest
from emoray.model.predictions import MemberVote, Prediction
from emoray.tasks import TASKS, Floats

AskMembers = Callable[[Sequence[str], list[str]], Sequence[Floats]]
"""From members' names and some texts to each of those members' logits."""


def load(path: str | Path, device: str | None = None) -> "Model":
    """Open a run's folder or a model folder. Members go to a GPU if there is one."""
    return Model(find_model_folder(path), device)


class Model:
    def __init__(
        self, folder: Path, device: str | None = None, ask: AskMembers | None = None
    ) -> None:
        """With `ask`, the members run elsewhere."""
        self.folder = folder
        self.manifest = Manifest.read(folder)
        self.manifest.check_files(folder)
        self.ensemble = Ensemble.load(folder / COMBINER_FOLDER)
        self.task = TASKS[self.manifest.task]
        self._device = device
        self._ask = ask or self._ask_here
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
        return list(self.ensemble.members)

    @property
    def student_name(self) -> str | None:
        """The small member that was distilled from the ensemble, if the run made one."""
        return self.manifest.student

    def predict(self, texts: Iterable[str], full: bool = False) -> list[str | list[str]]:
        """A label for each text or, in a multi-label task, a list of labels."""
        return [
            self.task.answer(labels) for labels in self._chosen(self.predict_proba(texts, full))
        ]

    def predict_proba(self, texts: Iterable[str], full: bool = False) -> Floats:
        """Probabilities [text, label], in the order of `labels`."""
        return self.ensemble.probabilities(self._logits(texts))

    def classify(
        self, texts: Iterable[str], explain: bool = False, full: bool = False
    ) -> list[Prediction]:
        """Labels and scores for each text, and with `explain` each member's scores too."""
        return self.predictions(self._logits(texts), explain)

    def predictions(self, logits: Floats, explain: bool) -> list[Prediction]:
        """Combine the logits [member, text, label] of `ensemble.members`."""
        probabilities = self.ensemble.probabilities(logits)
        chosen = zip(self._chosen(probabilities), self._named(probabilities), strict=True)
        predictions = [Prediction(labels=labels, scores=scores) for labels, scores in chosen]
        for name, own in zip(self.ensemble.members, logits, strict=True) if explain else ():
            credibility = self.ensemble.credibility[name]
            own_scores = self._named(self.task.activate(own))
            for prediction, scores in zip(predictions, own_scores, strict=True):
                vote = MemberVote(name=name, credibility=credibility, scores=scores)
                prediction.setdefault("members", []).append(vote)
        return predictions

    def member(self, name: str) -> Member:
        """One member, which loads on first use."""
        with self._loading:
            if name not in self._members:
                entry = self.manifest.member(name)
                if entry not in Manifest.read(self.folder).members:
                    raise UserError(f"The model in {self.folder} was replaced. Load it again.")
                folder = self.folder / MEMBERS_FOLDER / name
                self._members[name] = load_member(entry.kind, folder, self._device)
            return self._members[name]

    def _logits(self, texts: Iterable[str]) -> Floats:
        places: dict[str, int] = {}
        rows = [places.setdefault(text, len(places)) for text in _checked(texts)]
        names = self.ensemble.members
        if not rows:
            return np.zeros((len(names), 0, len(self.labels)), np.float32)
        return np.stack(self._ask(names, list(places)))[:, rows]

    def _ask_here(self, names: Sequence[str], texts: list[str]) -> list[Floats]:
        return [self.member(name).logits(texts) for name in names]

    def _chosen(self, probabilities: Floats) -> list[list[str]]:
        decisions = self.ensemble.decide(probabilities).tolist()
        return [list(compress(self.manifest.labels, flags)) for flags in decisions]

    def _named(self, probabilities: Floats) -> list[dict[str, float]]:
        return [dict(zip(self.manifest.labels, row, strict=True)) for row in probabilities.tolist()]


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
