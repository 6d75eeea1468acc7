"""The errors that emoray raises on purpose."""


class UserError(ValueError):
    """A mistake that the user can fix. The message names the cause and the fix."""


class TrainingError(RuntimeError):
    """A member could not be trained. Members that finished are kept."""
