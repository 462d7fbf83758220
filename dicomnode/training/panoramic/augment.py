"""Greys, sharpness and noise as other devices would give them."""

import cv2
import numpy as np

from dicomnode.geometry import Array


def smooth_field(random: np.random.Generator, cells: tuple[int, int], size: tuple[int, int]) -> Array:
    return cv2.resize(random.standard_normal(cells, np.float32), size, interpolation=cv2.INTER_CUBIC)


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
