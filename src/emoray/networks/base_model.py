"""Finding a base model, in a folder or on the hub, and what it is like, before it downloads."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from emoray.digests import digest
from emoray.errors import UserError, first_line
from emoray.hub import hub_lacks, quiet_transformers, why_unreachable
from emoray.storage.cache import cache_folder

BASE_FILE = "base.json"
"""In a LoRA member's folder, it says which model the adapter belongs on."""

MOMENTS_FILE = "input_moments.npz"
"""In the folder of a member that can score in int8."""
MEAN_POOLED = "last_layer_pools_mean"
"""Set in the `config.json` of a member whose last layer only takes the mean of the tokens."""

_WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
NO_REMOTE_CODE = "emoray runs no remote code. Choose a model that `transformers` itself has."


@dataclass(frozen=True)
class BaseModel:
    source: str
    """A hub id, or an absolute path."""
    revision: str
    """The hub's commit, or a fingerprint of the folder's files."""
    is_local: bool
    config: dict[str, Any]

    @classmethod
    def of_adapter(cls, folder: Path) -> BaseModel:
        return cls(**json.loads((folder / BASE_FILE).read_bytes()))

    def record_in(self, folder: Path) -> None:
        (folder / BASE_FILE).write_text(json.dumps(asdict(self), indent=2))

    def file(self, name: str) -> Path | None:
        """One of its files, downloaded if need be."""
        if self.is_local:
            return path if (path := Path(self.source, name)).is_file() else None
        return hub_file(self.source, name, self.revision, bool(why_unreachable(self.source, name)))

    @property
    def text_config(self) -> dict[str, Any]:
        """A model that also reads images keeps its language model's sizes a level down."""
        return self.config | (self.config.get("text_config") or {})

    def size(self, *names: str, default: int) -> int:
        """The first of these that the config sets, as families name them differently."""
        return int(next(filter(None, map(self.text_config.get, names)), default))

    @property
    def width(self) -> int:
        return self.size("hidden_size", "dim", "d_model", "n_embd", default=768)

    @property
    def layers(self) -> int:
        stored = self.size("num_hidden_layers", "n_layers", "n_layer", "num_layers", default=12)
        return stored - bool(self.config.get(MEAN_POOLED))

    @property
    def vocabulary(self) -> int:
        return self.size("vocab_size", default=0)

    @property
    def identity(self) -> list[str]:
        """Equal for the same weights. A folder may move."""
        return [self.revision] if self.is_local else [self.source, self.revision]

    @property
    def shipped_copy(self) -> Path:
        """Where a node that lacks the folder keeps the copy that it was sent."""
        return cache_folder("bases", self.revision)

    @property
    def loading(self) -> dict[str, Any]:
        """The arguments that make `from_pretrained` open exactly this model."""
        shipped = self.is_local and self.shipped_copy.is_dir()
        return {
            "pretrained_model_name_or_path": str(self.shipped_copy) if shipped else self.source,
            "revision": None if self.is_local else self.revision,
        }


def count_parameters(base: BaseModel) -> int:
    """Within a few percent for the usual decoders."""
    config, width = base.text_config, base.width
    heads = config.get("num_attention_heads") or 1
    shared_heads = 1 if config.get("multi_query") else config.get("num_key_value_heads") or heads
    attention = 2 * width * (config.get("head_dim") or width // heads) * (heads + shared_heads)
    is_gated = config.get("hidden_act") == "silu" or "gemma" in config.get("model_type", "")
    experts = base.size("num_local_experts", "num_experts", "n_routed_experts", default=1)
    inner = base.size("moe_intermediate_size", "intermediate_size", default=4 * width)
    feed_forward = experts * (3 if is_gated else 2) * width * inner
    embeddings = base.vocabulary * width * (1 if config.get("tie_word_embeddings", True) else 2)
    return int(base.layers * (attention + feed_forward) + embeddings)


def find_base_model(model: str, revision: str | None = None) -> BaseModel:
    folder = Path(model).expanduser()
    if folder.is_dir():
        return _in_folder(folder.resolve())
    if model.startswith(("/", ".", "~")) or model.count("/") > 1:
        raise UserError(f"There is no model folder {model}. Give a folder or a Hugging Face id.")
    return _on_hub(model, revision)


def _in_folder(folder: Path) -> BaseModel:
    if not (folder / "config.json").is_file():
        raise UserError(f"{folder} holds no config.json, so it is not a `transformers` model.")
    if not any(folder.glob("*.safetensors")) and not any(folder.glob("*.bin")):
        raise UserError(f"{folder} holds no weights (.safetensors or .bin).")
    base = BaseModel(str(folder), fingerprint(folder), True, _read(folder / "config.json"))
    _refuse_own_code(base, base.file)
    return base


def base_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.is_file())


