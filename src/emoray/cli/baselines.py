"""`emoray baselines`."""


def baselines() -> None:
    raise NotImplementedError
