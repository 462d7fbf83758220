"""Points, outlines and 3x3 transforms.

A point is (x, y) with the origin at the top left corner of the first pixel, as in DICOM SCOORD,
so that resizing a picture only multiplies its points.
"""

from typing import Any

import cv2
import numpy as np
from contourpy import contour_generator
from numpy.typing import ArrayLike, NDArray
from pycocotools import mask as coco_masks

Array = NDArray[Any]


def scaling(x: float, y: float) -> Array:
    return np.diag([x, y, 1.0])


def translation(x: float, y: float) -> Array:
    return np.array([[1.0, 0.0, x], [0.0, 1.0, y], [0.0, 0.0, 1.0]])


def mirroring(width: float) -> Array:
    """Left for right, in a picture of that width."""
    return translation(width, 0) @ scaling(-1, 1)


def rotation(radians: float) -> Array:
    cos, sin = np.cos(radians), np.sin(radians)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])


def transform(matrix: Array, points: ArrayLike) -> Array:
    """Points of shape (..., 2) under an affine or projective matrix."""
    moved = np.asarray(points, float) @ matrix[:, :2].T + matrix[:, 2]
    return np.asarray(moved[..., :2] / moved[..., 2:])


def warp(
    image: Array,
    to_image: Array,
    size: tuple[int, int],
    interpolation: int = cv2.INTER_LINEAR,
    border: int = cv2.BORDER_REPLICATE,
) -> Array:
    """A picture of `size` (width, height) whose points map into `image` by the affine `to_image`."""
    between_centres = translation(-0.5, -0.5) @ to_image @ translation(0.5, 0.5)
    return cv2.warpAffine(
        image, between_centres[:2], size, flags=interpolation | cv2.WARP_INVERSE_MAP, borderMode=border
    )


def signed_area(outline: Array) -> float:
    """Positive where the outline runs clockwise on the screen."""
    return float(cv2.contourArea(outline.astype(np.float32), oriented=True))


def resample(outline: Array, count: int) -> Array:
    """`count` points evenly spaced along a closed outline, from its first point."""
    ring = np.vstack([outline, outline[:1]])
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(ring, axis=0), axis=1))]
    at = np.linspace(0, along[-1], count, endpoint=False)
    return np.column_stack([np.interp(at, along, ring[:, 0]), np.interp(at, along, ring[:, 1])])


def trace(field: Array, level: float) -> Array | None:
    """The outline of the largest region where `field` exceeds `level`. It moves as smoothly as the field changes."""
    x, y, width, height = cv2.boundingRect((field > level).astype(np.uint8))
    if not width:
        return None
    left, top = max(x - 1, 0), max(y - 1, 0)
    part = field[top : y + height + 1, left : x + width + 1] - float(level)
    # A negative copy all round closes the outline on the picture's edge.
    framed = -np.abs(np.pad(part, 1, "edge"))
    framed[1:-1, 1:-1] = part
    rings = [np.asarray(ring)[:-1] for ring in contour_generator(z=framed).lines(0)]
    largest = max(rings, key=lambda ring: abs(signed_area(ring)))
    return np.asarray(np.add(largest, (left - 0.5, top - 0.5)))


def run_lengths(outline: Array, size: tuple[int, int]) -> dict[str, Any]:
    """The pixels inside an outline, in a picture of `size` (width, height), as a COCO mask."""
    encoded: dict[str, Any] = coco_masks.frPyObjects([outline.ravel().tolist()], size[1], size[0])[0]
    return encoded


def rasterise(outline: Array, size: tuple[int, int]) -> Array:
    """Ones inside an outline. OpenCV's fill is not used: it adds half a pixel all round."""
    return np.ascontiguousarray(coco_masks.decode(run_lengths(outline, size)))


def rasterise_patch(outline: Array, size: tuple[int, int]) -> tuple[tuple[slice, slice], Array]:
    """The rows and columns that an outline touches in a picture of `size`, and its mask there."""
    first = np.clip(np.floor(outline.min(0)), 0, np.subtract(size, 1)).astype(int)
    last = np.clip(np.ceil(outline.max(0)), first + 1, size).astype(int)
    width, height = (last - first).tolist()
    return (slice(first[1], last[1]), slice(first[0], last[0])), rasterise(outline - first, (width, height))
