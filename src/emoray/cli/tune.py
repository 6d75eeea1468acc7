"""`emoray tune`."""


def tune() -> None:
    raise NotImplementedError
