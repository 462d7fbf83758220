"""The form and place of each tooth."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dicomnode import fdi
from dicomnode.findings import mapped
from dicomnode.geometry import Array, rotation, scaling, translation
from dicomnode.phantom.canvas import smooth


class _Build(NamedTuple):
    x: float
    y: float
    tilt: float
    """Degrees, with the root toward distal."""
    neck: float
    width: float
    crown: float
    root: float


_UPPER = (
    _Build(4.9, 0.0, 1, 7.2, 9.7, 11.5, 19.5),
    _Build(13.5, -0.2, -2, 5.7, 7.7, 10.0, 18.5),
    _Build(21.4, -0.6, 3, 6.8, 8.7, 11.0, 22.5),
    _Build(29.3, -0.2, 2, 6.3, 8.5, 9.5, 18.5),
    _Build(37.3, -0.6, 0, 6.3, 8.5, 9.0, 18.5),
    _Build(48.0, -1.8, -2, 10.6, 13.4, 8.8, 17.0),
    _Build(60.6, -3.6, -8, 10.0, 12.6, 8.6, 16.5),
    _Build(71.6, -6.2, -11, 9.0, 11.2, 8.2, 15.0),
)
_LOWER = (
    _Build(3.1, 23.5, 0, 4.3, 6.1, 9.0, 17.5),
    _Build(9.4, 23.8, -1, 4.8, 6.6, 9.4, 18.5),
    _Build(16.7, 24.4, 3, 6.4, 8.1, 11.2, 21.5),
    _Build(25.0, 23.4, 5, 6.2, 8.7, 9.6, 20.5),
    _Build(33.9, 22.6, 9, 6.5, 9.1, 9.0, 21.0),
    _Build(46.0, 21.0, 13, 11.8, 14.4, 8.8, 20.0),
    _Build(60.3, 18.2, 19, 11.6, 14.0, 8.6, 18.5),
    _Build(73.8, 14.2, 25, 11.0, 13.2, 8.4, 16.0),
)
# Biting edges from mesial to distal, as shares of the crown's half width and of its height.
_INCISAL = ((-0.98, 0.99), (-0.5, 1.0), (0.5, 1.0), (0.92, 0.97))
_CUSP = ((-0.75, 0.85), (-0.1, 1.05), (0.1, 1.03), (0.75, 0.82))
_MOLAR = ((-0.85, 0.92), (-0.5, 1.08), (-0.03, 0.84), (0.42, 1.05), (0.85, 0.9))
_DOWN = np.linspace(0, 1, 60) ** 0.7
"""From the neck to the apex, closer together where the tip is round."""
_FURCATION = 0.27


@dataclass(frozen=True)
class ToothForm:
    outline: Array
    crown: Array
    dentine: Array
    """The crown less its enamel."""
    roots: tuple[Array, ...]
    pulp: tuple[Array, ...]
    cej: Array
    """Mesial, then distal."""
    bone: Array
    apex: Array
    bulk: float
    """How much it absorbs, since a molar is thicker than an incisor."""


def lay_out_tooth(number: int, smile: float, crest_percent: Array, random: np.random.Generator) -> ToothForm:
    """`smile` lifts the ends of the arch. `crest_percent` holds the mesial and the distal level."""
    upper, place = fdi.is_upper(number), number % 10
    build = (_UPPER if upper else _LOWER)[place - 1]
    build = build._replace(root=build.root * random.uniform(0.95, 1.05), tilt=build.tilt + random.normal(0, 1))
    form = _upright_form(build, place, upper, random.uniform(0, 0.05) + 0.012 * place, crest_percent)
    y = build.y - smile * (build.x / 70) ** 2 + random.normal(0, 0.15)
    placed = translation(build.x, y) @ scaling(1, -1 if upper else 1) @ rotation(-np.radians(build.tilt))
    return mapped(form, scaling(-1 if fdi.is_right(number) else 1, 1) @ placed)


def _upright_form(build: _Build, place: int, upper: bool, bend: float, crest_percent: Array) -> ToothForm:
    """With its neck at the origin, its root toward +y and distal toward +x."""

    def along(x: Array, length: float = 1) -> Array:
        return np.column_stack([x + bend * build.root * _DOWN**2.5, _DOWN * build.root * length])

    def between(left: Array, right: Array) -> Array:
        return np.vstack([left, right[::-1]])

    molar, neck = place > 5, build.neck / 2
    taper = (1 - 0.2 * _DOWN - 0.38 * _DOWN**2) * np.sqrt(1 - _DOWN**12)
    middle = neck * (0.5 + 0.08 * np.sin(np.pi * _DOWN) - (0.12 if place == 6 else 0.26) * _DOWN**2) * molar
    half = neck * taper * (0.5 if molar else 1)
    sides = along(-middle - half), along(middle + half)
    if molar:
        gap = (middle - half).clip(0) * np.sqrt(((_DOWN - _FURCATION) / 0.15).clip(0, 1))
        forked = _DOWN >= _FURCATION
        notch = np.vstack([along(-gap)[forked][::-1], along(gap)[forked]])
        canals = [between(along(side * middle - 0.1 * half), along(side * middle + 0.1 * half)) for side in (-1, 1)]
    else:
        notch, canals = np.empty((0, 2)), [between(along(-0.17 * half), along(0.17 * half))]
    roots = [np.vstack([sides[0], notch, sides[1][::-1]])]
    if molar and upper:
        roots.append(between(along(-0.5 * neck * taper), along(0.5 * neck * taper)))
        notch = np.empty((0, 2))

    crown = _crown(build, _MOLAR if molar else _CUSP if place > 2 else _INCISAL)
    pulp = crown * ((0.5, 0.24) if molar else (0.15, 0.45))
    floor = smooth([pulp[-1], (pulp[-1, 0], 2.2), (0, 1.4), (pulp[0, 0], 2.2), pulp[0]])
    apex = (sides[0][-1] + sides[1][-1]) / 2
    return ToothForm(
        outline=np.vstack([crown[::-1], sides[0], notch, sides[1][::-1]]),
        crown=crown,
        dentine=_without_enamel(crown, build),
        roots=tuple(roots),
        pulp=(np.vstack([pulp, floor]), *canals),
        cej=np.array([side[0] for side in sides]),
        bone=np.array([_at_percent(side, apex, percent) for side, percent in zip(sides, crest_percent, strict=True)]),
        apex=apex,
        bulk=1.0 if molar else 0.85 if place > 2 else 0.75,
    )


def _crown(build: _Build, edge: tuple[tuple[float, float], ...]) -> Array:
    neck = build.neck / build.width
    mesial = [(-neck, 0), (-neck - 0.16, 0.12), (-1.04, 0.58)]
    return smooth([*mesial, *edge, *((-x, y) for x, y in reversed(mesial))]) * (build.width / 2, -build.crown)


def _without_enamel(crown: Array, build: _Build) -> Array:
    """Enamel thins to nothing at the neck."""
    height = -crown[:, 1:] / build.crown
    return np.asarray(crown * (1 - (height.clip(0, 0.5) / 0.5) ** 0.3 * (2.5 / build.width, 2.0 / build.crown)))


def _at_percent(side: Array, apex: Array, percent: float) -> Array:
    """The point on a root's side whose crest percentage is `percent`."""
    root = apex - side[0]
    percents = np.maximum.accumulate(100 * (side - side[0]) @ root / (root @ root))
    return np.array([np.interp(percent, percents, values) for values in side.T])
