"""`emoray serve`."""


def serve() -> None:
    raise NotImplementedError
