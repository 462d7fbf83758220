"""Photographs as patterns that outlast a change of light, and where one pattern lies in another."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from dicomnode.geometry import Array, transform

_GLARE = 0.16
"""How much brighter than its surroundings, in the logarithm of the blue, a highlight is."""


def filled(outlines: Iterable[Array], to_view: Array, side: int, grown: int = 0) -> Array:
    """True inside the outlines, or within `grown` pixels of one, in a square view."""
    mask = np.zeros((side, side), np.uint8)
    for outline in outlines:
        corners = np.round(transform(to_view, outline) - 0.5).astype(np.int32)
        cv2.fillPoly(mask, [corners], 1)
        if grown:
            cv2.polylines(mask, [corners], True, 1, 2 * grown)
    return mask > 0


def glare(picture: Array) -> Array:
    """Highlights, which move with the lamp and not with the mouth."""
    blue = np.ascontiguousarray(picture[..., 2])
    bright = (blue + 12.0) > (cv2.medianBlur(blue, 15) + 12.0) * np.exp(_GLARE)
    return cv2.dilate(bright.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0


def pattern(picture: Array, valid: Array, fine: float, coarse: float) -> Array:
    """Detail between two sizes, at even contrast. It is zero outside `valid`, and owes nothing to what is there."""
    weight = valid.astype(np.float32)

    def mean(values: Array, sigma: float) -> Array:
        return cv2.GaussianBlur(values * weight, (0, 0), sigma) / (cv2.GaussianBlur(weight, (0, 0), sigma) + 1e-4)

    light = np.log(cv2.cvtColor(picture.astype(np.float32), cv2.COLOR_RGB2GRAY) + 8)
    detail = mean(light, fine) - mean(light, coarse)
    even: Array = np.tanh(0.6 * detail / np.sqrt(mean(detail**2, 1.5 * coarse) + 0.004**2)) * weight
    return even.astype(np.float32)


@dataclass(frozen=True)
class Peak:
    place: Array
    """Of the template's top left corner, to a fraction of a pixel."""
    score: float
    sharpness: Array
    """The 2x2 curvature of the score. A ridge fixes a place across itself, and not along."""


def best_match(template: Array, scene: Array, mask: Array | None = None) -> Peak | None:
    """The highest correlation, unless that is at the edge of the search. The template is zero outside `mask`."""
    if mask is None:
        scores = cv2.matchTemplate(scene, template, cv2.TM_CCORR_NORMED)
    else:
        energy = np.abs(cv2.matchTemplate(scene**2, mask, cv2.TM_CCORR)) * np.square(template).sum()
        scores = cv2.matchTemplate(scene, template, cv2.TM_CCORR) / np.sqrt(energy + 1)
    _, score, _, (x, y) = cv2.minMaxLoc(scores)
    if not (0 < x < scores.shape[1] - 1 and 0 < y < scores.shape[0] - 1):
        return None
    (a, b, c), (d, e, f), (g, h, i) = scores[y - 1 : y + 2, x - 1 : x + 2].tolist()
    xx, yy, xy = 2 * e - d - f, 2 * e - b - h, (c + g - a - i) / 4
    determinant = xx * yy - xy * xy
    if determinant <= 1e-9:
        return None
    dx, dy = (f - d) / 2, (h - b) / 2
    step = np.clip([(yy * dx - xy * dy) / determinant, (xx * dy - xy * dx) / determinant], -1, 1)
    return Peak(step + np.array([x, y]), min(score + step @ (dx, dy) / 2, 1.0), np.array([[xx, xy], [xy, yy]]))
