"""The members that a plan chooses from, most useful first. All allow commercial use."""

from dataclasses import dataclass
from typing import Any

from emoray.networks.base_model import BaseModel


@dataclass(frozen=True)
class Backbone:
    """Its sizes are here so that planning needs no download."""

    name: str
    model: str
    width: int
    layers: int
    vocabulary: int
    learning_rate: float
    window: int = 256
    """The tokens that it reads at once if texts are long."""

    @property
    def sizes(self) -> BaseModel:
        config = {"dim": self.width, "n_layers": self.layers, "vocab_size": self.vocabulary}
        return BaseModel(self.model, "", False, config)

    def fine_tuned(self, epochs: int) -> dict[str, Any]:
        own = {"learning_rate": self.learning_rate, "epochs": epochs}
        return {"name": self.name, "model": self.model, **own}

    def frozen(self) -> dict[str, Any]:
        return {"name": f"{self.name}-probe", "model": f"probe:{self.model}"}


_SENTENCES = "sentence-transformers/"
MINILM = Backbone("minilm", f"{_SENTENCES}all-MiniLM-L6-v2", 384, 6, 30_522, 3e-4)
E5_SMALL = Backbone("e5-small", "intfloat/e5-small-v2", 384, 12, 30_522, 2e-4)
MPNET = Backbone("mpnet", f"{_SENTENCES}all-mpnet-base-v2", 768, 12, 30_527, 1e-4)
E5_BASE = Backbone("e5-base", "intfloat/e5-base-v2", 768, 12, 30_522, 8e-5)
DISTILROBERTA = Backbone("distilroberta", "distilbert/distilroberta-base", 768, 6, 50_265, 1e-4)
ROBERTA = Backbone("roberta", "FacebookAI/roberta-base", 768, 12, 50_265, 4e-5)
MULTILINGUAL_MINILM = Backbone(
    "minilm", f"{_SENTENCES}paraphrase-multilingual-MiniLM-L12-v2", 384, 12, 250_037, 2e-4, 128
)
MULTILINGUAL_MPNET = Backbone(
    "mpnet", f"{_SENTENCES}paraphrase-multilingual-mpnet-base-v2", 768, 12, 250_002, 8e-5, 128
)
MBERT = Backbone("mbert", "google-bert/bert-base-multilingual-cased", 768, 12, 119_547, 5e-5)
XLM_ROBERTA = Backbone("xlm-r", "FacebookAI/xlm-roberta-base", 768, 12, 250_002, 3e-5)


@dataclass(frozen=True)
class Candidates:
    frozen: list[Backbone]
    """One of these is the probe: the first that there is time for."""
    fine_tuned: list[Backbone]


def candidates_for(is_english: bool, few_rows: bool) -> Candidates:
    """A model that was trained only to fill in words needs many rows to be of use."""
    if is_english and few_rows:
        return Candidates([MPNET, MINILM], [E5_SMALL, MINILM, MPNET, E5_BASE])
    if is_english:
        return Candidates([MINILM], [DISTILROBERTA, MINILM, E5_SMALL, ROBERTA, MPNET])
    sentence_encoders = [MULTILINGUAL_MINILM, MULTILINGUAL_MPNET]
    others = [] if few_rows else [MBERT, XLM_ROBERTA]
    return Candidates(sentence_encoders[::-1], [*sentence_encoders, *others])
