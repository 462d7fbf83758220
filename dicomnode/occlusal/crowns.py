"""From the arch network's maps to single crowns, in the pixels of its input."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit, softmax

from dicomnode.geometry import Array, trace
from dicomnode.occlusal import designs
from dicomnode.occlusal.frame import cell_centres

_SIDE = designs.ARCH.size[0]
_LEAST_PEAK = 0.12
_LEAST_AREA = 40
_LEAST_RUGAE_AREA = 600
_CLOSEST_CENTRES = 9.0
_STRAY_VOTE = 24.0
"""A pixel that points further than this from every centre belongs to no tooth."""
_MOST_CROWNS = 24


@dataclass(frozen=True)
class Crown:
    centre: Array
    radius: float
    presence: float
    """From 0 to 1, that this is a tooth of its own."""
    types: Array
    """The chance of each of designs.TYPES."""
    left: float
    """The chance that it is on the patient's left."""


class ArchMaps:
    """Each pixel of a tooth votes for that tooth's centre."""

    def __init__(self, maps: Array) -> None:
        self.maps = maps
        fine = cv2.resize(np.ascontiguousarray(maps[:4].transpose(1, 2, 0)), designs.ARCH.size)
        self.rugae_logits = fine[..., designs.RUGAE]
        self.rows, self.columns = np.nonzero(fine[..., designs.TEETH] > -2.5)
        found = fine[self.rows, self.columns]
        self.certainty = expit(found[:, designs.TEETH])
        offsets = found[:, designs.ARCH_OFFSET] * designs.OFFSET_UNIT
        self.votes = cell_centres(_SIDE, 1)[self.rows, self.columns] + offsets

    def crowns(self) -> list[Crown]:
        centres, peaks = self._centres()
        cells = self.maps[:, self.rows // designs.ARCH.stride, self.columns // designs.ARCH.stride]
        types, left = softmax(cells[designs.ARCH_TYPE], 0), expit(cells[designs.ARCH_LEFT])
        crowns = []
        for centre, peak, mask in zip(centres, peaks, self._masks(centres), strict=True):
            inside = mask * (mask > 0.5)
            if (area := inside.sum()) >= _LEAST_AREA:
                presence = min(peak / 0.6, 0.99)
                crowns.append(
                    Crown(centre, np.sqrt(area / np.pi), presence, types @ inside / area, left @ inside / area)
                )
        return crowns

    def outlines(self, crowns: list[Crown]) -> list[Array | None]:
        """The outline of each crown, when these are all there are."""
        outlines = []
        for mask in self._masks([crown.centre for crown in crowns]):
            field = np.zeros(designs.ARCH.size, np.float32)
            field[self.rows, self.columns] = mask
            outlines.append(_smooth_outline(field, 1.0))
        return outlines

    def rugae(self) -> Array | None:
        if np.count_nonzero(self.rugae_logits > 0) < _LEAST_RUGAE_AREA:
            return None
        return _smooth_outline(expit(self.rugae_logits), 2.0)

    def _centres(self) -> tuple[list[Array], list[float]]:
        """Peaks of the centre map, each moved to the middle of the votes around it."""
        heat = expit(self.maps[designs.ARCH_CENTRES])
        is_peak = (heat == cv2.dilate(heat, np.ones((3, 3), np.uint8))) & (heat > _LEAST_PEAK)
        places, heights = cell_centres(len(heat), designs.ARCH.stride)[is_peak], heat[is_peak]
        centres: list[Array] = []
        peaks = []
        for index in np.argsort(-heights)[:_MOST_CROWNS]:
            centre = places[index]
            for _ in range(2):
                weights = self.certainty * (self._squared_misses(centre) < 25)
                centre = (weights @ self.votes + centre) / (weights.sum() + 1)
            if all(np.hypot(*(centre - other)) > _CLOSEST_CENTRES for other in centres):
                centres.append(centre)
                peaks.append(float(heights[index]))
        return centres, peaks

    def _squared_misses(self, centre: Array) -> Array:
        squares: Array = (self.votes[:, 0] - centre[0]) ** 2 + (self.votes[:, 1] - centre[1]) ** 2
        return squares

    def _masks(self, centres: list[Array]) -> Array:
        """For each centre, the chance that each voting pixel is of its tooth."""
        if not centres:
            return np.zeros((0, len(self.votes)))
        misses = np.array([self._squared_misses(centre) for centre in centres])
        shares = softmax(-0.5 * misses / designs.VOTE_SPREAD**2, 0)
        masks: Array = shares * self.certainty * (misses < _STRAY_VOTE**2)
        return masks


def _smooth_outline(field: Array, blur: float) -> Array | None:
    outline = trace(cv2.GaussianBlur(field, (0, 0), blur), 0.5)
    if outline is None:
        return None
    simpler = cv2.approxPolyDP(outline.astype(np.float32), 0.2, closed=True)[:, 0].astype(float)
    return simpler if len(simpler) > 3 else None
