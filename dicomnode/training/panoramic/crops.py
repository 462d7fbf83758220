"""Changes to one tooth's crop, crown up, that make it another tooth with known labels."""

import cv2
import numpy as np
from scipy.special import expit

from dicomnode.geometry import Array, rasterise, translation, warp
from dicomnode.training.panoramic.augment import displaced, smooth_field


def reshaped(picture: Array, outline: Array, points: Array, random: np.random.Generator) -> tuple[Array, Array, Array]:
    """Bent a little, and often with its bone moved. `points` are designs.LANDMARKS, NaN where unknown."""
    size = picture.shape[1], picture.shape[0]
    shifts = np.dstack([spread * smooth_field(random, (4, 2), size) for spread in (2.0, 1.8)])
    known = np.isfinite(points).all(1)
    if known.all() and random.random() < 0.5:
        shifts[..., 1] += _bone_shifts(points, size, random)
    picture, moved = displaced(picture, np.vstack([outline, points[known]]), shifts)
    points = points.copy()
    points[known] = moved[len(outline) :]
    return picture, moved[: len(outline)], points


def _bone_shifts(points: Array, size: tuple[int, int], random: np.random.Generator) -> Array:
    """Stretch the bare root and squeeze the rest, so that the level cannot be guessed from the tooth's size.

    Each side moves by itself, so that it cannot be guessed from the other side either.
    """
    columns, rows = (np.arange(count) + 0.5 for count in size)
    stretches = np.exp(random.uniform(-0.4, 0.45) + random.uniform(-0.2, 0.3, 2))
    sides = np.zeros((2, size[1]))
    for side, stretch in enumerate(stretches):
        neck, crest, tip = points[[side, side + 2, 4], 1]
        if 0 < neck < crest - 2 < tip - 12:
            lowered = min(neck + (crest - neck) * stretch, crest + 0.35 * (tip - crest))
            sides[side] = np.interp(rows, [neck, lowered, tip], [0, crest - lowered, 0])
    right = expit((columns - points[2:4, 0].mean()) / 4)
    return np.asarray(sides.T @ [1 - right, right])


def overlapped(picture: Array, outline: Array, random: np.random.Generator) -> Array:
    """With a copy of the tooth lying partly over it, as a crowded neighbour does."""
    size = picture.shape[1], picture.shape[0]
    inside = cv2.blur(rasterise(outline, size).astype(np.float32), (3, 3))
    added = inside * np.maximum(picture - np.percentile(picture, 25), 0) * random.uniform(0.4, 0.9)
    step = np.ptp(outline[:, 0]) * random.uniform(0.45, 0.8) * random.choice([-1, 1])
    added = warp(added, translation(step, random.normal(0, 5)), size, border=cv2.BORDER_CONSTANT)
    return np.asarray(255 - (255 - picture) * np.exp(-added / 130), np.uint8)
