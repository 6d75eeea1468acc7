"""What a caller wants to know about each text, besides its labels."""

from dataclasses import dataclass
from numbers import Integral, Real

from emoray.errors import UserError


@dataclass(frozen=True)
class Question:
    explain: bool = False
    full: bool = False
    accuracy: float | None = None
    """Answers are marked for review, so that the others are right this often."""
    top_k: int | None = None

    def __post_init__(self) -> None:
        accuracy, top_k = self.accuracy, self.top_k
        if accuracy is not None and not (isinstance(accuracy, Real) and 0 < accuracy < 1):
            percent = isinstance(accuracy, Real) and 1 < accuracy < 100
            example = f"{accuracy / 100:g} for {accuracy:g}%" if percent else "0.95"
            raise UserError(
                f"The accuracy cannot be {accuracy!r}. Give a share above 0 and under 1, "
                f"such as {example}."
            )
        if top_k is not None and not (isinstance(top_k, Integral) and top_k > 0):
            raise UserError(f"top-k cannot be {top_k!r}. Give a whole number, 1 or more.")
