"""One encoder of a model, as a folder that runs with no help from emoray."""

import secrets
import shutil
from pathlib import Path

from emoray.errors import UserError
from emoray.member_kinds import member_kind
from emoray.model import onnx_folder
from emoray.model.manifest import MEMBERS_FOLDER, model_files
from emoray.model.model import Model
from emoray.networks.base_model import MOMENTS_FILE
from emoray.storage.job_paths import refuse_job_local


def export_member(model: Model, out: Path, name: str | None, overwrite: bool, as_onnx: bool) -> str:
    """Write the member, by default the student, and give its name."""
    refuse_job_local(out, "--out")
    name = _chosen(model, name)
    # A member is stored in this very form, with its label names and its activation.
    member = model.folder / MEMBERS_FOLDER / name
    files = [file for file in model_files(model.folder) if file.parent == member]
    files = [file for file in files if file.name != MOMENTS_FILE]
    out = out.expanduser().resolve()
    if out.is_relative_to(model.folder.resolve()):
        raise UserError(f"{out} is part of the model. Choose an --out outside {model.folder}.")
    if out.exists():
        _check_replaceable(
            out, onnx_folder.FILES if as_onnx else {file.name for file in files}, overwrite
        )
    staging = (out if out.exists() else out.parent) / f".{secrets.token_hex(4)}.partial"
    try:
        staging.mkdir(parents=True)
        if as_onnx:
            onnx_folder.write_onnx(model, name, staging)
        for file in () if as_onnx else files:
            shutil.copyfile(file, staging / file.name)
        if out.exists():
            for file in list(staging.iterdir()):
                file.replace(out / file.name)
        else:
            staging.rename(out)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return name


def _chosen(model: Model, name: str | None) -> str:
    kinds = {member.name: member.kind for member in model.manifest.members}
    encoders = [each for each, kind in kinds.items() if member_kind(kind).is_transformers_folder]
    name = name or model.student_name
    if name is not None and name in encoders:
        return name
    if not encoders:
        raise UserError("Only an encoder can be exported, and this model has none.")
    if name is None:
        cause = "This model has no student."
    elif name in kinds:
        cause = f"Only an encoder can be exported, and {name} is a {kinds[name]} member."
    else:
        cause = f"This model has no member {name!r}."
    raise UserError(f"{cause} Choose with --member: {', '.join(encoders)}.")


def _check_replaceable(out: Path, written: set[str], overwrite: bool) -> None:
    if not out.is_dir():
        raise UserError(f"{out} is a file. Give --out a folder.")
    # Hidden files stay, so that the folder can be a Git checkout.
    held = {entry.name for entry in out.iterdir() if not entry.name.startswith(".")}
    if others := held - written - {"README.md"}:
        raise UserError(
            f"{out} holds {min(others)!r}, which is not part of this export. "
            "Choose a new or empty folder."
        )
    if held & written and not overwrite:
        raise UserError(f"{out} already holds a model. Add --overwrite, or choose another --out.")
