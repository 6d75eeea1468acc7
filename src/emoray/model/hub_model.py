"""A model folder on the Hugging Face hub. Only the manifest and the files that it lists come."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from emoray.errors import UserError
from emoray.hub import HUB_ID, is_mistyped_path, why_unreachable
from emoray.model.manifest import MANIFEST_FILE, listed_sizes
from emoray.networks.base_model import hub_file
from emoray.storage.layout import MODEL_FOLDER

_PREFIX = "hf://"
_NAME = re.compile(rf"{HUB_ID}(@(?P<revision>\S+))?")
_DOWNLOADS_AT_ONCE = 4


def hub_name(text: str) -> re.Match[str] | None:
    """Match `owner/name[@revision]`, unless it is more likely a path."""
    found = _NAME.fullmatch(text.removeprefix(_PREFIX))
    return found if found and (text.startswith(_PREFIX) or not is_mistyped_path(found)) else None


def download_model(repo: str, revision: str | None) -> Path:
    """Give its folder in the hub's cache. The repository may hold `model/`, or be it."""
    unreachable = why_unreachable(repo, MANIFEST_FILE)
    for inside in "", f"{MODEL_FOLDER}/":
        if manifest := hub_file(repo, inside + MANIFEST_FILE, revision, bool(unreachable)):
            break
    else:
        cause = (
            f"has no emoray model there{f' at {revision}' if revision else ''}. "
            "Check the id and the revision, and set HF_TOKEN if it is private."
        )
        cause = f"it is not in the cache, and {unreachable}" if unreachable else f"the hub {cause}"
        raise UserError(f"There is no folder {repo}. As a Hugging Face id, {cause}")
    # All of one commit, even if the branch moves meanwhile.
    commit = (manifest.parents[1] if inside else manifest.parent).name

    def download(name: str) -> None:
        if not (manifest.parent / name).is_file():
            hub_file(repo, inside + name, commit, bool(unreachable))

    with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as threads:
        list(threads.map(download, listed_sizes(manifest.read_bytes())))
    return manifest.parent
