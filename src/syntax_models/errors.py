"""The one exception for a user's mistake."""


class InputError(ValueError):
    """Bad input. The message names the file, the line and the cause, where there are such.

    The command line prints the message alone and exits with status 2.
    """
