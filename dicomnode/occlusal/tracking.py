"""Where each crown of the earlier photograph is in the later one, by its looks rather than its outline."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np

from dicomnode.findings import Tooth
from dicomnode.geometry import Array, rotation, transform, translation, warp
from dicomnode.occlusal.frame import centroid
from dicomnode.occlusal.registration import SIDE, Registration
from dicomnode.occlusal.texture import best_match, filled, pattern
from dicomnode.occlusal.vault import crown_depth

_BAND = 0.8, 3.0
_REACH = 12
_ALIKE, _SURELY_ALIKE, _SAME_SHAPE = 0.45, 0.7, 0.85
_TURNS = (range(-48, 49, 8), (-4, 4), (-2, 2), (-1, 1), (-0.5, 0.5))
"""Degrees to try, each round about the best of the one before."""


@dataclass(frozen=True)
class Track:
    """A crown in both photographs. Points are in the earlier view."""

    earlier: Tooth
    later: Tooth
    start: Array
    end: Array
    radians: float
    likeness: float
    """0 where the crown has changed too much, so that only its outline could be followed."""
    travel: float
    """The shift, in widths of this crown."""

    @property
    def merit(self) -> float:
        """Neighbours look alike, so a track that goes far or changes a number has to match better."""
        return self.likeness - 0.15 * self.travel - 0.1 * (self.earlier.fdi != self.later.fdi)


class Tracker:
    def __init__(self, registration: Registration) -> None:
        self.motion, self.before, self.after = registration.motion, registration.before, registration.after
        self.patterns = [pattern(view.picture, view.seen, *_BAND) for view in (self.before, self.after)]

    def tracks(self) -> list[Track]:
        """Looks outrank numbers: a tooth misnumbered in one photograph would seem to jump by its own width."""
        earlier, later = self.before.findings.teeth, self.after.findings.teeth
        namesakes = [(one, other) for one in earlier for other in later if one.fdi == other.fdi]
        found = [track for pair in namesakes if (track := self._by_looks(*pair))]
        sure = [track for track in found if track.merit > _SURELY_ALIKE and track.travel < 0.5]
        near = [pair for pair in _unclaimed(product(earlier, later), sure) if self._could_be_renumbered(*pair)]
        renumbered = [track for pair in near if (track := self._by_looks(*pair)) and track.likeness > _SURELY_ALIKE]
        found = _one_each(found + renumbered)
        found += [track for pair in _unclaimed(namesakes, found) if (track := self._by_outline(*pair))]
        return sorted(found, key=lambda track: track.earlier.fdi)

    def outline_after(self, tooth: Tooth) -> Array:
        """A tooth of the later photograph, as the earlier camera would have seen it, in the earlier view."""
        outline = self.after.outline(tooth)
        return transform(np.linalg.inv(self._to_later(tooth, centroid(outline))), outline)

    def _could_be_renumbered(self, earlier: Tooth, later: Tooth) -> bool:
        outline = self.before.outline(earlier)
        distance = np.hypot(*centroid(outline) - centroid(self.outline_after(later)))
        return earlier.fdi != later.fdi and distance < _width(outline)

    def _by_looks(self, earlier: Tooth, later: Tooth) -> Track | None:
        crown = filled([self.before.outline(earlier)], np.eye(3), SIDE, 1) & self.before.seen
        track = self._search(earlier, later, self.patterns[0] * crown, crown.astype(np.float32), self.patterns[1])
        return track if track and track.likeness > _ALIKE else None

    def _by_outline(self, earlier: Tooth, later: Tooth) -> Track | None:
        """None where a photograph's edge cuts the crown off, or the two outlines are not of one crown."""
        shapes = []
        for tooth, view in ((earlier, self.before), (later, self.after)):
            inside = filled([view.outline(tooth)], np.eye(3), SIDE)
            if np.count_nonzero(inside & ~view.seen) > 0.02 * inside.sum():
                return None
            shapes.append(cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 1.5))
        track = self._search(earlier, later, shapes[0], np.ones_like(shapes[0]), shapes[1])
        return replace(track, likeness=0.0) if track and track.likeness > _SAME_SHAPE else None

    def _to_later(self, tooth: Tooth, point: Array) -> Array:
        """The affine map between the views about a point at the height of this tooth."""
        corners = point + np.array([[-10.0, -10.0], [20.0, -10.0], [-10.0, 20.0]])
        moved = self.motion.at_depth(corners, crown_depth(tooth.fdi))
        return np.vstack([cv2.getAffineTransform(corners.astype(np.float32), moved.astype(np.float32)), [0, 0, 1]])

    def _search(self, earlier: Tooth, later: Tooth, first: Array, mask: Array, second: Array) -> Track | None:
        """The turn and shift that lay `first`, within `mask`, on `second` near the later tooth."""
        outline = self.before.outline(earlier)
        start, guess = centroid(outline), centroid(self.outline_after(later))
        half = int(np.linalg.norm(outline - start, axis=1).max()) + 3
        wide = 2 * (half + _REACH)
        to_second = self._to_later(earlier, guess) @ translation(*guess - wide / 2)
        scene = warp(second, to_second, (wide, wide), border=cv2.BORDER_CONSTANT)

        def turned(radians: float) -> Track | None:
            to_first = translation(*start) @ rotation(-radians) @ translation(-half, -half)
            template, inside = (warp(part, to_first, (2 * half, 2 * half)) for part in (first, mask))
            if (peak := best_match(template, scene, inside)) is None:
                return None
            end = guess + peak.place - _REACH
            return Track(earlier, later, start, end, radians, peak.score, np.hypot(*end - start) / _width(outline))

        best: Track | None = None
        for offsets in _TURNS:
            tracks = [best, *(turned((best.radians if best else 0) + np.radians(offset)) for offset in offsets)]
            # A round premolar looks much the same at any angle: a large turn has to earn its place.
            bias = 0.0 if best else 0.1
            best = max(filter(None, tracks), key=lambda track: track.likeness - bias * track.radians**2, default=None)
            if best is None:
                break
        return best


def _width(outline: Array) -> float:
    return float(np.ptp(outline, axis=0).mean())


def _one_each(tracks: list[Track]) -> list[Track]:
    """The best tracks that share no tooth."""
    kept: list[Track] = []
    for track in sorted(tracks, key=lambda track: -track.merit):
        if _unclaimed([(track.earlier, track.later)], kept):
            kept.append(track)
    return kept


def _unclaimed(pairs: Iterable[tuple[Tooth, Tooth]], tracks: list[Track]) -> list[tuple[Tooth, Tooth]]:
    earlier, later = {track.earlier.fdi for track in tracks}, {track.later.fdi for track in tracks}
    return [(one, other) for one, other in pairs if one.fdi not in earlier and other.fdi not in later]
