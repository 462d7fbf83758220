"""A decoded image: what passes from imaging to analysis and reports."""

from dataclasses import dataclass
from datetime import date

from pydicom import Dataset

from dicomnode.geometry import Array


@dataclass(frozen=True)
class Picture:
    pixels: Array
    """A radiograph: (H, W) of 8 or 16 bits, bone bright, head up, the patient's right on the left,
    blank borders cut off. A photograph: (H, W, 3) RGB bytes, at any rotation, but mirrored if need be
    so that the patient's right is on the left once the incisors point up."""
    to_stored: Array
    """The 3x3 matrix from points in `pixels` to points in the source's stored pixels."""
    source: Dataset
    """The source's header without pixel data, mended so that highdicom accepts it.
    A plain picture gets a made-up Secondary Capture header."""
    side_known: bool = False
    """Patient Orientation, and not a default, gave left and right."""
    spacing_mm: float | None = None
    age_years: float | None = None
    taken: date | None = None
