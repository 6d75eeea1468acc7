"""emoray as a scikit-learn estimator."""

import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from numbers import Number
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from emoray.api import train
from emoray.blank import is_blank
from emoray.data.columns.choosing import Columns
from emoray.data.dataset import Split
from emoray.data.labelled.corpus import Corpus
from emoray.data.labels.scheme import Scheme
from emoray.errors import UserError
from emoray.model.manifest import model_files
from emoray.model.model import Model, checked_texts
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL, Flags, Floats


class Classifier(ClassifierMixin, BaseEstimator):
    """`fit` is `emoray.train`, whose options these are. `model_` is then the `emoray.Model`.

    Without `out`, the run's folder is a temporary one, which goes when `model_` does.
    """

    def __init__(
        self,
        preset: str | None = None,
        *,
        members: Sequence[str] | None = None,
        epochs: int | None = None,
        minutes: float | None = None,
        combiner: str | None = None,
        metric: str | None = None,
        config: str | Path | Mapping[str, Any] | None = None,
        seed: int | None = None,
        address: str | None = None,
        out: str | Path | None = None,
        overwrite: bool = False,
        quiet: bool = True,
    ) -> None:
        self.preset = preset
        self.members = members
        self.epochs = epochs
        self.minutes = minutes
        self.combiner = combiner
        self.metric = metric
        self.config = config
        self.seed = seed
        self.address = address
        self.out = out
        self.overwrite = overwrite
        self.quiet = quiet

    def fit(self, X: Any, y: Any) -> Self:
        """`y` has a label for each text, a list of labels, or a row of 0 and 1."""
        texts, targets = _texts(X), self._encode(y)
        if len(texts) != len(targets):
            raise UserError(f"There are {len(texts):,} texts, but labels for {len(targets):,}.")
        task = SINGLE_LABEL if self._form == "label" else MULTI_LABEL
        rows = Split(texts, targets).take([n for n, text in enumerate(texts) if not is_blank(text)])
        names = getattr(y, "columns", self.classes_) if self._form == "flags" else self.classes_
        scheme = Scheme(task, list(map(str, names)))
        corpus = Corpus(scheme, Columns("text", []), has_header=False, splits={"train": rows})
        options = self.get_params(deep=False)
        out = options.pop("out")
        if out is None:
            self.model_ = _in_temporary_folder(lambda folder: train(corpus, folder, **options))
        else:
            self.model_ = train(corpus, out, **options)
        self._shares = rows.targets.mean(axis=0)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """[text, class]. A blank text gets each class's share of the training rows."""
        check_is_fitted(self, "model_")
        probabilities = self.model_.predict_proba(_texts(X))
        return np.where(np.isnan(probabilities), self._shares, probabilities)

    def predict(self, X: Any) -> Any:
        """Labels in the form and of the type that `fit` was given."""
        probabilities = self.predict_proba(X)
        decisions = self.model_.ensemble.decide(probabilities)
        if self._form == "flags":
            return decisions.astype(self._flag_type)
        if self._form == "lists":
            return [self.classes_[row].tolist() for row in decisions]
        return self.classes_[decisions.argmax(axis=1)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. Of several labels, all must be right."""
        check_is_fitted(self, "model_")
        if self._form != "lists":
            truth = np.array(y.tolist()) if self._form == "flags" and hasattr(y, "tolist") else y
            return float(super().score(X, truth, sample_weight))
        right = [set(ours) == set(theirs) for ours, theirs in zip(self.predict(X), y, strict=True)]
        return float(np.average(right, weights=sample_weight))

    def _encode(self, y: Any) -> Flags:
        y = y.toarray() if hasattr(y, "toarray") else y
        rows = [_plain(row) for row in (np.asarray(y, object) if hasattr(y, "columns") else y)]
        are_lists = bool(rows) and all(isinstance(row, list) for row in rows)
        cells = [cell for row in rows for cell in row] if are_lists else rows
        kinds = {
            str if isinstance(c, str) else Number if isinstance(c, Number) else None for c in cells
        }
        if len(kinds) > 1 or None in kinds or any(cell != cell for cell in cells):
            raise UserError(
                "Give labels that are all numbers or all strings, with none missing: for each text "
                "one label, a list of them, or a row of 0 and 1."
            )
        widths = set(map(len, rows)) if are_lists else {0}
        if len(widths) == 1 and min(widths) > 1 and all(cell in (0, 1) for cell in cells):
            flags = np.asarray(y) if getattr(y, "ndim", 1) == 2 else np.array(rows)
            self._form, self._flag_type = "flags", flags.dtype
            self.classes_ = np.arange(flags.shape[1])
            return flags.astype(bool)
        if are_lists and not (widths == {1} and getattr(y, "ndim", 1) == 2):
            targets = (binarizer := MultiLabelBinarizer()).fit_transform(rows).astype(bool)
            self._form, self.classes_ = "lists", binarizer.classes_
            return targets
        labels = np.asarray(y).ravel()
        if labels.dtype.kind == "f" and type_of_target(labels) == "continuous":
            raise UserError("The labels are scores rather than classes. Round or bin them first.")
        self._form, self.classes_ = "label", np.unique(labels)
        return labels[:, None] == self.classes_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the model's files, so that it works in another process or machine."""
        state = dict(super().__getstate__())
        if model := state.pop("model_", None):
            files = filter(Path.is_file, model_files(model.folder))
            state["_files"] = {str(f.relative_to(model.folder)): f.read_bytes() for f in files}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        files = state.pop("_files", {})
        super().__setstate__(state)

        def unpack(folder: Path) -> Model:
            for name, content in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
            return Model(folder)

        if files:
            self.model_ = _in_temporary_folder(unpack)


def _in_temporary_folder(make: Callable[[Path], Model]) -> Model:
    """The folder lasts as long as the model, whose members load on first use."""
    with ExitStack() as stack:
        model = make(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="emoray-"))))
        weakref.finalize(model, stack.pop_all().close)
    return model


def _texts(X: Any) -> list[str]:
    """A table of one column is taken for that column, as a `ColumnTransformer` gives it."""
    if getattr(X, "ndim", 1) == 2:
        if X.shape[1] != 1 or hasattr(X, "toarray"):
            raise UserError(f"Give the texts themselves, as one column. This has {X.shape[1]:,}.")
        X = np.asarray(X, object)[:, 0]
    return list(map(str, checked_texts(X)))


def _plain(row: Any) -> Any:
    """In Python's own types, with a list for any collection."""
    if isinstance(row, list | tuple | set | frozenset | np.ndarray):
        return list(map(_plain, row))
    return row.item() if isinstance(row, np.generic) else row
