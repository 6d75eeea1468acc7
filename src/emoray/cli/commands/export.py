"""`emoray export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from emoray.cli.run_options import ModelPath
from emoray.errors import UserError


def export(
    path: ModelPath,
    out: Annotated[str, Option(metavar="FOLDER", help="The folder to write.")],
    member: Annotated[
        str | None, Option(metavar="NAME", help="An encoder's name. By default, the student.")
    ] = None,
    form: Annotated[
        Literal["transformers", "onnx"], Option("--format", help="What will run it.")
    ] = "transformers",
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace an earlier export in FOLDER.")
    ] = False,
) -> None:
    """Save the student, or one encoder, for plain `transformers` or ONNX Runtime."""
    from emoray.model.export import export_member
    from emoray.model.model import load

    if "://" in out:
        raise UserError("An export goes to a folder on this machine. Give --out a path.")
    model = load(path)
    name = export_member(model, Path(out), member, overwrite, as_onnx=form == "onnx")
    if form == "onnx":
        print(f"Wrote {name} to {out}: model.onnx, with tokenizer.json and labels.json.")
        return
    every_label = ", top_k=None" if model.task.independent_labels else ""
    print(f"Wrote {name} to {out}. Load it with:")
    print(f"  transformers.pipeline('text-classification', {out!r}, truncation=True{every_label})")
