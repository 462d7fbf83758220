"""A DICOM file or a plain picture to upright pixels and their geometry."""

from dicomnode.imaging.loading import load_picture

__all__ = ["load_picture"]
