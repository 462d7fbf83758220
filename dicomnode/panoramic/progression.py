"""Two panoramics of one mouth: each tooth's change in bone level."""

import numpy as np

from dicomnode import fdi
from dicomnode.errors import RefusedError
from dicomnode.findings import BoneChange, PanoramicComparison, PanoramicFindings, Tooth
from dicomnode.geometry import Array
from dicomnode.panoramic.pose import pose_of, usual_root_direction
from dicomnode.panoramic.shape_model import outline_from_crown

REPEATABILITY = 6.0
"""In points of crest percentage. docs/bone-levels.md gives the method."""
_FEWEST_TEETH = 5
_LARGEST_MISMATCH = 0.022
_GROUP = 4


def compare_panoramics(before: PanoramicFindings, after: PanoramicFindings, years: float | None) -> PanoramicComparison:
    if mismatch(before, after) > _LARGEST_MISMATCH:
        raise RefusedError("The teeth on the two radiographs differ in shape and position: they may be two mouths.")
    earlier = {tooth.fdi: tooth for tooth in before.teeth}
    pairs = [(earlier[tooth.fdi], tooth) for tooth in after.teeth if tooth.fdi in earlier]
    changes = tuple(change for pair in pairs if (change := _change(*pair, years)))
    lost = tuple(n for n in after.summary.missing_teeth if n in earlier and earlier[n].kind != "implant")
    return PanoramicComparison(before, after, changes, lost, years, REPEATABILITY)


def mismatch(before: PanoramicFindings, after: PanoramicFindings) -> float:
    """How far the outlines differ, in tooth lengths, once each group of neighbours is laid over its twin.

    The groups are matched one by one because the head's position distorts each part of a panoramic differently.
    """
    first, second = _whole_teeth(before), _whole_teeth(after)
    jaws = [[n for n in jaw if n in first and n in second] for jaw in (fdi.UPPER, fdi.LOWER)]
    groups = [jaw[start : start + _GROUP] for jaw in jaws for start in range(len(jaw) - _GROUP + 1)]
    if not groups or sum(map(len, jaws)) < _FEWEST_TEETH:
        raise RefusedError("The two radiographs share too few teeth to tell that they show one mouth.")
    distances = []
    for group in groups:
        target, source = (np.vstack([teeth[number][0] for number in group]) for teeth in (first, second))
        source = np.column_stack([source, np.ones(len(source))])
        apart = np.linalg.norm(source @ np.linalg.lstsq(source, target)[0] - target, axis=1)
        distances.append(apart.mean() / np.mean([first[number][1] for number in group]))
    return float(np.median(distances))


def _whole_teeth(findings: PanoramicFindings) -> dict[int, tuple[Array, float]]:
    """Each tooth's outline, point for point comparable, and its length."""
    whole = [tooth for tooth in findings.teeth if tooth.kind in ("tooth", "crowned", "implant")]
    poses = [pose_of(tooth.outline, usual_root_direction(tooth.fdi)) for tooth in whole]
    return {t.fdi: (outline_from_crown(t.outline, pose), pose.length) for t, pose in zip(whole, poses, strict=True)}


def _change(before: Tooth, after: Tooth, years: float | None) -> BoneChange | None:
    # An implant is not the tooth that it replaced, and a new crown's margin is not the old CEJ.
    sides = [side for side in before.sites if side in after.sites and before.kind == after.kind]
    if not sides:
        return None
    side = max(sides, key=lambda side: abs(after.sites[side].crest_percent - before.sites[side].crest_percent))
    old, new = before.sites[side], after.sites[side]
    step = new.crest_percent - old.crest_percent
    floor = max(REPEATABILITY, 1.5 * (old.uncertainty + new.uncertainty))
    per_year = round(step / years, 1) if years else None
    return BoneChange(after.fdi, side, old.crest_percent, new.crest_percent, per_year, abs(step) > floor)
