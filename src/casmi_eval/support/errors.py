"""The one error that users see without a traceback."""


class InputError(ValueError):
    """Bad input. The message names the file, the place and the fix."""
