"""The two networks for photographs, and what each of their outputs means."""

from dicomnode.inference.interface import Design

VIEWS = ("upper-occlusal", "lower-occlusal", "frontal", "buccal", "other")
TYPES = (1, 2, 3, 4, 5, 6, 7, 8, 41, 42, 43, 44, 45)
"""An upper tooth without its side: add 10 for the patient's right, 20 for the left."""

TEETH = 0
RUGAE = 1

# The view network sees the whole photograph at any rotation. Its scalars are the VIEWS.
VIEW = Design(size=(128, 128), in_channels=3, maps=4, scalars=len(VIEWS), widths=(128, 96, 64, 48))
VIEW_FORWARD = slice(2, 4)
"""The unit vector from the throat to the incisors."""

# The arch network sees the arch upright, stretched to fill its input. Its scalar confirms the view.
ARCH = Design(size=(256, 256), in_channels=3, maps=19, scalars=1, widths=(128, 96, 64, 48))
ARCH_OFFSET = slice(2, 4)
"""From a cell to the centre of its tooth, in input pixels divided by OFFSET_UNIT."""
ARCH_CENTRES = 4
ARCH_LEFT = 5
"""The tooth is on the patient's left."""
ARCH_TYPE = slice(6, 19)
OFFSET_UNIT = 10.0
VOTE_SPREAD = 8.0
"""A cell is shared among the teeth by a Gaussian of this width, in input pixels, around where it points."""


def number_of(tooth_type: int, left: bool) -> int:
    return TYPES[tooth_type] + (20 if left else 10)


def type_of(number: int) -> int:
    return TYPES.index(number % 10 + (40 if number > 50 else 0))
