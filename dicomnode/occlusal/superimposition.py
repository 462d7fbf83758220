"""Tooth movement between two upper occlusal photographs, measured against the palate."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import pdist

from dicomnode import fdi
from dicomnode.errors import RefusedError
from dicomnode.findings import OcclusalComparison, OcclusalFindings, ToothMovement, mapped
from dicomnode.geometry import Array, scaling, transform, translation
from dicomnode.occlusal.frame import centroid
from dicomnode.occlusal.registration import Registration, View, register, upright_view
from dicomnode.occlusal.tracking import Tracker
from dicomnode.occlusal.vault import Motion

_SAME_RUGAE = 0.5
_SAME_PALATE = 0.3
_OUTLINE_NOISE = 0.02
"""Arch widths added to the floor of a tooth that was followed by its outline."""
_TURN_FLOOR_DEGREES = 10.0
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
    tracker, later = Tracker(registration), {tooth.fdi: tooth for tooth in after.teeth}
    pairs = [(tooth, later[tooth.fdi]) for tooth in before.teeth if tooth.fdi in later]
    movements, lost, outlined = [], [], []
    for earlier, now in pairs:
        if (track := tracker.follow(earlier, now)) is None:
            lost.append(now.fdi)
            continue
        start, end = transform(frame, [track.start, track.end])
        shift, degrees = float(np.hypot(*(end - start))), float(np.degrees(track.radians))
        if track.by_looks:
            moved = shift > floor or abs(degrees) > _TURN_FLOOR_DEGREES
        else:
            moved = shift > floor + _OUTLINE_NOISE * arch_width
            outlined.append(now.fdi)
        outline = transform(frame, tracker.outline_after(now))
        millimetres = shift * spacing_mm if spacing_mm else None
        movements.append(
            ToothMovement(now.fdi, start, end, outline, degrees, 100 * shift / width, millimetres, bool(moved))
        )
    return OcclusalComparison(
        before,
        after,
        tuple(map(tuple, registration.after_to_before.tolist())),
        tuple(movements),
        width_name,
        float(100 * floor / width),
        _TURN_FLOOR_DEGREES,
        _notes(lost, outlined),
    )


def noise_floor(motion: Motion) -> float:
    """In arch widths. It rises as the cameras differ, as false movement does on same-sitting pairs."""
    return 0.012 + 0.3 * motion.parallax + 2 * motion.doubt


def _registered(
    before_pixels: Array, before: OcclusalFindings, after_pixels: Array, after: OcclusalFindings
) -> Registration:
    for name, findings in (("earlier", before), ("later", after)):
        if findings.rugae is None:
            raise RefusedError(
                f"The rugae cannot be seen on the {name} photograph, so there is nothing to superimpose on."
            )
    view = upright_view(before_pixels, before)
    if registration := _matching(view, after_pixels, after):
        return registration
    if _matching(view, after_pixels[:, ::-1], _mirrored(after, after_pixels.shape[1])):
        raise RefusedError(
            "The rugae match only as mirror images, so one photograph has its left and right the wrong way round. "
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
    flipped = mapped(findings, translation(width, 0) @ scaling(-1, 1))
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


def _notes(lost: list[int], outlined: list[int]) -> tuple[str, ...]:
    teeth = {
        "Left out, as cut off by an edge or perhaps numbered differently in the two photographs": lost,
        "Changed in look, so followed by outline and less exactly": outlined,
    }
    return tuple(f"{sentence}: {', '.join(map(str, numbers))}." for sentence, numbers in teeth.items() if numbers)
