"""Asking the Hugging Face hub whether it answers, and keeping its libraries from calling home."""

import difflib
import os
import re
import sys
import threading
import time
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

HUB_ID = r"(?P<id>(?P<owner>\w[\w.-]*)/\w[\w.-]*)"
_USUAL_FOLDERS = (
    *("data", "dataset", "datasets", "examples", "input", "inputs", "tmp"),
    *("model", "models", "out", "output", "outputs", "run", "runs"),
)
_SECONDS_TO_ANSWER = 4
_SECONDS_TO_REMEMBER = 60
"""A command looks up several models, and should wait for a silent hub only once."""

# Each of these modules reads its variable once, when it is imported, into a constant of that name.
_SWITCHES = (
    ("huggingface_hub.constants", "HF_HUB_DISABLE_TELEMETRY", True),
    ("datasets.config", "HF_UPDATE_DOWNLOAD_COUNTS", False),
)
_last_failure: dict[str, tuple[float, str]] = {}
"""By the hub's address: when, and why."""


def is_mistyped_path(found: re.Match[str]) -> bool:
    """Whether a `HUB_ID` more likely names something on this disk."""
    if found["owner"].lower() in _USUAL_FOLDERS:
        return True
    folders = [path.name for path in Path.cwd().iterdir() if path.is_dir()]
    return bool(difflib.get_close_matches(found["owner"], folders, cutoff=0.8))


def keep_hub_quiet() -> None:
    """Call it before using one of them, whether or not it has been imported."""
    for module, name, value in _SWITCHES:
        os.environ[name] = str(int(value))
        if module in sys.modules:
            setattr(sys.modules[module], name, value)
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    # Otherwise a model with only .bin weights is sent to a conversion service.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    # Otherwise `transformers` downloads code for some layers from the hub, and runs it.
    os.environ["USE_HUB_KERNELS"] = "0"


def quiet_transformers() -> Any:
    """Import `transformers`, which takes seconds, with its chatter off."""
    keep_hub_quiet()
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def why_unreachable(repo: str, file: str, repo_type: str = "model") -> str | None:
    """Why only the cache can be used, and the fix, or None if the hub answers about this file.

    Ask first: the libraries retry for most of a minute, and some of their requests never time out.
    """
    keep_hub_quiet()
    from huggingface_hub import constants

    if constants.is_offline_mode():
        return "HF_HUB_OFFLINE forbids downloads. Unset it for one run."
    when, why = _last_failure.get(constants.ENDPOINT, (0, ""))
    if why and time.monotonic() - when < _SECONDS_TO_REMEMBER:
        return why
    error = _head(repo, file, None, repo_type)
    if error is None or _is_the_hubs_answer(error):
        return None
    if _status(error) == 403:
        # A mirror may refuse one repository and give others, so this is not remembered.
        return "access is refused (HTTP 403). Check the id, HF_TOKEN, HTTPS_PROXY and HF_ENDPOINT."
    cause = f"HTTP {status}" if (status := _status(error)) else type(error).__name__
    why = (
        f"the Hugging Face hub cannot be reached ({cause}). "
        "Check the connection, HTTPS_PROXY and HF_ENDPOINT."
    )
    _last_failure[constants.ENDPOINT] = time.monotonic(), why
    return why


def hub_lacks(model: str, file: str, revision: str) -> bool:
    """Whether the hub says that there is no such file. Nothing is downloaded."""
    return _status(_head(model, file, revision, "model")) == 404


def _head(repo: str, file: str, revision: str | None, repo_type: str) -> Exception | None:
    """Make one request, and give its error. A thread makes it, as no timeout covers DNS."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    outcome = SimpleQueue[Exception | None]()

    def ask() -> None:
        try:
            url = hf_hub_url(repo, file, repo_type=repo_type, revision=revision)
            get_hf_file_metadata(url, timeout=_SECONDS_TO_ANSWER)
            outcome.put(None)
        except Exception as error:  # A mistyped proxy alone can raise several types.
            outcome.put(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        return outcome.get(timeout=_SECONDS_TO_ANSWER)
    except Empty:
        return TimeoutError()


def _is_the_hubs_answer(error: Exception) -> bool:
    """A refusal of this repository, or a rate limit, which the libraries wait out."""
    from huggingface_hub import errors

    about_repo = isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError)
    return about_repo or _status(error) in (401, 404, 429)


def _status(error: Exception | None) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)
