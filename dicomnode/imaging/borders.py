"""Finding the radiograph on a larger blank plate, which may be black, white, noisy or written on."""

import numpy as np

from dicomnode.geometry import Array
from dicomnode.imaging.limits import MIN_SIDE
from dicomnode.imaging.view import View

_BLOCKS, _SAMPLES_A_BLOCK = 40, 8
_BLANK_SPREAD = 0.02
"""Of the spread of a well exposed line."""
_NESTED_BORDERS = 3


def without_borders(view: View) -> View:
    for _ in range(_NESTED_BORDERS):
        before = view.pixels.shape
        rows = _exposed_lines(view.pixels)
        view = view.cropped(rows, _exposed_lines(view.pixels[rows].T))
        if view.pixels.shape == before:
            break
    return view


def _exposed_lines(lines: Array) -> slice:
    """The longest run of lines that are not blank.

    Averaging in blocks quiets noise, and leaving out the extreme blocks ignores a label or a marker.
    """
    count, length = lines.shape
    at = np.linspace(0, length - 1, _BLOCKS * _SAMPLES_A_BLOCK).astype(int)
    samples = lines[:, at].reshape(count, _BLOCKS, _SAMPLES_A_BLOCK)
    blocks = np.sort(samples.sum(2, dtype=np.int32), axis=1)
    spread = blocks[:, -1 - _BLOCKS // 8] - blocks[:, _BLOCKS // 8]
    exposed = spread > _BLANK_SPREAD * np.percentile(spread, 95)
    runs = np.flatnonzero(np.diff(exposed, prepend=False, append=False)).reshape(-1, 2)
    start, stop = max(runs.tolist(), key=lambda run: run[1] - run[0], default=(0, 0))
    return slice(start, stop) if stop - start >= max(MIN_SIDE, count // 8) else slice(0, count)
