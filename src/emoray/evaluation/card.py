"""The model card. It ships with the model, so it quotes none of the user's texts."""

import re

import yaml

from emoray.evaluation.report import Report
from emoray.evaluation.templating import environment

# An underscore inside a word, and a "<" before a space, are plain text already.
_MARKDOWN = re.compile(r"[\\`*\[\]>|&~$]|<(?! )|(?<![^\W_])_|_(?![^\W_])")


def render_card(report: Report) -> str:
    students = [row.name for row in report.ranking if row.kind == "student"]
    members = [m for m in report.members if m.name in (*report.chosen.members, *students)]
    header = {
        "library_name": "emoray",
        "pipeline_tag": "text-classification",
        "tags": ["ensemble", report.task],
    }
    card = _TEMPLATES.get_template("card.md").render(
        report=report, members=members, students=students
    )
    return f"---\n{yaml.safe_dump(header)}---\n\n{card}"


def _as_plain_text(value: object) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(str(value).split()))


_TEMPLATES = environment(finalize=_as_plain_text)
