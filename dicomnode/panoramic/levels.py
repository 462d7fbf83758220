"""The CEJ and the bone as lines along each jaw, and what follows from comparing neighbours on them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from dicomnode import fdi
from dicomnode.findings import LevelLine, Site, Tooth
from dicomnode.geometry import Array

# Teeth further apart at the neck than this share of a root's length have a gap between them.
_WIDEST_SEPTUM = 0.45


def with_levels(teeth: Sequence[Tooth], healthy: float) -> tuple[list[Tooth], list[LevelLine]]:
    """The teeth with their angular defects and axis percentages, and the lines."""
    finished, lines = {tooth.fdi: tooth for tooth in teeth}, []
    jaws: dict[Literal["upper", "lower"], tuple[int, ...]] = {"upper": fdi.UPPER, "lower": fdi.LOWER}
    for jaw, numbers in jaws.items():
        for run in _runs([finished[number] for number in numbers if number in finished]):
            sites = [site for tooth in run for _, site in _left_to_right(tooth)]
            cej, bone = np.array([site.cej for site in sites]), np.array([site.bone for site in sites])
            if len(sites) > 1:
                lines += [LevelLine("cej", jaw, cej), LevelLine("bone", jaw, bone)]
            for tooth in _with_defects(run, healthy):
                finished[tooth.fdi] = replace(tooth, axis_percent=_axis_percent(tooth))
    return list(finished.values()), lines


def _left_to_right(tooth: Tooth) -> list[tuple[str, Site]]:
    sites = list(tooth.sites.items())
    return sites[::-1] if fdi.is_right(tooth.fdi) else sites


def _runs(jaw: list[Tooth]) -> Iterator[list[Tooth]]:
    """Measured teeth that stand side by side."""
    run: list[Tooth] = []
    for tooth in (tooth for tooth in jaw if tooth.sites and tooth.apex is not None):
        neck = _left_to_right(tooth)[0][1].cej
        widest = _WIDEST_SEPTUM * np.linalg.norm(tooth.apex - neck)
        if run and np.linalg.norm(neck - _left_to_right(run[-1])[-1][1].cej) > widest:
            yield run
            run = []
        run.append(tooth)
    if run:
        yield run


def _with_defects(run: list[Tooth], healthy: float) -> list[Tooth]:
    """A defect is angular where the bone lies 2 mm further from the CEJ than across the same septum."""
    run = list(run)
    for index in range(len(run) - 1):
        facing = [(index, *_left_to_right(run[index])[-1]), (index + 1, *_left_to_right(run[index + 1])[0])]
        depths = [float(np.linalg.norm(site.bone - site.cej)) for _, _, site in facing]
        deeper, side, site = facing[int(np.argmax(depths))]
        if abs(depths[0] - depths[1]) >= healthy and max(depths) >= 2 * healthy:
            run[deeper] = replace(run[deeper], **{side: replace(site, angular_defect=True)})  # type: ignore[arg-type]
    return run


def _axis_percent(tooth: Tooth) -> float | None:
    if tooth.mesial is None or tooth.distal is None or tooth.axis is None:
        return None
    cej = _crossing(tooth.axis, tooth.mesial.cej, tooth.distal.cej)
    bone = _crossing(tooth.axis, tooth.mesial.bone, tooth.distal.bone)
    return round(float(np.clip(100 * (bone - cej) / (1 - cej), 0, 100)), 1) if cej < 1 else None


def _crossing(axis: Array, start: Array, end: Array) -> float:
    """Where a line crosses the axis: 0 at the crown's end, 1 at the root's."""
    return float(np.linalg.lstsq(np.column_stack([axis[1] - axis[0], start - end]), start - axis[0])[0][0])
