"""Numbers for crowns, from their looks, their order along the arch and the order in which teeth erupt.

Costs are minus the logarithm of a chance. A beam search finds the cheapest numbering that uses no number twice.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from dicomnode import fdi
from dicomnode.geometry import Array
from dicomnode.occlusal import designs
from dicomnode.occlusal.crowns import Crown

_NUMBERS = [designs.number_of(index, left) for left in (False, True) for index in range(len(designs.TYPES))]
_BEAM, _OPTIONS, _HOPELESS = 30, 6, 9.0
_ODD_PAIR = 1.0
"""A primary tooth on one side, and the permanent one on the other."""
_RETAINED = 3.5
"""A primary tooth that is still there beside its successor."""
_TRANSPOSED = 5.0
_UNNUMBERED = 2.5
# A tooth of each place that is absent although its neighbours touch. Premolars are pulled to make room,
# canines come late or stay in the bone, and lateral incisors often never form.
_CLOSED_SPACE = {1: 6.0, 2: 3.0, 3: 2.2, 4: 2.2, 5: 2.4, 6: 4.0, 7: 4.0, 8: 4.0}
_OPEN_SPACE = 0.6
# All teeth of a mouth have one age. By type: the earliest age for a permanent tooth, the latest for a primary.
_ERUPTS = {1: 6.5, 2: 7.5, 3: 10.0, 4: 9.0, 5: 9.5, 6: 5.5, 7: 11.0, 8: 16.0}
_SHED = {1: 7.5, 2: 8.5, 3: 12.5, 4: 11.0, 5: 12.0}
_AGES = np.arange(4, 18, 0.5)
_OUT_OF_SEASON = 2.5
"""The most that a tooth costs for not suiting the age, at 1 a year."""


@dataclass(frozen=True)
class Numbered:
    crown: Crown
    number: int | None
    confidence: float


class _Path(NamedTuple):
    cost: float
    numbers: tuple[int | None, ...]
    by_age: Array
    """What the numbers cost at each of _AGES. The least of these is part of `cost`."""


def number_crowns(crowns: list[Crown]) -> list[Numbered]:
    """The crowns of an upright arch, from the patient's right to the left."""
    if not crowns:
        return []
    crowns = _along_arch(crowns)
    paths = [_Path(0.0, (), np.zeros_like(_AGES))]
    for index, crown in enumerate(crowns):
        looks = -np.log(np.outer([1 - crown.left, crown.left], crown.types).ravel() * crown.presence + 1e-5)
        options = {_NUMBERS[option]: float(looks[option]) for option in np.argsort(looks)[:_OPTIONS]}
        spaces = [_space_between(earlier, crown) for earlier in crowns[:index]]
        left_out = _UNNUMBERED * crown.presence - math.log(1 - crown.presence)
        grown = [longer for path in paths for longer in _continued(path, options, spaces, left_out)]
        paths = sorted(grown, key=lambda path: path.cost)[:_BEAM]
        paths = [path for path in paths if path.cost < paths[0].cost + _HOPELESS]
    chances = softmax([-path.cost for path in paths])
    return [
        Numbered(crown, number, crown.presence * float(chances @ [path.numbers[index] == number for path in paths]))
        for index, (crown, number) in enumerate(zip(crowns, paths[0].numbers, strict=True))
    ]


def _continued(path: _Path, options: dict[int, float], spaces: list[float], left_out: float) -> Iterator[_Path]:
    """The path with one more crown, which lies `spaces` from those before it."""
    yield _Path(path.cost + left_out, (*path.numbers, None), path.by_age)
    earlier = [(number, space) for number, space in zip(path.numbers, spaces, strict=True) if number]
    so_far = path.cost - path.by_age.min()
    for number, looks in options.items():
        if number not in path.numbers:
            by_age = path.by_age + _cost_by_age(number)
            order = _step(*earlier[-1], number) if earlier else 0
            odd = _ODD_PAIR * (fdi.mirrored(number + (-40 if fdi.is_primary(number) else 40)) in path.numbers)
            yield _Path(so_far + by_age.min() + looks + order + odd, (*path.numbers, number), by_age)


@cache
def _cost_by_age(number: int) -> Array:
    years = _AGES - _SHED[number % 10] if fdi.is_primary(number) else _ERUPTS[number % 10] - _AGES
    return np.clip(years, 0, _OUT_OF_SEASON)


def _along_arch(crowns: list[Crown]) -> list[Crown]:
    centres: Array = np.array([crown.centre for crown in crowns])
    low, high = centres.min(0), centres.max(0)
    x, y = (centres - ((low[0] + high[0]) / 2, 0.3 * low[1] + 0.7 * high[1])).T
    return [crowns[index] for index in np.argsort(np.arctan2(x, -y))]


def _space_between(one: Crown, other: Crown) -> float:
    """The room between two crowns, in crown widths."""
    width = one.radius + other.radius
    return max(float(np.hypot(*(one.centre - other.centre)) / width) - 1, 0.0)


@lru_cache(256)
def _step(previous: int, space: float, number: int) -> float:
    """The cost of these numbers on successive crowns."""
    start, end = fdi.slot(previous), fdi.slot(number)
    if end <= start:
        return _RETAINED if end == start else _TRANSPOSED * (start - end)
    absent = sorted(_CLOSED_SPACE[skipped % 10] for skipped in fdi.UPPER[start + 1 : end])
    room = np.clip((space - 0.1) / 0.5 - np.arange(len(absent)), 0, 1) if absent else ()
    cost = sum(fits * _OPEN_SPACE + (1 - fits) * closed for fits, closed in zip(room, absent[::-1], strict=True))
    return float(cost + 3 * max(space - 0.45 - 1.3 * len(absent), 0))
