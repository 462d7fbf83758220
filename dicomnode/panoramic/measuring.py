"""From a numbered tooth's landmarks to its sites and stage, or the reason why a number would be a guess."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from dicomnode import fdi
from dicomnode.findings import Site, StagingRule, Tooth, ToothKind
from dicomnode.panoramic.staging import measure_site, site_stage
from dicomnode.panoramic.tooth import ToothReading

_UNSTAGED = {"root": "a root remnant has no CEJ", "unerupted": "the tooth has not erupted"}
_SURE_NUMBER = 0.7
# Shares of the root's length.
_VAGUEST_APEX = 0.13
_VAGUEST_CEJ = 0.11
_DEEPEST_OVERLAP = 0.09
# Deep loss is read less exactly, and must not be dropped for that.
_LARGEST_ERROR, _LARGEST_ERROR_SHARE = 3.6, 0.12


@dataclass(frozen=True)
class NumberedTooth:
    number: int
    kind: ToothKind
    confidence: float
    reading: ToothReading
    growing: bool = False

    @property
    def has_root_in_bone(self) -> bool:
        return self.kind not in _UNSTAGED and not fdi.is_primary(self.number)

    @cached_property
    def root_length(self) -> float:
        points = self.reading.points
        return float(np.linalg.norm(points[4] - points[:2], axis=1).mean())


def measure_tooth(
    tooth: NumberedTooth, mouth: Sequence[NumberedTooth], film_size: tuple[int, int], healthy: float, rule: StagingRule
) -> Tooth:
    reading, pose = tooth.reading, tooth.reading.pose
    axis = pose.centre + np.outer([-1, 1], pose.reach)
    found = Tooth(tooth.number, tooth.kind, reading.outline, round(tooth.confidence, 2), axis)
    if reason := _whole_tooth_obstacle(tooth, mouth, film_size):
        return replace(found, not_measurable=reason)
    # A crop has the crown up, which turns an upper tooth's left to the film's right.
    mesial = int(fdi.is_right(tooth.number) != fdi.is_upper(tooth.number))
    sites: dict[str, Site] = {}
    reasons = []
    for name, side in (("mesial", mesial), ("distal", 1 - mesial)):
        cej, bone, apex = reading.points[[side, side + 2, 4]]
        site = measure_site(cej, bone, apex, healthy, float(reading.errors[side]))
        erupting = _erupting_neighbour(tooth, name, mouth)
        if reason := erupting or _site_obstacle(tooth, side, site, mouth):
            reasons.append(f"{name}: {reason}")
        else:
            sites[name] = site
    stages = [site_stage(site, rule) for site in sites.values() if tooth.kind != "implant"]
    return replace(
        found,
        apex=reading.points[4],
        mesial=sites.get("mesial"),
        distal=sites.get("distal"),
        stage=max(stages, default=None),
        not_measurable="; ".join(reasons) or None,
    )


def _whole_tooth_obstacle(
    tooth: NumberedTooth, mouth: Sequence[NumberedTooth], film_size: tuple[int, int]
) -> str | None:
    if fdi.is_primary(tooth.number):
        return "a primary tooth is not staged"
    if tooth.kind in _UNSTAGED:
        return _UNSTAGED[tooth.kind]
    if tooth.growing:
        return "the root is still forming"
    if tooth.confidence < _SURE_NUMBER:
        return "the tooth's number is uncertain"
    apex, margin = tooth.reading.points[4], 0.03 * tooth.root_length
    if (apex < margin).any() or (apex > np.subtract(film_size, margin)).any():
        return "the apex is outside the image"
    if tooth.reading.spreads[4] > _VAGUEST_APEX * tooth.root_length:
        return "the apex cannot be seen"
    return None


def _erupting_neighbour(tooth: NumberedTooth, side: str, mouth: Sequence[NumberedTooth]) -> str | None:
    """In a child, the follicle of the next tooth looks like lost bone."""
    beside = tooth.number + (1 if side == "distal" else -1)
    if any(other.growing and other.number == beside for other in mouth):
        return "beside an erupting tooth"
    return None


def _site_obstacle(tooth: NumberedTooth, side: int, site: Site, mouth: Sequence[NumberedTooth]) -> str | None:
    slot = fdi.slot(tooth.number)
    for other in mouth:
        if other is not tooth and abs(fdi.slot(other.number) - slot) <= 2:
            depth = cv2.pointPolygonTest(other.reading.outline.astype(np.float32), site.bone.tolist(), True)
            if depth > _DEEPEST_OVERLAP * tooth.root_length:
                return f"overlapped by {other.number}"
    if tooth.reading.spreads[side] > _VAGUEST_CEJ * tooth.root_length:
        return "the CEJ is blurred or hidden"
    if site.uncertainty > _LARGEST_ERROR + _LARGEST_ERROR_SHARE * site.crest_percent:
        return "the crest is blurred or hidden"
    return None
