"""`emoray export`."""


def export() -> None:
    raise NotImplementedError
