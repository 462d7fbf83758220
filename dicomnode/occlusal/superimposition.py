"""Tooth movement between two upper occlusal photographs, measured against the palate."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.distance import pdist

from dicomnode import fdi
from dicomnode.errors import RefusedError
from dicomnode.findings import OcclusalComparison, OcclusalFindings, ToothMovement, mapped
from dicomnode.geometry import Array, mirroring, transform
from dicomnode.occlusal.frame import centroid
from dicomnode.occlusal.registration import Registration, View, register, upright_view
from dicomnode.occlusal.tracking import Track, Tracker
from dicomnode.occlusal.vault import Motion

# Correlations. On training pairs one mouth gave at least 0.61 and 0.42, and 99% of others under 0.4 and 0.25.
_SAME_RUGAE = 0.45
_SAME_PALATE = 0.28
_UNLIKE_NOISE = (0.0, 0.45, 0.72), (0.03, 0.02, 0.0)
"""Arch widths added to a tooth's floor, by how alike it looks in the two photographs."""
_TURN_FLOOR_DEGREES = 12.0
_WIDTHS = (
    (16, "first molars"),
    (55, "second primary molars"),
    (15, "second premolars"),
    (14, "first premolars"),
    (54, "first primary molars"),
    (17, "second molars"),
    (13, "canines"),
    (53, "primary canines"),
)


def superimpose(
    before_pixels: Array,
    before: OcclusalFindings,
    after_pixels: Array,
    after: OcclusalFindings,
    spacing_mm: float | None = None,
) -> OcclusalComparison:
    """`spacing_mm` is that of the earlier photograph. Raises RefusedError unless the rugae match."""
    registration = _registered(before_pixels, before, after_pixels, after)
    width_name, width = _reference_width(before)
    frame = registration.before.frame
    arch_width = registration.motion.vault.width * np.sqrt(np.linalg.det(frame))
    floor = noise_floor(registration.motion) * arch_width
    tracker, movements = Tracker(registration), []
    tracks = tracker.tracks()
    for track in tracks:
        start, end = transform(frame, [track.start, track.end])
        shift, degrees = float(np.hypot(*(end - start))), float(np.degrees(track.radians))
        shifted = shift > floor + np.interp(track.likeness, *_UNLIKE_NOISE) * arch_width
        turned = track.likeness > 0 and abs(degrees) > _TURN_FLOOR_DEGREES
        movements.append(
            ToothMovement(
                fdi=track.earlier.fdi,
                start=start,
                end=end,
                outline_after=transform(frame, tracker.outline_after(track.later)),
                rotation_degrees=degrees,
                shift_percent=100 * shift / width,
                shift_mm=shift * spacing_mm if spacing_mm else None,
                moved=bool(shifted or turned),
            )
        )
    return OcclusalComparison(
        before,
        after,
        tuple(map(tuple, registration.after_to_before.tolist())),
        tuple(movements),
        width_name,
        float(100 * floor / width),
        _TURN_FLOOR_DEGREES,
        _notes(before, after, tracks),
    )


def noise_floor(motion: Motion) -> float:
    """In arch widths. It rises as the cameras differ, as false movement does on same-sitting pairs."""
    return 0.012 + 0.2 * motion.parallax + 2 * motion.doubt


def _registered(
    before_pixels: Array, before: OcclusalFindings, after_pixels: Array, after: OcclusalFindings
) -> Registration:
    for name, findings in (("earlier", before), ("later", after)):
        if findings.rugae is None:
            raise RefusedError(
                f"The rugae cannot be seen on the {name} photograph, so there is nothing to superimpose on."
            )
    view = upright_view(before_pixels, before)
    direct = _matching(view, after_pixels, after)
    # Some palates are even enough to match their own mirror image, though less well than themselves.
    mirrored = _matching(view, np.asarray(cv2.flip(after_pixels, 1)), _mirrored(after, after_pixels.shape[1]))
    if direct and not (mirrored and mirrored.palate_likeness > direct.palate_likeness):
        return direct
    if mirrored:
        raise RefusedError(
            "The rugae match as mirror images, so one photograph has its left and right the wrong way round. "
            "Correct its Patient Orientation, or flip it, and compare again."
        )
    raise RefusedError(
        "The rugae do not match. The photographs may be of different patients, or the palate is blurred, "
        "covered or seen from too different an angle."
    )


def _matching(view: View, pixels: Array, findings: OcclusalFindings) -> Registration | None:
    found = register(view, pixels, findings)
    return found if found and found.rugae_likeness > _SAME_RUGAE and found.palate_likeness > _SAME_PALATE else None


def _mirrored(findings: OcclusalFindings, width: int) -> OcclusalFindings:
    flipped = mapped(findings, mirroring(width))
    return replace(flipped, teeth=tuple(replace(tooth, fdi=fdi.mirrored(tooth.fdi)) for tooth in flipped.teeth))


def _reference_width(findings: OcclusalFindings) -> tuple[str, float]:
    """A width across the arch in the earlier photograph: its name, and its pixels."""
    centres = {tooth.fdi: centroid(tooth.outline) for tooth in findings.teeth}
    for right, name in _WIDTHS:
        if right in centres and right + 10 in centres:
            return f"the distance between the centres of the {name}", float(
                np.hypot(*centres[right] - centres[right + 10])
            )
    return "the greatest distance between two teeth", float(pdist(list(centres.values())).max())


def _notes(before: OcclusalFindings, after: OcclusalFindings, tracks: list[Track]) -> tuple[str, ...]:
    alone = {tooth.fdi for tooth in before.teeth} - {track.earlier.fdi for track in tracks}
    alone |= {tooth.fdi for tooth in after.teeth} - {track.later.fdi for track in tracks}
    teeth: dict[str, Sequence[object]] = {
        "Not found alike in both photographs, so not compared": sorted(alone),
        "Changed in look, so followed by outline and less exactly": [t.earlier.fdi for t in tracks if not t.likeness],
        "Matched by look, but numbered differently in the later photograph": [
            f"{t.earlier.fdi} as {t.later.fdi}" for t in tracks if t.earlier.fdi != t.later.fdi
        ],
    }
    return tuple(f"{sentence}: {', '.join(map(str, named))}." for sentence, named in teeth.items() if named)
