"""Two photographs laid over each other by their rugae and the palate around them.

Teeth give only the place where the search starts, and are blanked out before anything is matched.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from dicomnode import fdi
from dicomnode.findings import OcclusalFindings, Tooth
from dicomnode.geometry import Array, transform
from dicomnode.occlusal.frame import arch_frame, cell_centres, centroid, forward_of, square_frame, views_of
from dicomnode.occlusal.texture import best_match, filled, glare, pattern
from dicomnode.occlusal.vault import Motion, Vault, fit_motion

SIDE = 416
_GUM = 11
"""Pixels beside a tooth that move with it."""
_BLACK = 8
_FEWEST_MATCHES = 8
_HOPELESS, _GOOD_ENOUGH = 0.25, 0.7
_BAND = 1.2, 4.5


@dataclass(frozen=True)
class View:
    """A photograph seen in a square of SIDE pixels."""

    findings: OcclusalFindings
    frame: Array
    picture: Array
    seen: Array
    """True where the photograph reaches."""
    rugae: Array
    """True on the rugae and just around them."""
    palate: Array
    """The pattern of the palate, and zero elsewhere."""

    def outline(self, tooth: Tooth) -> Array:
        return transform(np.linalg.inv(self.frame), tooth.outline)


@dataclass(frozen=True)
class Registration:
    before: View
    after: View
    motion: Motion
    """From the earlier view to the later."""
    rugae_likeness: float
    palate_likeness: float

    @property
    def after_to_before(self) -> Array:
        """The homography between the photographs that fits the palate best."""
        between, _ = cv2.findHomography(self.motion.of_palate(self.motion.matches), self.motion.matches)
        matrix: Array = self.before.frame @ between @ np.linalg.inv(self.after.frame)
        return matrix / float(matrix[2, 2])


def view_of(pixels: Array, findings: OcclusalFindings, frame: Array) -> View:
    to_view, picture = np.linalg.inv(frame), views_of(pixels, [frame], SIDE).pictures()[0].round().astype(np.uint8)
    # Beyond the photograph is black, and so are the corners of one that an editor has turned.
    seen = cv2.erode(np.ascontiguousarray(picture[..., 0]), np.ones((5, 5), np.uint8)) > _BLACK
    teeth = [tooth.outline for tooth in findings.teeth]
    arch = cv2.convexHull(np.array([centroid(outline) for outline in teeth], np.float32))[:, 0]
    rugae = filled([] if findings.rugae is None else [findings.rugae], to_view, SIDE, _GUM)
    valid = (filled([arch], to_view, SIDE) | rugae) & seen & ~filled(teeth, to_view, SIDE, _GUM) & ~glare(picture)
    return View(findings, frame, picture, seen, rugae, pattern(picture, valid, *_BAND))


def upright_view(pixels: Array, findings: OcclusalFindings) -> View:
    """The arch with its incisors up, unstretched so that angles stay true."""
    box = _box(findings, 1)
    extent = 1.1 * np.linalg.norm(box[:2, :2], axis=0).max()
    return view_of(
        pixels, findings, square_frame(transform(box, (0.5, 0.5)), extent, SIDE, np.arctan2(box[1, 0], box[0, 0]))
    )


def register(before: View, after_pixels: Array, after: OcclusalFindings) -> Registration | None:
    """The best fit of the palates, for the caller to judge. None where there is nothing like one."""
    later = view_of(after_pixels, after, _first_guess(before.findings, after) @ before.frame)
    halves = [cv2.resize(view.palate, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for view in (before, later)]
    points, targets, _ = _patch_matches(halves[0], halves[1], half=12, step=6, reach=20)
    # The rugae come first: further back, smears on the mirror can match better than the mouth does.
    on_rugae = before.rugae[tuple(2 * points.astype(int).T[::-1])]
    best = None
    for chosen in (on_rugae, np.ones_like(on_rugae)):
        if chosen.sum() < _FEWEST_MATCHES or (best and best.rugae_likeness > _GOOD_ENOUGH):
            continue
        rough, _ = cv2.estimateAffine2D(2 * points[chosen], 2 * targets[chosen], ransacReprojThreshold=3.5)
        if rough is not None and np.abs(rough[:, :2] - np.eye(2)).max() < 0.4:
            fit = _refined(before, view_of(after_pixels, after, later.frame @ np.vstack([rough, [0, 0, 1]])))
            best = max(filter(None, (best, fit)), key=lambda found: found.rugae_likeness, default=None)
    return best


def _refined(before: View, later: View) -> Registration | None:
    vault = Vault({tooth.fdi: centroid(before.outline(tooth)) for tooth in before.findings.teeth})
    motion, aligned = None, later.palate
    for step, reach in ((16, 14), (14, 8), (9, 4)):
        points, targets, weights = _patch_matches(before.palate, aligned, half=14, step=step, reach=reach)
        if len(points) < _FEWEST_MATCHES:
            return None
        start, targets = (motion.of_palate(points), motion.of_palate(targets)) if motion else (points, targets)
        motion = fit_motion(vault, points, targets, weights, start)
        aligned = _pulled_back(later.palate, motion)
        if _likeness(before.palate * before.rugae, aligned) < _HOPELESS:
            return None
    if motion is None or len(motion.matches) < _FEWEST_MATCHES:
        return None
    likeness = _likeness(before.palate * before.rugae, aligned), _likeness(before.palate, aligned)
    return Registration(before, later, motion, *likeness)


def _box(findings: OcclusalFindings, side: int) -> Array:
    outlines = {tooth.fdi: tooth.outline for tooth in findings.teeth}
    forward = forward_of(outlines)
    if forward is None:
        row = [centroid(outlines[number]) for number in sorted(outlines, key=fdi.slot)]
        forward = (row[-1] - row[0])[::-1] * (1, -1)
    return arch_frame(np.vstack(list(outlines.values())), forward, side)


def _first_guess(before: OcclusalFindings, after: OcclusalFindings) -> Array:
    """From the earlier photograph to the later, by the places of their teeth."""
    first, second = ({fdi.successor(t.fdi): centroid(t.outline) for t in found.teeth} for found in (before, after))
    shared = sorted(first.keys() & second.keys())
    if min(sum(map(fdi.is_right, shared)), sum(not fdi.is_right(number) for number in shared)) < 3:
        boxes: Array = _box(after, 1) @ np.linalg.inv(_box(before, 1))
        return boxes
    solution = np.linalg.lstsq([[*first[n], 1] for n in shared], [[*second[n], 1] for n in shared])[0]
    return np.vstack([solution.T[:2], [0, 0, 1]])


def _patch_matches(first: Array, second: Array, half: int, step: int, reach: int) -> tuple[Array, Array, Array]:
    """Points on a grid in `first`, where their patches lie in `second`, and the 2x2 weight of each match."""
    padded, points, targets, weights = np.pad(second, reach), [], [], []
    cover = cv2.blur((first != 0).astype(np.float32), (2 * half, 2 * half))[half:-half:step, half:-half:step]
    for top, left in step * np.argwhere(cover > 0.55):
        patch = first[top : top + 2 * half, left : left + 2 * half]
        peak = best_match(patch, padded[top : top + 2 * (half + reach), left : left + 2 * (half + reach)])
        if peak and peak.score > 0.3:
            points.append((left + half, top + half))
            targets.append(peak.place - reach + points[-1])
            weights.append(peak.sharpness * peak.score / (1.15 - peak.score))
    return np.array(points, float).reshape(-1, 2), np.array(targets), np.array(weights)


def _pulled_back(later: Array, motion: Motion) -> Array:
    """The later pattern as the earlier camera would have seen it."""
    grid = cell_centres(SIDE // 8, 8)
    shifts = motion.of_palate(grid.reshape(-1, 2)).reshape(grid.shape) - grid
    places = cell_centres(SIDE, 1) - 0.5 + cv2.resize(shifts.astype(np.float32), (SIDE, SIDE))
    return cv2.remap(later, places[..., 0], places[..., 1], cv2.INTER_LINEAR)


def _likeness(first: Array, second: Array) -> float:
    """The correlation where both have a pattern, marked down where that is under half of the first."""
    both = (first != 0) & (second != 0)
    share = min(2 * both.sum() / max(np.count_nonzero(first), 1), 1)
    one, other = first[both], second[both]
    return float(share * (one @ other) / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-6))
