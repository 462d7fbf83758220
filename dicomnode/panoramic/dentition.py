"""Settling what the networks saw into one numbered dentition, or finding that it is none."""

from dataclasses import dataclass

import numpy as np

from dicomnode import fdi
from dicomnode.errors import RefusedError
from dicomnode.findings import ToothKind
from dicomnode.panoramic.designs import KINDS
from dicomnode.panoramic.fitting import repair
from dicomnode.panoramic.measuring import NumberedTooth
from dicomnode.panoramic.numbering import NUMBERS, Evidence, Numbered, number_together
from dicomnode.panoramic.shape_model import Frame, ShapeModel
from dicomnode.panoramic.sightings import Sighting

_LEAST_CONFIDENCE = 0.4
_LEAST_FIT = 0.45
# The last few teeth of a mouth tip and drift freely, so their fit proves nothing.
_FEWEST_TO_JUDGE = 6
# In a child, a tooth that may well be primary goes without a number rather than with a permanent one.
_MAYBE_PRIMARY = 0.25
_FIRST_TO_ERUPT = (1, 2, 6)


@dataclass(frozen=True)
class Dentition:
    teeth: list[NumberedTooth]
    fit: float | None = None
    mixed: bool = False
    undecided: frozenset[int] = frozenset()
    """The numbers that a tooth left unnumbered might have."""
    notes: tuple[str, ...] = ()


def settle(sightings: list[Sighting], model: ShapeModel) -> Dentition:
    evidence = [sighting.evidence() for sighting in sightings]
    sure = [seen for seen in evidence if seen.present > 0.5]
    if not sure:
        return Dentition([])
    frame = Frame.around([seen.pose for seen in sure if seen.whole > 0.5] or [seen.pose for seen in sure])
    numbered = number_together(evidence, model, frame)
    fit, count = _shape_fit(numbered, evidence)
    if fit < _LEAST_FIT and count >= _FEWEST_TO_JUDGE:
        raise RefusedError(f"What looks like teeth does not form a dentition (shape model fit {fit:.2f}).")
    mixed = _is_mixed([(s, found.number) for s, found in zip(sightings, numbered, strict=True) if found.number])
    teeth, unnumbered = [], []
    for sighting, seen, found in zip(sightings, evidence, numbered, strict=True):
        doubtful = mixed and found.number in fdi.PERMANENT and sighting.primary > _MAYBE_PRIMARY
        if found.number and found.confidence >= _LEAST_CONFIDENCE and not doubtful:
            growing = mixed and found.number % 10 not in _FIRST_TO_ERUPT
            teeth.append(NumberedTooth(found.number, _kind(sighting), found.confidence, sighting.reading, growing))
        elif seen.present > 0.7:
            unnumbered.append(seen)
    undecided = frozenset(NUMBERS[index] for seen in unnumbered for index in np.flatnonzero(seen.numbers > 0.1))
    teeth.sort(key=lambda tooth: tooth.number)
    return Dentition(repair(teeth, model, frame), round(fit, 2), mixed, undecided, _notes(unnumbered))


def _is_mixed(numbered: list[tuple[Sighting, int]]) -> bool:
    """An adult may keep a primary tooth or two, but not with several teeth still to come."""
    primary = sum(fdi.is_primary(number) for _, number in numbered)
    to_come = sum(_kind(sighting) == "unerupted" and number % 10 < 8 for sighting, number in numbered)
    return primary >= 4 or (primary > 0 and to_come >= 2)


def _kind(sighting: Sighting) -> ToothKind:
    chance = dict(zip(KINDS, sighting.kinds, strict=True))
    erupted: ToothKind = "crowned" if chance["crowned"] > chance["tooth"] + chance["primary"] else "tooth"
    chances: dict[ToothKind, float] = {
        erupted: chance["tooth"] + chance["crowned"] + chance["primary"],
        "implant": chance["implant"],
        "root": chance["root"],
        "unerupted": chance["unerupted"],
    }
    return max(chances, key=lambda kind: chances[kind])


def _notes(unnumbered: list[Evidence]) -> tuple[str, ...]:
    near = sorted({NUMBERS[seen.numbers.argmax()] for seen in unnumbered})
    return (
        (f"Left out, with no sure number: what may be a tooth or an implant near {', '.join(map(str, near))}.",)
        if near
        else ()
    )


def _shape_fit(numbered: list[Numbered], evidence: list[Evidence]) -> tuple[float, float]:
    """The share of what looks like whole teeth that takes a number at an expected pose, and how many those are."""
    weights = np.array([tooth.present * (tooth.whole + 0.01) for tooth in evidence])
    fits = [(tooth.number is not None) / (1 + (tooth.misfit / 15) ** 2) for tooth in numbered]
    return float(weights @ fits / weights.sum()), float(weights.sum())
