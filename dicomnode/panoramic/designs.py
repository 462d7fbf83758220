"""The two panoramic networks, and what each of their outputs means."""

from dicomnode.inference.interface import Design

KINDS = ("tooth", "crowned", "implant", "root", "unerupted", "primary")
LANDMARKS = ("cej_left", "cej_right", "bone_left", "bone_right", "apex")
"""Left and right as seen in a crop, so that no landmark depends on the tooth's number."""
MIRRORED_LANDMARKS = [1, 0, 3, 2, 4]

# The arch network sees all teeth at once. Its scalar says whether the picture is a panoramic.
ARCH = Design(size=(640, 256), in_channels=1, maps=45, scalars=1, widths=(128, 96, 64, 48))
ARCH_TEETH = 0
ARCH_CENTRES = 1
ARCH_POSE = slice(2, 7)
"""Offset to the centre (2), reach (2) and width, in input pixels divided by POSE_UNITS."""
ARCH_NUMBER = slice(7, 39)
ARCH_KIND = slice(39, 45)
POSE_UNITS = (6.0, 12.0, 10.0, 20.0, 16.0)

# The tooth network sees one tooth, crown up.
TOOTH = Design(size=(96, 160), in_channels=1, maps=6, scalars=25, widths=(128, 96, 64, 40, 24))
TOOTH_MASK = 0
TOOTH_LANDMARKS = slice(1, 6)
TOOTH_KIND = slice(0, 6)
TOOTH_TYPE = slice(6, 22)
"""Upper 1 to 8, then lower 1 to 8."""
TOOTH_ERROR = slice(22, 24)
"""The logarithm of the expected error in the crest percentage, left and right."""
TOOTH_PRESENT = 24
