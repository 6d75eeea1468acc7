"""The two consoles: results on standard output, progress on standard error."""

from rich.console import Console

# Markup and emoji codes stay off, so that users' texts and labels print as they are.
stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)


def note(message: str) -> None:
    stderr.print(message, soft_wrap=True)
