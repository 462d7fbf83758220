"""Superimposition on trial: where nothing has moved, where a known amount has, and where the mouths differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from dicomnode import fdi
from dicomnode.errors import RefusedError
from dicomnode.findings import OcclusalComparison, OcclusalFindings
from dicomnode.geometry import Array
from dicomnode.occlusal.superimposition import superimpose
from dicomnode.training.occlusal.copies import retaken, with_teeth_moved
from dicomnode.training.occlusal.photographs import Photograph
from dicomnode.training.occlusal.scores import Figures

_MOST_PAIRS = 600

Analyse = Callable[[Array], OcclusalFindings | None]


@dataclass(frozen=True)
class Shot:
    """A photograph or a copy of it, with its findings unless it was refused."""

    photograph: Photograph
    pixels: Array
    findings: OcclusalFindings | None


def compare(before: Shot, after: Shot) -> OcclusalComparison | None:
    if before.findings is None or after.findings is None:
        return None
    try:
        return superimpose(before.pixels, before.findings, after.pixels, after.findings)
    except RefusedError:
        return None


def false_movement(pairs: list[tuple[Shot, Shot]]) -> Figures:
    compared = [(before, found) for before, after in pairs if (found := compare(before, after))]
    teeth = [(before, tooth) for before, found in compared for tooth in found.teeth]
    shifts = [100 * np.hypot(*tooth.end - tooth.start) / before.pixels.shape[1] for before, tooth in teeth]
    return {
        "Pairs": len(pairs),
        "Registered": len(compared),
        "Teeth": len(teeth),
        "Called moved": sum(tooth.moved for _, tooth in teeth),
        **_spread("Shift, % of image width", shifts),
        **_spread("Shift, % of reference width", [tooth.shift_percent for _, tooth in teeth]),
        **_spread("Turn, degrees", [abs(tooth.rotation_degrees) for _, tooth in teeth]),
        **_spread("Noise floor, % of reference width", [found.noise_floor_percent for _, found in compared]),
    }


def known_movement(shots: list[Shot], analyse: Analyse, random: np.random.Generator, widen: bool) -> Figures:
    """One tooth shifted by 2 to 5% of the image's width and turned up to 15 degrees, or all drawn 2% apart."""
    misses, turn_misses, tried, called, bystanders = [], [], 0, 0, 0
    for shot in shots:
        outlines, width = shot.photograph.teeth, shot.pixels.shape[1]
        if widen:
            degrees = 0.0
            shifts = {n: np.array([-0.02 if fdi.is_right(n) else 0.02, 0]) * width for n in outlines}
        else:
            degrees, angle = random.uniform(-15, 15), random.uniform(0, 2 * np.pi)
            shift = width * random.uniform(0.02, 0.05) * np.array([np.cos(angle), np.sin(angle)])
            shifts = {int(random.choice(list(outlines))): shift}
        moved = with_teeth_moved(shot.pixels, [outlines[n] for n in shifts], list(shifts.values()), degrees)
        copy, _ = retaken(moved, random)
        comparison = compare(shot, Shot(shot.photograph, copy, analyse(copy)))
        tried += len(shifts)
        for tooth in comparison.teeth if comparison else ():
            if tooth.fdi in shifts:
                misses.append(100 * np.hypot(*tooth.end - tooth.start - shifts[tooth.fdi]) / width)
                turn_misses.append(abs(tooth.rotation_degrees - degrees))
                called += tooth.moved
            else:
                bystanders += tooth.moved
    return {
        "Teeth moved": tried,
        "Reported": len(misses),
        "Within 1% of image width": sum(bool(miss < 1) for miss in misses),
        "Called moved": called,
        "Others called moved": bystanders,
        **_spread("Error, % of image width", misses),
        **_spread("Error, degrees", turn_misses),
    }


def pairs_of(shots: list[Shot], same_mouth: bool, random: np.random.Generator) -> list[tuple[Shot, Shot]]:
    """All such pairs, or a sample where they are very many."""
    pairs = [
        (one, other)
        for one, other in combinations(shots, 2)
        if (one.photograph.image.group == other.photograph.image.group) == same_mouth
    ]
    return [pairs[index] for index in random.permutation(len(pairs))[:_MOST_PAIRS]]


def refusals(pairs: list[tuple[Shot, Shot]]) -> Figures:
    """Among pairs whose photographs were both analysed."""
    pairs = [(before, after) for before, after in pairs if before.findings and after.findings]
    accepted = [" and ".join(shot.photograph.image.name for shot in pair) for pair in pairs if compare(*pair)]
    return {
        "Pairs": len(pairs),
        "Refused, %": 100 * (1 - len(accepted) / len(pairs)) if pairs else "no pairs",
        "Accepted": "; ".join(accepted) or "none",
    }


def _spread(name: str, values: Sequence[float]) -> Figures:
    levels = {"median": 50, "95th percentile": 95, "largest": 100}
    return {f"{name}, {level}": float(np.percentile(values, at)) for level, at in levels.items() if values}
