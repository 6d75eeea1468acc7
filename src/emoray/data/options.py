"""What a user can say about a data file when it does not speak for itself."""

from os import PathLike, fspath
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, field_validator


class ReadOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    text_column: str | None = None
    """A name, or a number counted from 1."""
    label_columns: tuple[str, ...] = ()
    """One column of labels, or several of flags."""
    label_names: str | None = None
    """A file that names the label ids, and may describe each label."""
    no_labels: bool = False
    """Says that the data is texts alone, where one of its columns could be labels."""
    task: Literal["single-label", "multi-label"] | None = None
    header: bool | None = None
    """Whether the first row names the columns."""
    encoding: str | None = None

    @field_validator("label_columns", mode="before")
    @classmethod
    def _accept_one(cls, given: Any) -> Any:
        return (given,) if isinstance(given, str | int) else given

    @field_validator("label_names", mode="before")
    @classmethod
    def _accept_path(cls, given: Any) -> Any:
        return fspath(given) if isinstance(given, PathLike) else given
