"""Numbers for crowns, from their looks and their order along the arch.

Costs are minus the logarithm of a chance. A beam search finds the cheapest numbering that uses no number twice.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from dicomnode import fdi
from dicomnode.geometry import Array
from dicomnode.occlusal import designs
from dicomnode.occlusal.crowns import Crown

_NUMBERS = [designs.number_of(index, left) for left in (False, True) for index in range(len(designs.TYPES))]
_BEAM = 40
_RETAINED = 3.5
"""A primary tooth that is still there beside its successor."""
_TRANSPOSED = 5.0
_UNNUMBERED = 2.5
# A tooth of each place that is absent although its neighbours touch. Premolars are pulled to make room,
# canines come late or stay in the bone, and lateral incisors often never form.
_CLOSED_SPACE = {1: 6.0, 2: 3.0, 3: 2.2, 4: 2.2, 5: 2.4, 6: 4.0, 7: 4.0, 8: 4.0}
_OPEN_SPACE = 0.6


@dataclass(frozen=True)
class Numbered:
    crown: Crown
    number: int | None
    confidence: float


@dataclass(frozen=True)
class _Path:
    cost: float
    numbers: tuple[int | None, ...]
    last: int | None
    """The index of the last crown that was given a number."""


def number_crowns(crowns: list[Crown]) -> list[Numbered]:
    """The crowns of an upright arch, from the patient's right to the left."""
    if not crowns:
        return []
    crowns = _along_arch(crowns)
    paths = [_Path(0.0, (), None)]
    for index, crown in enumerate(crowns):
        looks = -np.log(np.outer([1 - crown.left, crown.left], crown.types).ravel() * crown.presence + 1e-5)
        options = [(_NUMBERS[option], float(looks[option])) for option in np.argsort(looks)[:8]]
        spaces = [_space_between(earlier, crown) for earlier in crowns[:index]]
        left_out = _UNNUMBERED * crown.presence - np.log(1 - crown.presence)
        grown = [_Path(path.cost + left_out, (*path.numbers, None), path.last) for path in paths]
        for path in paths:
            for number, cost in options:
                if number not in path.numbers:
                    step = 0 if path.last is None else _step(path.numbers[path.last] or 0, number, spaces[path.last])
                    grown.append(_Path(path.cost + cost + step, (*path.numbers, number), index))
        paths = sorted(grown, key=lambda path: path.cost)[:_BEAM]
    chances = softmax([-path.cost for path in paths])
    return [
        Numbered(crown, number, crown.presence * float(chances @ [path.numbers[index] == number for path in paths]))
        for index, (crown, number) in enumerate(zip(crowns, paths[0].numbers, strict=True))
    ]


def _along_arch(crowns: list[Crown]) -> list[Crown]:
    centres: Array = np.array([crown.centre for crown in crowns])
    low, high = centres.min(0), centres.max(0)
    x, y = (centres - ((low[0] + high[0]) / 2, 0.3 * low[1] + 0.7 * high[1])).T
    return [crowns[index] for index in np.argsort(np.arctan2(x, -y))]


def _space_between(one: Crown, other: Crown) -> float:
    """The room between two crowns, in crown widths."""
    width = one.radius + other.radius
    return max(float(np.hypot(*(one.centre - other.centre)) / width) - 1, 0.0)


def _step(previous: int, number: int, space: float) -> float:
    """The cost of these numbers on successive crowns."""
    start, end = fdi.slot(previous), fdi.slot(number)
    if end <= start:
        return _RETAINED if end == start else _TRANSPOSED * (start - end)
    absent = sorted(_CLOSED_SPACE[skipped % 10] for skipped in fdi.UPPER[start + 1 : end])
    room = np.clip((space - 0.1) / 0.5 - np.arange(len(absent)), 0, 1) if absent else ()
    cost = sum(fits * _OPEN_SPACE + (1 - fits) * closed for fits, closed in zip(room, absent[::-1], strict=True))
    return float(cost + 3 * max(space - 0.45 - 1.3 * len(absent), 0))
