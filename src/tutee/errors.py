"""The errors that tutee raises on purpose."""


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the cause and the cure."""


class WorkersError(RuntimeError):
    """The cluster or executor is gone. What was finished is kept."""
