"""From whatever the user gives (file, folder, URI, hub id, object) to tables by split."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any

from pyarrow.fs import FileType

from emoray.data.folders import Folder
from emoray.data.formats.arrow import read_hub_dataset
from emoray.data.formats.files import open_table
from emoray.data.formats.grids import read_frame
from emoray.data.formats.table import Table
from emoray.data.formats.tools.exports import as_export
from emoray.data.names import split_named
from emoray.data.options import ReadOptions
from emoray.data.wording import quoted
from emoray.errors import UserError
from emoray.hub import HUB_ID, is_mistyped_path, why_unreachable
from emoray.storage.location import Location, locate_input

_HUB_PREFIX = "hf://datasets/"
_HUB_ID = re.compile(rf"{HUB_ID}(:(?P<config>[\w.-]+))?")
_EXTENSION = re.compile(r"\.[A-Za-z]{2,7}$")


@dataclass(frozen=True)
class Source:
    name: str
    splits: dict[str, Callable[[], list[Table]]]
    """Opens a split's tables. A lone table is the training split."""
    names_file: Location | None = None

    def tables(self, *preferred: str) -> list[Table]:
        """Open the first of these splits that there is. For scoring, the only one will do."""
        for split in preferred:
            if split in self.splits:
                return self.splits[split]()
        if len(self.splits) > 1 or "train" in preferred:
            raise UserError(f"{self.name} has no {preferred[0]} split. Give one of its files.")
        return next(iter(self.splits.values()))()


def fetched(source: Any) -> Any:
    """The same source, in a form that opens again without a second download or read of a pipe."""
    if not isinstance(source, str | PathLike):
        return source
    if hub := _hub_id(str(source)):
        return _from_hub_object(hub["id"], _download(hub["id"], hub["config"]))
    return locate_input(str(source))


def several(source: Any) -> list[Any]:
    """One source or a list of them, as a list."""
    if not isinstance(source, list | tuple):
        return [source]
    if not source or not all(_names_data(each) for each in source):
        raise UserError(
            "Cannot read data from a list of rows or texts. Give a path, a hub id, a pandas "
            "DataFrame, a Dataset or DatasetDict of `datasets`, or a list of those."
        )
    return list(source)


def _names_data(source: Any) -> bool:
    return not isinstance(source, list | tuple | dict) or _is_instance(
        source, "datasets", "DatasetDict"
    )


def open_source(source: Any, options: ReadOptions, *, labelled: bool = True) -> Source:
    source = fetched(source)
    if isinstance(source, Source):
        return source
    if isinstance(source, Location):
        return _from_storage(source, options, labelled)
    if _is_instance(source, "pandas", "DataFrame"):
        table = as_export(read_frame("the DataFrame", source), options, labelled=labelled)
        return Source(table.name, {"train": lambda: [table]})
    if _is_instance(source, "datasets", "Dataset", "DatasetDict"):
        return _from_hub_object("the data set", source)
    raise UserError(
        f"Cannot read data from a {type(source).__name__}. "
        "Give a path, a hub id, a pandas DataFrame, or a Dataset or DatasetDict of `datasets`."
    )


def _is_instance(value: Any, module: str, *classes: str) -> bool:
    """Check a type without importing its library: a user who has such a value already has."""
    library = sys.modules.get(module)
    return isinstance(value, tuple(getattr(library, name, ()) for name in classes))


def _from_storage(location: Location, options: ReadOptions, labelled: bool) -> Source:
    if location.kind != FileType.Directory:
        table = partial(open_table, location, options, labelled=labelled)
        return Source(location.name, {"train": lambda: [table()]})
    folder = Folder(location)
    tables = partial(folder.tables, options=options, labelled=labelled)
    splits: dict[str, Any] = {split: partial(tables, split) for split in folder.splits}
    return Source(location.name, splits, folder.names_file)


def _hub_id(text: str) -> re.Match[str] | None:
    """Match `owner/name`, unless it is more likely a mistyped path."""
    found = _HUB_ID.fullmatch(text.removeprefix(_HUB_PREFIX))
    if not found or text.startswith(_HUB_PREFIX):
        return found
    return None if _EXTENSION.search(text) or is_mistyped_path(found) else found


def _download(hub_id: str, config: str | None) -> Any:
    unreachable = why_unreachable(hub_id, "README.md", "dataset")
    import datasets

    was_offline = datasets.config.HF_HUB_OFFLINE
    # It has no argument for going straight to the cache.
    datasets.config.HF_HUB_OFFLINE = was_offline or bool(unreachable)
    try:
        return datasets.load_dataset(hub_id, config)
    except Exception as error:  # The hub's client raises a dozen unrelated types.
        if unreachable and isinstance(error, ConnectionError):
            raise UserError(
                f"No such file or folder: {hub_id}. As a hub data set it is not in the cache, "
                f"and {unreachable}"
            ) from error
        reason = str(error).strip() or type(error).__name__
        raise UserError(
            f"No such file or folder: {hub_id}. Nor did it load from the Hugging Face hub "
            f"(write a config as {hub_id}:CONFIG): {reason}"
            + (f"\nOnly the cache was tried, as {unreachable}" if unreachable else "")
        ) from error
    finally:
        datasets.config.HF_HUB_OFFLINE = was_offline


def _from_hub_object(name: str, loaded: Any) -> Source:
    parts = loaded if isinstance(loaded, dict) else {"train": loaded}
    chosen: dict[str, str] = {}
    # The shortest name wins: `test` before `test_extra`.
    for part in sorted(parts, key=len):
        if split := split_named(part) or ("train" if len(parts) == 1 else None):
            chosen.setdefault(split, part)
    if not chosen:
        raise UserError(f"{name} has no train, validation or test split, only {quoted(parts)}.")

    def tables(part: str) -> list[Table]:
        return [read_hub_dataset(f"{name} ({part})" if len(parts) > 1 else name, parts[part])]

    return Source(name, {split: partial(tables, part) for split, part in chosen.items()})
