"""Treatment that the training photographs lack, painted onto them: braces, fillings and extractions."""

from dataclasses import replace

import cv2
import numpy as np

from dicomnode import fdi
from dicomnode.geometry import Array
from dicomnode.occlusal.frame import cell_centres, centroid
from dicomnode.training.occlusal.augment import labels_at, pixels_at
from dicomnode.training.occlusal.examples import Example


def treated(example: Example, random: np.random.Generator) -> Example:
    if random.random() < 0.08:
        place = int(random.choice([4, 5], p=[0.7, 0.3]))
        for side in [(10, 20), (10, 20), (10,), (20,)][random.integers(4)]:
            example = with_space_closed(example, side + place)
    for treat, share in ((with_extractions, 0.1), (with_fillings, 0.12), (with_braces, 0.12)):
        if len(example.teeth) > 6 and random.random() < share:
            example = treat(example, random)
    return example


def with_extractions(example: Example, random: np.random.Generator) -> Example:
    """One or two teeth, most often premolars, covered with the gum from their palatal side."""
    numbers = list(example.teeth)
    odds = np.array([4.0 if number % 10 in (4, 5) else 1.0 for number in numbers])
    pulled = random.choice(numbers, random.integers(1, 3), replace=False, p=odds / odds.sum())
    size = example.pixels.shape[1], example.pixels.shape[0]
    small = cv2.resize(example.labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
    gone = np.isin(small, pulled)
    kept = (small > 10) & ~gone
    gum = (1 - cv2.dilate((small > 10).astype(np.uint8), np.ones((7, 7), np.uint8))).astype(np.float32)
    reach = (size[0] // 7 | 1,) * 2
    colours = cv2.blur(example.pixels * gum[..., None], reach) / (cv2.blur(gum, reach)[..., None] + 1e-3)
    middle = np.vstack(list(example.teeth.values())).mean(0)
    inward = np.round(0.5 * (middle - centroid(example.teeth[pulled[0]]))).astype(int)
    texture = np.roll((example.pixels - colours) * gum[..., None], -inward[::-1], (0, 1))
    cover = cv2.blur(
        ((cv2.dilate(gone.astype(np.uint8), np.ones((7, 7), np.uint8)) > 0) & ~kept).astype(np.float32), (3, 3)
    )
    pixels = example.pixels + cover[..., None] * (colours + 0.7 * texture - example.pixels)
    return replace(
        example,
        pixels=np.clip(pixels, 0, 255).astype(np.uint8),
        labels=np.where(np.isin(example.labels, pulled), np.uint8(0), example.labels),
        teeth={number: outline for number, outline in example.teeth.items() if number not in pulled},
    )


def with_space_closed(example: Example, premolar: int) -> Example:
    """A premolar cut out and the teeth behind it drawn forward, as after orthodontic extraction."""
    if not {premolar - 1, premolar, premolar + 1} <= example.teeth.keys() or any(map(fdi.is_primary, example.teeth)):
        return example
    ahead, centre, behind = (centroid(example.teeth[premolar + step]) for step in (-1, 0, 1))
    backward = (behind - ahead) / np.hypot(*behind - ahead)
    along = (example.teeth[premolar] - centre) @ backward
    across = example.forward[::-1] * (1, -1)
    to_midline = (np.vstack(list(example.teeth.values())).mean(0) - centre) @ across

    def pull(points: Array) -> Array:
        # A cut only at the row of teeth: a seam through cheek or palate would give the answer away.
        aside = (points - centre) @ across / to_midline
        inward, squeeze = np.clip((aside - 0.3) / 0.7, 0, 1), np.clip(np.abs(aside) - 0.18, 0, 0.6)
        past = np.clip(((points - centre) @ backward - along.min() - 1) / (2 + 7 * np.ptp(along) * squeeze), 0, 1)
        return np.asarray((past * (1 - inward))[..., None] * backward * 0.92 * np.ptp(along))

    height, width = example.pixels.shape[:2]
    grid = cell_centres(max(height, width), 1)[:height, :width]
    places = (grid + pull(grid)).astype(np.float32)
    labels = labels_at(example.labels, cv2.resize(places, example.labels.shape[::-1]))
    return replace(
        example,
        pixels=pixels_at(example.pixels, places, np.zeros_like(example.pixels)),
        labels=np.where(labels == premolar, np.uint8(0), labels),
        teeth={n: outline - pull(centroid(outline)) for n, outline in example.teeth.items() if n != premolar},
    )


def with_fillings(example: Example, random: np.random.Generator) -> Example:
    """Amalgam in some of the back teeth."""
    pixels = example.pixels.copy()
    for number, outline in example.teeth.items():
        if number % 10 >= 4 and random.random() < 0.4:
            centre = centroid(outline)
            rim = outline[:: max(len(outline) // 12, 1)] - centre
            filling = centre + rim * random.uniform(0.4, 1, (len(rim), 1)) * random.uniform(0.4, 0.95)
            _metal(pixels, filling, random.uniform(25, 120), random)
    return replace(example, pixels=pixels)


def with_braces(example: Example, random: np.random.Generator) -> Example:
    """A bracket on the outer face of each tooth, and a wire through them."""
    pixels = example.pixels.copy()
    middle = np.vstack(list(example.teeth.values())).mean(0)
    width = np.median([np.sqrt(cv2.contourArea(outline.astype(np.float32))) for outline in example.teeth.values()])
    grey, tie, stand_off = random.uniform(70, 190), random.uniform(0, 230, 3).tolist(), random.uniform(0.9, 1.25)
    wire = []
    for number in sorted(example.teeth, key=fdi.slot):
        outline = example.teeth[number]
        centre = centroid(outline)
        backward = 0 if number % 10 <= 3 else (centre - middle) @ example.forward
        outward = centre - middle - backward * example.forward
        outward /= np.hypot(*outward)
        place = centre + outward * ((outline - centre) @ outward).max() * stand_off
        box = place.tolist(), (0.26 * width, 0.46 * width), np.degrees(np.arctan2(outward[1], outward[0]))
        _metal(pixels, cv2.boxPoints(box), grey, random)
        cv2.ellipse(pixels, box, tie, 1, cv2.LINE_AA)
        wire.append(place + 0.06 * width * outward)
    cv2.polylines(pixels, [np.round(wire).astype(np.int32)], False, [grey] * 3, int(random.integers(1, 3)), cv2.LINE_AA)
    return replace(example, pixels=pixels)


def _metal(pixels: Array, outline: Array, grey: float, random: np.random.Generator) -> None:
    cv2.fillPoly(pixels, [np.round(outline).astype(np.int32)], [grey] * 3, cv2.LINE_AA)
    for glint in random.dirichlet(np.full(len(outline), 0.4), 5) @ outline:
        cv2.circle(pixels, glint.astype(int).tolist(), 1, [random.uniform(0, 255)] * 3, -1, cv2.LINE_AA)
