"""Outlines and bone levels against their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pycocotools import mask as coco_masks

from dicomnode.findings import Tooth
from dicomnode.geometry import Array, run_lengths, transform
from dicomnode.panoramic.staging import crest_percent, paper_stage
from dicomnode.training.agreement import Figures, icc
from dicomnode.training.panoramic.labels import landmark_points


@dataclass(frozen=True)
class OutlineScore:
    ious: dict[int, float]
    """For each labelled tooth, against the outline that was given its number; 0 where there is none."""
    outlined: int


def score_outlines(masks: dict[int, dict[str, Any]], outlines: dict[int, Array]) -> OutlineScore:
    ious = dict.fromkeys(masks, 0.0)
    for number in masks.keys() & outlines.keys():
        rows, columns = masks[number]["size"]
        ious[number] = float(
            coco_masks.iou([run_lengths(outlines[number], (columns, rows))], [masks[number]], [0])[0, 0]
        )
    return OutlineScore(ious, len(outlines))


def outline_figures(scores: Sequence[OutlineScore]) -> Figures:
    ious = np.array([iou for score in scores for iou in score.ious.values()])
    return {
        "images": len(scores),
        "Dice": float((2 * ious / (1 + ious)).mean()),
        "numbering F1": float(2 * (ious >= 0.5).sum() / (len(ious) + sum(score.outlined for score in scores))),
    }


def crest_pairs(landmarks: list[dict[str, Any]], teeth: Sequence[Tooth], to_true_aspect: Array) -> Array:
    """(reference, product) for each clearly labelled natural tooth; the product's is NaN where not measured."""
    measured = {tooth.fdi: tooth.crest_percent for tooth in teeth}
    pairs = []
    for entry in landmarks:
        points = transform(to_true_aspect, landmark_points(entry))
        sides = [side for side in (points[[0, 2, 4]], points[[1, 3, 4]]) if np.isfinite(side).all()]
        if sides and entry["kind"] in ("tooth", "crowned") and entry["confidence"] >= 2:
            pairs.append((max(crest_percent(*side) for side in sides), measured.get(entry["fdi"])))
    return np.array(pairs, float).reshape(-1, 2)


def crest_figures(pairs: Array) -> Figures:
    """Stages follow the paper's rule. A stage III tooth that was not measured counts as not found."""
    measured = pairs[np.isfinite(pairs[:, 1])]
    figures: Figures = {"teeth": len(pairs), "measured": len(measured) / len(pairs)}
    if not len(measured):
        return figures
    stages = np.vectorize(paper_stage)(measured)
    severe = sum(paper_stage(percent) == 3 for percent in pairs[:, 0])
    return figures | {
        "crest error": float(np.abs(np.diff(measured)).mean()),
        "crest bias": float(np.diff(measured).mean()),
        "crest ICC(2,1)": icc(measured),
        "stage difference": float(np.abs(np.diff(stages)).mean()),
        "stage III teeth": severe,
        "stage III found": float((stages == 3).all(1).sum() / severe) if severe else np.nan,
    }
