"""How the training data was read. A model keeps this, so that later files are read alike."""

from pydantic import BaseModel, ConfigDict

from emoray.data.cells import key
from emoray.data.options import ReadOptions


class Conventions(BaseModel):
    model_config = ConfigDict(frozen=True)

    label_ids: dict[str, str] = {}
    """The label that each id stood for, if the data held ids."""
    blank_means_none: bool = False
    text_column: str | None = None
    """Columns are kept only if a header named them."""
    label_columns: tuple[str, ...] = ()

    def complete(self, options: ReadOptions, header: list[str]) -> ReadOptions:
        """Point at training's columns, where a file has them and the user chose no others."""
        present = set(map(key, header))
        chosen: dict[str, object] = {}
        if not options.text_column and self.text_column and key(self.text_column) in present:
            chosen["text_column"] = self.text_column
        if not options.label_columns and present.issuperset(map(key, self.label_columns)):
            chosen["label_columns"] = self.label_columns
        return options.model_copy(update=chosen)


NO_CONVENTIONS = Conventions()
