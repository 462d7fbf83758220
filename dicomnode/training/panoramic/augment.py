"""Changes to any picture: bending it, and greys, sharpness and noise as other devices would give them."""

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from dicomnode.geometry import Array


def smooth_field(random: np.random.Generator, cells: tuple[int, int], size: tuple[int, int]) -> Array:
    return cv2.resize(random.standard_normal(cells, np.float32), size, interpolation=cv2.INTER_CUBIC)


def displaced(picture: Array, points: Array, shifts: Array) -> tuple[Array, Array]:
    """A picture and its points (N, 2), bent. `shifts` (h, w, 2) leads from each new place to the old, in pixels."""
    size = picture.shape[1], picture.shape[0]
    source: Array = cv2.resize(shifts.astype(np.float32), size, interpolation=cv2.INTER_LINEAR)
    source[..., 0] += np.arange(size[0], dtype=np.float32)
    source[..., 1] += np.arange(size[1], dtype=np.float32)[:, None]
    moved = points
    for _ in range(10):  # Points go against the shifts, which only iteration can invert.
        cells = (moved * shifts.shape[1::-1] / size - 0.5).T[::-1]
        shift = [map_coordinates(shifts[..., axis], cells, order=1, mode="nearest") for axis in (0, 1)]
        moved = 0.2 * moved + 0.8 * (points - np.column_stack(shift))
    return cv2.remap(picture, source[..., 0], source[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), moved


def as_another_device(picture: Array, random: np.random.Generator, strength: float = 1.0) -> Array:
    """Bytes (H, W) to bytes (H, W, 1). `strength` scales the shading and the noise."""
    size = picture.shape[1], picture.shape[0]
    knots = np.cumsum(np.r_[0, np.exp(random.normal(0, 0.28, 6))])
    curve = np.interp(np.arange(256), np.linspace(0, 255, 7), 20 + 215 * knots / knots[-1])
    greys: Array = cv2.LUT(picture, curve.astype(np.float32))
    if random.random() < 0.25:
        greys = cv2.GaussianBlur(greys, (0, 0), random.uniform(0.4, 1.1))
    if random.random() < 0.45:
        # From the edge enhancement of one maker to the local contrast of another.
        radius = round(np.exp(random.uniform(0.3, 3.2)))
        around = cv2.blur(greys, (2 * radius + 1,) * 2)
        greys = around + (greys - around) * random.uniform(1, 2.2)
    greys += smooth_field(random, (3, 4), size) * random.uniform(0, 11 * strength)
    if random.random() < 0.5:
        greys += random.standard_normal(greys.shape, np.float32) * random.uniform(0, 7 * strength)
    return np.clip(greys, 0, 255).astype(np.uint8)[..., None]
