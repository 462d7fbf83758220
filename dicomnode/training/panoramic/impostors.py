"""Pictures that are no panoramic, made from those that are."""

import cv2
import numpy as np

from dicomnode.geometry import Array
from dicomnode.panoramic import designs
from dicomnode.panoramic.film import develop, resize
from dicomnode.training.panoramic.augment import smooth_field


def impostor(film: Array, random: np.random.Generator) -> Array:
    """A few teeth, a half, a turned or inverted film, or blobs and bars, at the arch network's size."""
    rows, columns = film.shape
    sort = random.choice(["part", "half", "turned", "inverted", "shapes"], p=[0.38, 0.08, 0.32, 0.06, 0.16])
    if sort == "part":
        width, height = int(columns * random.uniform(0.08, 0.32)), int(rows * random.uniform(0.2, 0.8))
        # Near the middle, where a part holds teeth and is most like a whole.
        left, top = (np.array([columns - width, rows - height]) * random.beta(3, 3, 2)).astype(int)
        picture = film[top : top + height, left : left + width]
    elif sort == "half":
        picture = np.array_split(film, 2, axis=1)[random.integers(2)]
    elif sort == "turned":
        picture = np.rot90(film, random.choice([1, 2, 2, 3]))
    elif sort == "inverted":
        picture = 255 - film
    else:
        picture = _shapes(random)
    return resize(develop(np.ascontiguousarray(picture)), designs.ARCH.size)


def _shapes(random: np.random.Generator) -> Array:
    side = 256
    picture: Array = np.zeros((side, side), np.float32)
    for _ in range(random.integers(0, 40)):
        centre, axes = random.normal(side / 2, side / 4, 2), np.exp(random.uniform(1, 5, 2))
        layer = np.zeros_like(picture)
        thickness = int(random.choice([-1, -1, 2, 6]))
        cv2.ellipse(layer, (centre.tolist(), (2 * axes).tolist(), random.uniform(0, 180)), random.normal(), thickness)
        picture += layer
    picture = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.5, 3))
    for cells in (3, 9, 30, 100):
        picture = picture + smooth_field(random, (cells, cells), (side, side)) * random.exponential(2 / cells)
    if random.random() < 0.5:
        picture = picture + picture[:, ::-1]
    return np.interp(picture, (picture.min(), picture.max()), (0, 255)).astype(np.uint8)
