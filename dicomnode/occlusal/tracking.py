"""Where each crown of the earlier photograph is in the later one, by its looks rather than its outline."""

from dataclasses import dataclass

import cv2
import numpy as np

from dicomnode.findings import Tooth
from dicomnode.geometry import Array, rotation, transform, translation, warp
from dicomnode.occlusal.frame import centroid
from dicomnode.occlusal.registration import SIDE, Registration
from dicomnode.occlusal.texture import best_match, filled, pattern
from dicomnode.occlusal.vault import crown_depth

_BAND = 1.0, 5.0
_REACH = 12
_ALIKE = 0.5
_TURNS = (range(-48, 49, 8), (-4, 4), (-2, 2), (-1, 1), (-0.5, 0.5))
"""Degrees to try, each round about the best of the one before."""


@dataclass(frozen=True)
class Track:
    """In the earlier view."""

    start: Array
    end: Array
    radians: float
    likeness: float
    by_looks: bool = True
    """False where the crown has changed too much, so that only its outline could be followed."""


class Tracker:
    def __init__(self, registration: Registration) -> None:
        self.registration = registration
        before, after = registration.before, registration.after
        self.from_before = np.linalg.inv(before.frame)
        self.patterns = pattern(before.picture, before.seen, *_BAND), pattern(after.picture, after.seen, *_BAND)

    def outline_after(self, tooth: Tooth) -> Array:
        """A tooth of the later photograph, as the earlier camera would have seen it, in the earlier view."""
        outline = transform(np.linalg.inv(self.registration.after.frame), tooth.outline)
        return transform(np.linalg.inv(self._to_later(tooth, centroid(outline))), outline)

    def follow(self, earlier: Tooth, later: Tooth) -> Track | None:
        """None where the two may be different teeth, or where a photograph's edge cuts one off."""
        outline, target = transform(self.from_before, earlier.outline), self.outline_after(later)
        start, guess = centroid(outline), centroid(target)
        crown = filled([outline], np.eye(3), SIDE, 1).astype(np.float32)
        looks = (self.patterns[0] * crown, crown * self.registration.before.seen, self.patterns[1])
        track = self._search(earlier, outline, guess, *looks)
        if np.hypot(*(guess - start)) > _REACH / 2:
            # Had one photograph been misnumbered, the tooth would seem to have jumped by its own width.
            in_place = self._search(earlier, outline, start, *looks)
            if in_place and in_place.likeness > max(_ALIKE, track.likeness if track else 0):
                return (
                    in_place
                    if cv2.pointPolygonTest(target.astype(np.float32), in_place.end.tolist(), False) > 0
                    else None
                )
        if track and track.likeness > _ALIKE:
            return track
        return self._by_outline(earlier, later, outline, guess)

    def _by_outline(self, earlier: Tooth, later: Tooth, outline: Array, guess: Array) -> Track | None:
        views, shapes = (self.registration.before, self.registration.after), []
        for tooth, view in zip((earlier, later), views, strict=True):
            inside = filled([tooth.outline], np.linalg.inv(view.frame), SIDE)
            if np.count_nonzero(inside & ~view.seen) > 0.02 * inside.sum():
                return None
            shapes.append(cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 1.5))
        start = centroid(outline)
        found = self._search(earlier, outline, guess, shapes[0], np.ones_like(shapes[0]), shapes[1])
        return Track(start, guess, found.radians, 0.0, by_looks=False) if found else None

    def _to_later(self, tooth: Tooth, point: Array) -> Array:
        """The affine map between the views about a point at the height of this tooth."""
        corners = point + np.array([[-10.0, -10.0], [20.0, -10.0], [-10.0, 20.0]])
        moved = self.registration.motion.at_depth(corners, crown_depth(tooth.fdi))
        return np.vstack([cv2.getAffineTransform(corners.astype(np.float32), moved.astype(np.float32)), [0, 0, 1]])

    def _search(
        self, tooth: Tooth, outline: Array, guess: Array, first: Array, mask: Array, second: Array
    ) -> Track | None:
        """The turn and shift that lay `first`, within `mask`, on `second` near `guess`."""
        start = centroid(outline)
        half = int(np.linalg.norm(outline - start, axis=1).max()) + 3
        wide = 2 * (half + _REACH)
        to_second = self._to_later(tooth, guess) @ translation(*guess - wide / 2)
        scene = warp(second, to_second, (wide, wide), border=cv2.BORDER_CONSTANT)

        def turned(radians: float) -> Track | None:
            to_first = translation(*start) @ rotation(-radians) @ translation(-half, -half)
            template, inside = (warp(part, to_first, (2 * half, 2 * half)) for part in (first, mask))
            peak = best_match(template, scene, inside)
            return Track(start, guess + peak.place - _REACH, radians, peak.score) if peak else None

        best: Track | None = None
        for offsets in _TURNS:
            tracks = [best, *(turned((best.radians if best else 0) + np.radians(offset)) for offset in offsets)]
            # A round premolar looks much the same at any angle: a large turn has to earn its place.
            best = max(filter(None, tracks), key=lambda track: track.likeness - 0.1 * track.radians**2, default=None)
            if best is None:
                break
        return best
