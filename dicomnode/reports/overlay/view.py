"""Putting part of an image on the canvas."""

import cv2
import numpy as np

from dicomnode.geometry import Array, scaling, translation
from dicomnode.reports.overlay.canvas import Box, Canvas

_DARKEST, _BRIGHTEST = 0.5, 99.7
_MID_GREY = 0.5
_GAMMA_RANGE = (0.6, 1.6)


def around(points: Array, margins: tuple[float, float], shape: tuple[int, ...]) -> Box:
    """The box of `points` grown by shares of its longer side, within an image. With no points, the whole image."""
    size = np.array(shape[1::-1])
    if not len(points):
        return Box(0, 0, *size.tolist())
    room = np.ptp(points, axis=0).max() * np.array(margins)
    first = np.clip(points.min(0) - room, 0, size - 1).astype(int)
    last = np.clip(points.max(0) + room, first + 1, size).astype(int)
    return Box(*first.tolist(), *last.tolist())


def fitted(crop: Box, width: int, height: int) -> tuple[int, int]:
    across, down = crop.right - crop.left, crop.bottom - crop.top
    zoom = min(width / across, height / down)
    return max(round(across * zoom), 1), max(round(down * zoom), 1)


def shrunk(pixels: Array, crop: Box, size: tuple[int, int]) -> Array:
    part = pixels[crop.top : crop.bottom, crop.left : crop.right]
    # Averaging is several times slower, and matters only where plain interpolation would skip pixels.
    return cv2.resize(part, size, interpolation=cv2.INTER_AREA if part.shape[1] > 2 * size[0] else cv2.INTER_LINEAR)


def show(canvas: Canvas, pixels: Array, crop: Box, place: Box) -> Array:
    """Returns the matrix from the image's points to the canvas's."""
    width, height = place.right - place.left, place.bottom - place.top
    view = shrunk(pixels, crop, (width, height))
    if view.ndim == 2:
        view = cv2.cvtColor(_windowed(view), cv2.COLOR_GRAY2RGB)
    canvas.pixels[place.top : place.bottom, place.left : place.right] = view
    zoom = scaling(width / (crop.right - crop.left), height / (crop.bottom - crop.top))
    to_canvas: Array = translation(place.left, place.top) @ zoom @ translation(-crop.left, -crop.top)
    return to_canvas


def _windowed(grey: Array) -> Array:
    """Spans the values that are there, and bends the scale to bring bone to mid grey even beside metal."""
    low, middle, high = np.percentile(grey[::8, ::8], [_DARKEST, 50, _BRIGHTEST])
    span = max(high - low, 1.0)
    gamma = np.clip(np.log(_MID_GREY) / np.log(np.clip((middle - low) / span, 0.01, 0.99)), *_GAMMA_RANGE)
    table = np.clip((np.arange(int(grey.max()) + 1) - low) / span, 0, 1) ** gamma
    windowed: Array = np.round(255 * table).astype(np.uint8).take(grey)
    return windowed
