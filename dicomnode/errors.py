"""Errors whose message is written for the user and holds no patient data."""


class DicomnodeError(Exception):
    """Base of every error that the command line prints without a traceback."""


class RefusedError(DicomnodeError):
    """An input that gets a reason in words instead of results. Trying again will not help."""


class CardLostError(DicomnodeError):
    """A GPU has failed, or the process that runs it has. Only a new process can use it again."""