def fingerprint(folder: Path) -> str:
    parts: list[str | bytes] = []
    for file in base_files(folder):
        facts = file.stat()
        parts += file.name, _content_digest(file, facts.st_size, facts.st_ctime_ns)
    return digest(*parts)


@cache
def _content_digest(file: Path, *_version: int) -> bytes:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()


def _on_hub(model: str, revision: str | None) -> BaseModel:
    unreachable = why_unreachable(model, "config.json")
    config = hub_file(model, "config.json", revision, cached_only=bool(unreachable))
    if config is None and unreachable:
        raise UserError(f"Cannot get the model {model}: it is not in the cache, and {unreachable}")
    if config is None:
        raise UserError(
            f"Cannot get the model {model}: it is not a folder here, and the Hugging Face hub has "
            "no config.json for it. Check the id and its revision, set HF_TOKEN if it is private, "
            "or give a folder."
        )
    base = BaseModel(model, config.parent.name, False, _read(config))
    _refuse_own_code(base, lambda name: hub_file(model, name, base.revision, bool(unreachable)))
    names = [own] if (own := base.config.get("transformers_weights")) else _WEIGHT_FILES
    if any(_is_downloaded(config.parent / name) for name in names):
        return base
    if unreachable:
        raise UserError(
            f"Cannot get the model {model}: its weights are not in the cache, and {unreachable}"
        )
    if all(hub_lacks(model, name, base.revision) for name in names):
        raise UserError(f"{model} has no PyTorch weights ({names[0]}). Choose a model that has.")
    return base


def hub_file(model: str, name: str, revision: str | None, cached_only: bool) -> Path | None:
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(model, name, revision=revision, local_files_only=cached_only))
    except errors.GatedRepoError:
        raise UserError(
            f"{model} is gated. Accept its terms at huggingface.co/{model} and set HF_TOKEN."
        ) from None
    except errors.HfHubHTTPError, errors.HFValidationError, errors.EntryNotFoundError:
        return None
    except Exception as error:  # The connection's errors and the disk's share no narrower type.
        raise UserError(
            f"Cannot get the model {model}: its download failed ({first_line(error)}). Try again."
        ) from None


def _is_downloaded(weights: Path) -> bool:
    if weights.suffix != ".json" or not weights.is_file():
        return weights.is_file()
    shards = set(_read(weights).get("weight_map", {}).values())
    return all((weights.parent / shard).is_file() for shard in shards)


def _refuse_own_code(base: BaseModel, file: Callable[[str], Path | None]) -> None:
    """Many models still name code of their own that `transformers` has since taken in."""
    family = base.config.get("model_type")
    if base.config.get("auto_map") and family not in quiet_transformers().CONFIG_MAPPING:
        raise UserError(f"{base.source} needs code of its own, and {NO_REMOTE_CODE}")
    settings = _read(found) if (found := file("tokenizer_config.json")) else {}
    if (
        settings.get("auto_map")
        and not hasattr(quiet_transformers(), str(settings.get("tokenizer_class")))
        and not file("tokenizer.json")
    ):
        raise UserError(f"{base.source} needs a tokenizer of its own, and {NO_REMOTE_CODE}")


def _read(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise UserError(f"{file} is not a model's config: {error}") from None
