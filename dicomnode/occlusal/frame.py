"""Frames: the affine maps from a network's input to the photograph. None of them mirrors."""

from collections.abc import Mapping

import cv2
import numpy as np

from dicomnode import fdi
from dicomnode.geometry import Array, rotation, scaling, translation
from dicomnode.inference.views import Views

_MARGIN = 1.1


def centroid(outline: Array) -> Array:
    moments = cv2.moments(outline.astype(np.float32))
    area = moments["m00"]
    return np.array([moments["m10"] / area, moments["m01"] / area] if area else outline.mean(0))


def cell_centres(side: int, stride: float) -> Array:
    """The (side, side, 2) points at the middles of a square grid's cells."""
    return (np.mgrid[:side, :side][::-1].transpose(1, 2, 0).astype(np.float32) + 0.5) * stride


def forward_of(outlines: Mapping[int, Array]) -> Array | None:
    """The unit vector towards the incisors, square to the lines that join a tooth and its twin."""
    centres = {fdi.successor(number): centroid(outline) for number, outline in outlines.items()}
    spans = [centres[n + 10] - centres[n] for n in centres if fdi.is_right(n) and n + 10 in centres]
    if not spans:
        return None
    across = np.sum(spans, 0)
    return np.array([across[1], -across[0]] / np.hypot(*across))


def square_frame(centre: Array, extent: float, side: int, turn: float = 0.0) -> Array:
    """A square of `extent` pixels of the photograph, seen in `side` pixels."""
    zoom = extent / side
    frame: Array = translation(*centre) @ rotation(turn) @ scaling(zoom, zoom) @ translation(-side / 2, -side / 2)
    return frame


def arch_frame(points: Array, forward: Array, side: int) -> Array:
    """The box around `points` with `forward` up. Stretching it to a square undoes a squeezed picture."""
    turn = rotation(np.arctan2(forward[0], -forward[1]))
    upright = points @ turn[:2, :2]
    low, high = upright.min(0), upright.max(0)
    size = np.maximum(high - low, 0.4 * (high - low).max()) * _MARGIN
    frame: Array = turn @ translation(*(low + high - size) / 2) @ scaling(*size / side)
    return frame


def shrunk(pixels: Array, factor: float) -> tuple[Array, Array]:
    """The picture smaller by about `factor`, never larger, and the matrix from it to `pixels`."""
    factor, to_pixels = min(factor, *pixels.shape[:2]), np.eye(3)
    while factor >= 2:
        # Halving is many times faster than any other averaging.
        even = pixels[: len(pixels) // 2 * 2, : pixels.shape[1] // 2 * 2]
        pixels = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        factor, to_pixels = factor / 2, to_pixels @ scaling(2, 2)
    if factor <= 1:
        return pixels, to_pixels
    height, width = pixels.shape[:2]
    size = max(round(width / factor), 1), max(round(height / factor), 1)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), to_pixels @ scaling(
        width / size[0], height / size[1]
    )


def views_of(pixels: Array, frames: list[Array], side: int) -> Views:
    """What lies in frames of one scale, black beyond the photograph."""
    # A warp does not average what it shrinks.
    small, to_pixels = shrunk(pixels, float(np.sqrt(abs(np.linalg.det(frames[0])))) / 1.2)
    return Views(small, [np.linalg.solve(to_pixels, frame) for frame in frames], (side, side), black_border=True)
