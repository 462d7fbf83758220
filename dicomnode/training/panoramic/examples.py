"""Labels of every sort brought to one form: an outline, a pose and any landmarks for each tooth."""

from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco_masks

from dicomnode import fdi
from dicomnode.geometry import Array, rasterise, resample, scaling, trace, transform, warp
from dicomnode.panoramic.film import develop
from dicomnode.panoramic.pose import Pose, pose_of, typical_length, usual_root_direction
from dicomnode.training.panoramic.labels import LabelledRadiograph, landmark_points

_OUTLINE_POINTS = 120


@dataclass(frozen=True)
class ExampleTooth:
    number: int
    outline: Array
    sketched: bool = False
    """The outline was drawn from a few points, and only says where the tooth is."""
    kind: str | None = None
    points: Array = field(default_factory=lambda: np.full((5, 2), np.nan))
    """In the order of POINTS, NaN where unknown."""
    confidence: int = 0

    @property
    def pose(self) -> Pose:
        return pose_of(self.outline, usual_root_direction(self.number))


@dataclass(frozen=True)
class Example:
    """A developed film, with labels in its pixels."""

    name: str
    film: Array
    teeth: list[ExampleTooth]
    unknown: list[Array]
    """Points near which lies a tooth that has no outline."""
    numbers_reliable: bool
    outlined_by_tooth: bool

    @property
    def typical_length(self) -> float:
        return typical_length(tooth.pose for tooth in self.teeth) if self.teeth else len(self.film) / 5


def prepare(labelled: LabelledRadiograph) -> Example:
    picture = labelled.picture()
    film = develop(picture.pixels, labelled.true_aspect(picture))
    to_stored = picture.to_stored @ scaling(*np.divide(picture.pixels.shape, film.shape)[::-1])
    to_film = np.linalg.inv(to_stored)
    renumbered = {int(old): new for old, new in labelled.corrections.get("renumber", {}).items()}
    outlines = {
        number: resample(transform(to_film, outline), _OUTLINE_POINTS)
        for old, mask in labelled.masks.items()
        if (number := renumbered.get(old, old)) and (outline := trace(coco_masks.decode(mask), 0.5)) is not None
    }
    kinds = labelled.corrections.get("kinds")
    teeth = {
        number: ExampleTooth(number, outline, kind=None if kinds is None else kinds.get(str(number), "erupted"))
        for number, outline in outlines.items()
    }
    for entry in labelled.corrections.get("unoutlined", []):
        teeth.setdefault(entry["fdi"], _added_tooth(entry, to_film))
    unknown = []
    # Landmarks share the masks' wrong numbers, except where they already use the right one.
    already_right = {entry["fdi"] for entry in labelled.landmarks} - set(renumbered)
    for entry in labelled.landmarks:
        number, points = entry["fdi"], transform(to_film, landmark_points(entry))
        if entry["kind"] != "implant" and renumbered.get(number) not in already_right:
            number = renumbered.get(number, number)
        tooth = teeth.pop(number, None) or _sketched_tooth(number, entry["kind"], points)
        if tooth and entry["kind"] != "pontic":
            teeth[number] = replace(tooth, kind=entry["kind"], points=points, confidence=entry["confidence"])
        elif np.isfinite(points).any():
            unknown.append(np.nanmean(points, 0))
    found = [replace(t, kind="primary") if fdi.is_primary(t.number) else t for t in teeth.values()]
    if labelled.all_teeth:
        found = _share_out(
            warp(coco_masks.decode(labelled.all_teeth), to_stored, (film.shape[1], film.shape[0])), found
        )
    faulty = labelled.corrections.get("unreliable") or (labelled.label_fault and not renumbered)
    return Example(labelled.name, film, found, unknown, not faulty, bool(labelled.masks))


def _added_tooth(entry: dict[str, Any], to_film: Array) -> ExampleTooth:
    """One that the set's masks lack, given as an outline, or by its two ends and its width."""
    if "outline" in entry:
        outline = resample(transform(to_film, entry["outline"]), _OUTLINE_POINTS)
        return ExampleTooth(entry["fdi"], outline, kind=entry["kind"])
    crown, apex = transform(to_film, [entry["crown"], entry["apex"]])
    outline = _sketch(crown + 0.38 * (apex - crown), apex, 0.8 * entry["width"] * abs(to_film[0, 0]), entry["fdi"])
    return ExampleTooth(entry["fdi"], outline, True, entry["kind"])


def _sketched_tooth(number: int | None, kind: str, points: Array) -> ExampleTooth | None:
    neck, apex = points[:2].mean(0), points[4]
    if number is None or not np.isfinite([neck, apex]).all():
        return None
    width = float(np.linalg.norm(points[0] - points[1]))
    if kind == "implant":
        # A fixture is as plain as its sketch, so the sketch may stand as its outline.
        return ExampleTooth(number, _along_axis(neck, apex, width, [(0, 1), (0.6, 0.98), (0.92, 0.8), (1.02, 0.45)]))
    return ExampleTooth(number, _sketch(neck, apex, width, number), sketched=True)


def _sketch(neck: Array, apex: Array, width: float, number: int) -> Array:
    is_molar = number % 10 >= (4 if fdi.is_primary(number) else 6)
    root = [(0.6, 0.95), (1.06, 0.6)] if is_molar else [(0.6, 0.8), (1.08, 0.25)]
    return _along_axis(neck, apex, width, [(-0.56, 0.8), (-0.38, 1.2), (0, 1.02), *root])


def _along_axis(neck: Array, apex: Array, width: float, profile: list[tuple[float, float]]) -> Array:
    """A symmetric outline from (share of the way from neck to apex, share of `width`) pairs."""
    axis = apex - neck
    across = np.array([axis[1], -axis[0]]) / np.hypot(*axis) * width / 2
    sides = [(at, half) for at, half in profile] + [(at, -half) for at, half in reversed(profile)]
    return resample(np.array([neck + at * axis + half * across for at, half in sides]), _OUTLINE_POINTS)


def _share_out(all_teeth: Array, teeth: list[ExampleTooth]) -> list[ExampleTooth]:
    """Split one mask of all teeth into teeth: each pixel goes to the sketch that it lies deepest in."""
    depth = np.full(all_teeth.shape, -0.016 * all_teeth.shape[1], np.float32)
    owner = np.full(all_teeth.shape, -1, np.int8)
    windows = []
    for index, tooth in enumerate(teeth):
        left, top = np.maximum(tooth.outline.min(0) - 30, 0).astype(int)
        right, bottom = (tooth.outline.max(0) + 30).astype(int)
        window = np.s_[top:bottom, left:right]
        inside = rasterise(tooth.outline - (left, top), depth[window].shape[::-1])
        own = cv2.distanceTransform(inside, cv2.DIST_L2, 3) - cv2.distanceTransform(1 - inside, cv2.DIST_L2, 3)
        owner[window][own > depth[window]] = index
        depth[window] = np.maximum(own, depth[window])
        windows.append((window, (left, top), int(inside.sum())))
    shared = []
    for index, (tooth, (window, corner, area)) in enumerate(zip(teeth, windows, strict=True)):
        mask = ((owner[window] == index) & (all_teeth[window] > 0)).astype(np.float32)
        outline = trace(cv2.GaussianBlur(mask, (0, 0), 1.5), 0.5)
        if outline is not None and cv2.contourArea(outline.astype(np.float32)) > 0.55 * area:
            tooth = replace(tooth, outline=resample(outline + corner, _OUTLINE_POINTS), sketched=False)
        shared.append(tooth)
    return shared
