"""Patient Orientation (PS3.3 C.7.6.1.1.1): the anatomical directions along a row and down a column."""

from pydicom import Dataset

from dicomnode.imaging.view import Turn


def radiograph_turn(header: Dataset) -> tuple[Turn, bool]:
    """The turn to L\\F, and whether the tag gave left and right.

    Panoramic units also write A\\F or P\\F. With no side given, a picture is taken to be rotated but not mirrored.
    """
    sideways, vertical = _directions(header, "LR", "FH")
    if sideways and vertical:
        return Turn(sideways[0] == 1, sideways[1], vertical[1]), True
    if sideways:
        transpose, flip_x = sideways[0] == 1, sideways[1]
        return Turn(transpose, flip_x, transpose and not flip_x), True
    if vertical:
        transpose, flip_y = vertical[0] == 0, vertical[1]
        return Turn(transpose, transpose != flip_y, flip_y), False
    return Turn(), False


def photograph_turn(header: Dataset, mirrored: bool) -> tuple[Turn, bool]:
    """A flip, unless some rotation gives L\\P, and whether the tag decided it. That takes both axes of the palate."""
    sideways, lengthways = _directions(header, "LR", "PA")
    if sideways and lengthways:
        return Turn(flip_x=(sideways[0] == 1) ^ sideways[1] ^ lengthways[1]), True
    return Turn(flip_x=mirrored), False


def _directions(header: Dataset, *pairs: str) -> list[tuple[int, bool] | None]:
    """For each pair of opposite letters, the axis that runs that way (0 for x), and whether toward the second."""
    values = (
        header.PatientOrientation if "PatientOrientation" in header and header["PatientOrientation"].VM == 2 else []
    )
    texts = [text.strip().upper() for text in values]
    if not all(set(text) <= set("LRFHPA") for text in texts):
        texts = []
    # An oblique direction has further letters, in falling order of weight.
    leading = [next((letter for letter in text if letter in "".join(pairs)), "-") for text in texts]
    found = [[(axis, letter == pair[1]) for axis, letter in enumerate(leading) if letter in pair] for pair in pairs]
    return [axes[0] if len(axes) == 1 else None for axes in found]
