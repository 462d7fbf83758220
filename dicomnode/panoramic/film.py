"""The working copy of a radiograph: one size and one grey scale, whatever the device or window."""

import cv2
import numpy as np
from scipy.special import ndtri

from dicomnode.geometry import Array

_MAX_WIDTH = 1536
# No panoramic unit makes a picture this square: it was squeezed on export.
_SQUEEZED_BELOW, _USUAL_ASPECT = 1.25, 1.77


def develop(pixels: Array, aspect: float | None = None) -> Array:
    """8 or 16-bit pixels to bytes at their true aspect, with normally distributed greys around the jaws.

    Only the order of the greys survives, so no window, gamma or lookup table changes the result.
    """
    rows, columns = pixels.shape
    aspect = aspect or columns / rows
    if aspect < _SQUEEZED_BELOW:
        aspect = _USUAL_ASPECT
    width = min(round(rows * aspect), _MAX_WIDTH)
    size = width, max(round(width / aspect), 1)
    jaws = pixels[rows // 5 : rows - rows // 6 : 3, columns // 6 : columns - columns // 6 : 3]
    counts = np.bincount(jaws.ravel(), minlength=np.iinfo(pixels.dtype).max + 1)
    ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
    greys: Array = np.clip(128.5 + 44 * ndtri(np.clip(ranks, 1e-4, 1 - 1e-4)), 0, 255).astype(np.uint8)
    return greys.take(resize(pixels, size))


def resize(image: Array, size: tuple[int, int]) -> Array:
    """Averaged where it shrinks, so that noise does not alias."""
    if size[0] > image.shape[1]:
        return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
