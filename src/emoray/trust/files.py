"""What a model folder keeps for judging its answers. It holds numbers alone, and no text."""

from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from emoray.ensemble.ensemble import DAMAGE
from emoray.errors import UserError
from emoray.trust.confidence import Confidence
from emoray.trust.familiarity import Familiarity

_CONFIDENCE_FILE = "confidence.safetensors"
_FAMILIARITY = "familiarity-"


@dataclass(frozen=True)
class Trust:
    """For one way of answering: the cascade, or the full ensemble."""

    confidence: Confidence
    judge: str | None = None
    """The member whose features tell unfamiliar texts. Every text goes to it anyway."""
    familiarity: Familiarity | None = None

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        arrays = {name: own for name, own in vars(self.confidence).items() if name[0] != "_"}
        save_file(arrays, folder / _CONFIDENCE_FILE)
        if self.familiarity:
            save_file(vars(self.familiarity), folder / f"{_FAMILIARITY}{self.judge}.safetensors")

    @classmethod
    def load(cls, folder: Path, files: list[str]) -> Trust:
        """`files` are those of the folder that the manifest lists."""
        try:
            confidence = Confidence(**load_file(folder / _CONFIDENCE_FILE))
            for file in (folder / name for name in files if name.startswith(_FAMILIARITY)):
                judge = file.stem.removeprefix(_FAMILIARITY)
                return cls(confidence, judge, Familiarity(**load_file(file)))
        except (*DAMAGE, SafetensorError) as error:
            raise UserError(
                f"A file in {folder} is damaged ({type(error).__name__}). "
                "Copy the model folder again."
            ) from error
        return cls(confidence)
