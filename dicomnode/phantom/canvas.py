"""Adding up X-ray densities.

Shapes are given in units of about 0.7 mm, from the neck of the upper central incisors, with y downward.
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from dicomnode.geometry import Array, scaling, transform, translation

_SUBPIXEL_BITS = 4


def smooth(points: ArrayLike) -> Array:
    """An open line with its corners cut round and its ends kept."""
    line = np.asarray(points, float)
    for _ in range(3):
        cuts = np.stack([0.75 * line[:-1] + 0.25 * line[1:], 0.25 * line[:-1] + 0.75 * line[1:]], axis=1)
        line = np.vstack([line[:1], cuts.reshape(-1, 2), line[-1:]])
    return line


def oval(x: float, y: float, half_width: float, half_height: float) -> Array:
    angles = np.linspace(0, 2 * np.pi, 40)
    return np.column_stack([x + half_width * np.cos(angles), y + half_height * np.sin(angles)])


class Canvas:
    def __init__(self, size: tuple[int, int], to_pixels: Array, random: np.random.Generator) -> None:
        self.size, self.to_pixels, self.random = size, to_pixels, random
        self.scale = float(to_pixels[0, 0])
        self.density: Array = np.zeros(size[::-1], np.float32)

    def coarser(self, factor: int) -> "Canvas":
        size = self.size[0] // factor, self.size[1] // factor
        return Canvas(size, scaling(*np.divide(size, self.size)) @ self.to_pixels, self.random)

    def enlarged_to(self, finer: "Canvas") -> Array:
        return cv2.resize(self.density, finer.size, interpolation=cv2.INTER_CUBIC)

    def window(self, points: Array, margin: float) -> tuple[tuple[slice, slice], "Canvas"]:
        """The rows and columns around `points`, and an empty canvas for them."""
        corners = transform(self.to_pixels, [points.min(0) - margin, points.max(0) + margin])
        (left, top), (right, bottom) = corners.clip(0, self.size).astype(int).tolist()
        part = Canvas((right - left, bottom - top), translation(-left, -top) @ self.to_pixels, self.random)
        return (slice(top, bottom), slice(left, right)), part

    def area(self, *outlines: Array, blur: float = 0) -> Array:
        """From 0 outside to 1 inside."""
        mask = np.zeros(self.density.shape, np.uint8)
        for outline in outlines:
            cv2.fillPoly(mask, [self._fixed_point(outline)], 255, cv2.LINE_8, _SUBPIXEL_BITS)
        return self.blurred(mask * np.float32(1 / 255), blur)

    def line(self, *lines: Array, width: float, blur: float = 0) -> Array:
        mask = np.zeros(self.density.shape, np.uint8)
        points = [self._fixed_point(line) for line in lines]
        cv2.polylines(mask, points, False, 255, max(round(width * self.scale), 1), cv2.LINE_AA, _SUBPIXEL_BITS)
        return self.blurred(mask * np.float32(1 / 255), blur)

    def depth(self, mask: Array) -> Array:
        """How far inside a mask each pixel lies, in units."""
        return cv2.distanceTransform((mask > 0.5).astype(np.uint8), cv2.DIST_L2, 5) / np.float32(self.scale)

    def blurred(self, values: Array, sigma: float) -> Array:
        pixels = sigma * self.scale
        if pixels < 4:
            return cv2.GaussianBlur(values, (0, 0), pixels) if sigma else values
        return cv2.stackBlur(values, (2 * round(2.4 * pixels) - 1,) * 2)

    def noise(self, grain: float, stretch: float = 1) -> Array:
        """Of about unit variance, in blobs `grain` high and `stretch` times as wide."""
        cells = np.divide(self.size, np.maximum(np.multiply((stretch, 1), grain * self.scale), 1)).astype(int) + 2
        coarse: Array = self.random.standard_normal(cells[::-1], np.float32)
        return cv2.resize(coarse, self.size, interpolation=cv2.INTER_CUBIC)

    def _fixed_point(self, points: Array) -> Array:
        return np.asarray(np.round((transform(self.to_pixels, points) - 0.5) * 2**_SUBPIXEL_BITS), np.int32)
