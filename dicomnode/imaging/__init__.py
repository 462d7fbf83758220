"""A DICOM file or a plain picture to upright pixels and their geometry."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dicomnode.imaging.loading import load_picture

__all__ = ["load_picture"]


def __getattr__(name: str) -> object:
    """The receiver needs the triage alone, and so loads no decoder."""
    if name not in __all__:
        raise AttributeError(name)
    from dicomnode.imaging.loading import load_picture

    return load_picture
