"""Other cameras, lights and framings than the training photographs have."""

import cv2
import numpy as np

from dicomnode.geometry import Array, transform
from dicomnode.occlusal.frame import cell_centres
from dicomnode.training.occlusal.examples import LABEL_ZOOM
from dicomnode.training.panoramic.augment import smooth_field


def bent_view(frame: Array, side: int, bend: float, random: np.random.Generator) -> Array:
    """Where each pixel of a view lies in the photograph, with bends of about `bend` of its side."""
    coarse = cell_centres(side // 4, 4)
    for cells, share in ((3, 1.0), (7, 0.35)):
        coarse += (
            bend * share * side * np.dstack([smooth_field(random, (cells, cells), (side // 4,) * 2) for _ in "xy"])
        )
    # One more cell all round, so that enlarging interpolates right up to the edge.
    padded = np.pad(transform(frame, coarse), ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")
    return cv2.resize(padded.astype(np.float32), None, fx=4, fy=4)[4:-4, 4:-4]


def pixels_at(pixels: Array, places: Array, backdrop: Array) -> Array:
    return cv2.remap(pixels, places - 0.5, None, cv2.INTER_LINEAR, backdrop, cv2.BORDER_TRANSPARENT)


def labels_at(labels: Array, places: Array) -> Array:
    return cv2.remap(labels, places * LABEL_ZOOM - 0.5, None, cv2.INTER_NEAREST)


def plain_backdrop(side: int, random: np.random.Generator) -> Array:
    colour = random.choice(np.array([(0, 0, 0), (255, 255, 255), random.integers(256, size=3)]), p=[0.6, 0.1, 0.3])
    return np.full((side, side, 3), colour, np.uint8)


def clutter(side: int, random: np.random.Generator) -> Array:
    """A picture of nothing dental: blobs, bars and grain, often in the colours of skin and enamel."""

    def colour() -> list[float]:
        fleshy = np.array([1, random.uniform(0.35, 0.95), random.uniform(0.3, 0.8)]) * random.uniform(60, 255)
        return list(fleshy if random.random() < warmth else random.uniform(0, 255, 3))

    warmth = random.random()
    picture = np.full((side, side, 3), colour(), np.uint8)
    for size in np.sort(side * np.exp(random.uniform(-3.5, 0, random.integers(0, 50))))[::-1]:
        box = random.uniform(0, side, 2).tolist(), (size, size * random.uniform(0.1, 1)), random.uniform(0, 180)
        if random.random() < 0.6:
            cv2.ellipse(picture, box, colour(), int(random.choice([-1, -1, -1, 2])), cv2.LINE_AA)
        else:
            cv2.fillPoly(picture, [cv2.boxPoints(box).astype(np.int32)], colour(), cv2.LINE_AA)
    grain = sum(smooth_field(random, (n, n), (side, side)) * random.exponential(7) for n in (4, 16, 64))
    blurred = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.4, 2))
    return np.asarray(np.clip(blurred + np.asarray(grain)[..., None], 0, 255), np.uint8)


def as_another_camera(picture: Array, random: np.random.Generator) -> Array:
    """RGB bytes under another exposure, white balance, saturation, shading, focus and noise."""
    side = len(picture)
    gamma = np.exp(random.normal(-0.05, 0.25) + random.normal(0, 0.07, 3))
    curves = 255 * np.linspace(0, 1, 256)[:, None] ** gamma
    colours: Array = cv2.LUT(picture, curves[None].astype(np.float32))
    saturation = np.exp(random.normal(-0.05, 0.3))
    mixing = saturation * np.eye(3) + (1 - saturation) / 3 + random.normal(0, 0.04, (3, 3))
    colours = cv2.transform(colours, mixing * np.exp(random.normal(0.03, 0.2)))
    shading = np.exp(smooth_field(random, (3, 3), (side, side)) * random.uniform(0, 0.3))
    colours = colours * cv2.merge([shading] * 3)
    focus = random.random()
    if focus < 0.2:
        colours = cv2.GaussianBlur(colours, (0, 0), random.uniform(0.4, 1.3))
    elif focus < 0.5:
        amount = random.uniform(0, 1)
        colours = cv2.addWeighted(
            colours, 1 + amount, cv2.blur(colours, (int(random.choice([3, 7, 21])),) * 2), -amount, 0
        )
    if random.random() < 0.3:
        colours = colours + cv2.merge([random.standard_normal((side, side), np.float32) * random.uniform(0, 5)] * 3)
    return np.clip(colours, 0, 255).astype(np.uint8)
