"""Troubles that are no image's fault, and so are waited out."""

from dicomnode.errors import DicomnodeError


class PeerError(DicomnodeError):
    """A peer cannot be reached, or will not serve the node."""


class UnavailableError(DicomnodeError):
    """Nothing can be analysed for now."""


class NotStoredError(DicomnodeError):
    """A peer did not take one object, though it may take others."""

    def __init__(self, reason: str, lasting: bool) -> None:
        super().__init__(reason)
        self.lasting = lasting
        """Time alone will not mend it."""
