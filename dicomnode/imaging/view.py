"""Turning, cropping and stretching pixels while keeping the way back to the stored ones."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from dicomnode.geometry import Array, scaling, translation
from dicomnode.imaging import limits


class Turn(NamedTuple):
    """One of the eight ways to lay a picture down: transposed first, then flipped."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    def undo(self, turned: Array) -> Array:
        """The matrix from points in the turned pixels to points in those before."""
        rows, columns = turned.shape[:2]
        back = translation(columns * self.flip_x, rows * self.flip_y) @ scaling(
            -1 if self.flip_x else 1, -1 if self.flip_y else 1
        )
        return back[[1, 0, 2]] if self.transpose else back


@dataclass(frozen=True)
class View:
    pixels: Array
    to_stored: Array = field(default_factory=lambda: np.eye(3))

    def with_pixels(self, pixels: Array) -> "View":
        return View(pixels, self.to_stored)

    def turned(self, turn: Turn) -> "View":
        pixels = cv2.transpose(self.pixels) if turn.transpose else self.pixels
        if turn.flip_x or turn.flip_y:
            pixels = cv2.flip(pixels, turn.flip_x - 2 * (turn.flip_x and turn.flip_y))
        return View(pixels, self.to_stored @ turn.undo(pixels))

    def cropped(self, rows: slice, columns: slice) -> "View":
        return View(self.pixels[rows, columns], self.to_stored @ translation(columns.start, rows.start))

    def squared(self, aspect: float) -> "View":
        """With square pixels, from pixels that are `aspect` times as high as wide."""
        if aspect == 1:
            return self
        rows, columns = self.pixels.shape[:2]
        width, height = round(columns / min(aspect, 1)), round(rows * max(aspect, 1))
        limits.check_size(width, height)
        return View(cv2.resize(self.pixels, (width, height)), self.to_stored @ scaling(columns / width, rows / height))
