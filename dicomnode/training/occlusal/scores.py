"""How well outlines on photographs agree with their labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pycocotools import mask as coco_masks

from dicomnode.findings import OcclusalFindings
from dicomnode.geometry import Array, run_lengths
from dicomnode.training.occlusal.photographs import Photograph

Figures = dict[str, float | int | str]


@dataclass(frozen=True)
class Overlap:
    teeth: dict[int, float]
    """The IoU of each outlined tooth with the tooth of its number, or 0."""
    misnumbered: int
    extra: int
    rugae: float | None


def overlap(photograph: Photograph, teeth: Mapping[int, Array], rugae: Array | None) -> Overlap:
    size = photograph.image.entry["width"], photograph.image.entry["height"]

    def ious(labelled: Sequence[Array], found: Sequence[Array]) -> Array:
        masks = [[run_lengths(outline, size) for outline in outlines] for outlines in (labelled, found)]
        return np.reshape(coco_masks.iou(*masks, [0] * len(found)), (len(labelled), len(found)))

    table = ious(list(photograph.teeth.values()), list(teeth.values()))
    same = np.equal.outer(list(photograph.teeth), list(teeth))
    return Overlap(
        dict(zip(photograph.teeth, (table * same).sum(1).tolist(), strict=True)),
        int(((table > 0.5) & ~same).sum()),
        int((table.max(0) < 0.1).sum()),
        None if photograph.rugae is None else float(ious([photograph.rugae], [] if rugae is None else [rugae]).sum()),
    )


def overlap_of(photograph: Photograph, findings: OcclusalFindings | None) -> Overlap:
    """A refused photograph scores 0 on everything."""
    if findings is None:
        return overlap(photograph, {}, None)
    return overlap(photograph, {tooth.fdi: tooth.outline for tooth in findings.teeth}, findings.rugae)


def outline_figures(overlaps: list[Overlap]) -> Figures:
    teeth = [iou for one in overlaps for iou in one.teeth.values()]
    rugae = [one.rugae for one in overlaps if one.rugae is not None]
    return {
        "Photographs": len(overlaps),
        "Teeth": len(teeth),
        "Mean IoU per tooth": float(np.mean(teeth)),
        "Median IoU": float(np.median(teeth)),
        "Misnumbered": sum(one.misnumbered for one in overlaps),
        "Not in the labels": sum(one.extra for one in overlaps),
        "Rugae IoU": float(np.mean(rugae)) if rugae else "none outlined",
    }
