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


@dataclass(frozen=True)
class Dentition:
    teeth: list[NumberedTooth]
    fit: float | None = None
    mixed: bool = False
    undecided: frozenset[int] = frozenset()
    """The numbers that a tooth left unnumbered might have."""
    notes: tuple[str, ...] = ()


def settle(sightings: list[Sighting], model: ShapeModel) -> Dentition:
    sure = [sighting.reading.pose for sighting in sightings if sighting.present > 0.5]
    if not sure:
        return Dentition([])
    evidence = [sighting.evidence() for sighting in sightings]
    frame = Frame.around(sure)
    numbered = number_together(evidence, model, frame)
    fit, count = _shape_fit(numbered, evidence)
    if fit < _LEAST_FIT and count >= _FEWEST_TO_JUDGE:
        raise RefusedError(f"What looks like teeth does not form a dentition (shape model fit {fit:.2f}).")
    mixed = sum(sighting.primary > 0.5 and sighting.present > 0.5 for sighting in sightings) >= 3
    teeth, unnumbered = [], []
    for sighting, seen, found in zip(sightings, evidence, numbered, strict=True):
        doubtful = mixed and found.number in fdi.PERMANENT and sighting.primary > _MAYBE_PRIMARY
        if found.number and found.confidence >= _LEAST_CONFIDENCE and not doubtful:
            teeth.append(NumberedTooth(found.number, _kind(sighting), found.confidence, sighting.reading))
        elif seen.present > 0.7:
            unnumbered.append(seen)
    undecided = frozenset(NUMBERS[index] for seen in unnumbered for index in np.flatnonzero(seen.numbers > 0.1))
    teeth.sort(key=lambda tooth: tooth.number)
    return Dentition(repair(teeth, model, frame), round(fit, 2), mixed, undecided, _notes(unnumbered))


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
    return (f"Left out, with no sure number: what may be a tooth near {', '.join(map(str, near))}.",) if near else ()


def _shape_fit(numbered: list[Numbered], evidence: list[Evidence]) -> tuple[float, float]:
    """The share of what looks like whole teeth that takes a number at an expected pose, and how many those are."""
    weights = np.array([tooth.present * (1.01 - tooth.irregular) for tooth in evidence])
    fits = [(tooth.number is not None) / (1 + (tooth.misfit / 15) ** 2) for tooth in numbered]
    return float(weights @ fits / weights.sum()), float(weights.sum())
