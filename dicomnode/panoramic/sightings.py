"""Possible teeth, each as both networks see it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from dicomnode import fdi
from dicomnode.geometry import Array
from dicomnode.inference.interface import Network
from dicomnode.panoramic.arch import Candidate
from dicomnode.panoramic.designs import KINDS
from dicomnode.panoramic.numbering import NUMBERS, Evidence
from dicomnode.panoramic.pose import typical_length
from dicomnode.panoramic.tooth import ToothReading, combined, overlap, read_teeth

_SAME_TOOTH_OVERLAP = 0.62
_SLOTS = [fdi.slot(number) for number in NUMBERS]
_TYPES = [number % 10 - 1 + 8 * (not fdi.is_upper(number)) for number in fdi.PERMANENT]
_IS_PRIMARY = np.array([fdi.is_primary(number) for number in NUMBERS])
_PRIMARY = KINDS.index("primary")
_IMPLANT = KINDS.index("implant")
_STUNTED = [KINDS.index("root"), KINDS.index("unerupted")]
_TYPE_WEIGHT = 0.5


@dataclass(frozen=True)
class Sighting:
    candidate: Candidate
    reading: ToothReading

    @cached_property
    def kinds(self) -> Array:
        return np.asarray((self.candidate.kinds + self.reading.kinds) / 2)

    @cached_property
    def primary(self) -> float:
        return float(self.kinds[_PRIMARY])

    @cached_property
    def present(self) -> float:
        peak, present = np.clip([self.candidate.peak, self.reading.present], 0.01, 0.99)
        return float(expit(2.0 * (logit(peak) - logit(0.36)) + 0.4 * logit(present)))

    def evidence(self) -> Evidence:
        regular = 1 - self.kinds[_PRIMARY] - self.kinds[_IMPLANT]
        slots = (self.candidate.slots + 1e-4) * (self.reading.types[_TYPES] + 0.02) ** (_TYPE_WEIGHT * regular)
        numbers = slots[_SLOTS] * np.where(_IS_PRIMARY, self.primary, 1 - self.primary)
        stunted, implant = float(self.kinds[_STUNTED].sum()), float(self.kinds[_IMPLANT])
        return Evidence(self.reading.pose, self.present, numbers / numbers.sum(), stunted, implant)


def sight_teeth(film: Array, candidates: list[Candidate], network: Network) -> list[Sighting]:
    """Each candidate is read where the arch network put it, and again, mirrored, where its outline lies."""
    if not candidates:
        return []
    typical = typical_length(c.pose for c in candidates if c.peak >= candidates[0].peak / 2)
    readings = read_teeth(film, [candidate.pose for candidate in candidates], typical, network)
    first = _distinct([Sighting(c, r) for c, r in zip(candidates, readings, strict=True) if r])
    again = read_teeth(film, [sighting.reading.pose for sighting in first], typical, network, mirrored=True)
    return _distinct(
        [replace(s, reading=combined(s.reading, r)) if r else s for s, r in zip(first, again, strict=True)]
    )


def _distinct(sightings: list[Sighting]) -> list[Sighting]:
    kept: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda sighting: -sighting.present):
        if sighting.present > 0.03 and all(overlap(sighting.reading, k.reading) < _SAME_TOOTH_OVERLAP for k in kept):
            kept.append(sighting)
    return kept
