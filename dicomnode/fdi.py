"""FDI tooth numbers: the first digit is the quadrant, the second the place from the midline."""

UPPER = (*range(18, 10, -1), *range(21, 29))
LOWER = (*range(48, 40, -1), *range(31, 39))
PERMANENT = UPPER + LOWER
"""Each jaw from the patient's right to the left, as on a chart."""
PRIMARY = tuple(number + 40 for number in PERMANENT if number % 10 <= 5)


def is_primary(fdi: int) -> bool:
    return fdi > 50


def successor(fdi: int) -> int:
    """The permanent tooth that takes this place."""
    return fdi - 40 if is_primary(fdi) else fdi


def is_upper(fdi: int) -> bool:
    return successor(fdi) < 30


def is_right(fdi: int) -> bool:
    return successor(fdi) // 10 in (1, 4)


def mirrored(fdi: int) -> int:
    """The same tooth on the other side."""
    return fdi + 10 if fdi // 10 % 2 else fdi - 10


def slot(fdi: int) -> int:
    """The index of this place in PERMANENT."""
    return PERMANENT.index(successor(fdi))
