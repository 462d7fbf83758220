"""Pictures that the data lacks, made from those it has: mouths with fewer teeth, and no panoramic at all."""

import cv2
import numpy as np

from dicomnode import fdi
from dicomnode.geometry import Array
from dicomnode.panoramic import designs
from dicomnode.panoramic.film import develop, resize
from dicomnode.training.panoramic.augment import smooth_field
from dicomnode.training.panoramic.examples import Example, ExampleTooth


def pull_teeth(example: Example, random: np.random.Generator) -> tuple[Array, list[ExampleTooth]]:
    """The film with some teeth, a jaw's teeth or all teeth painted out, and the teeth that remain."""
    pattern = random.choice(["some", "upper", "all"], p=[0.62, 0.15, 0.23])
    share = random.uniform(0.05, 0.4)
    pulled = [
        pattern == "all" or (pattern == "upper" and fdi.is_upper(tooth.number)) or random.random() < share
        for tooth in example.teeth
    ]
    gone, kept = np.zeros((2, *example.film.shape), np.uint8)
    for tooth, is_pulled in zip(example.teeth, pulled, strict=True):
        if is_pulled and (tooth.sketched or example.unknown):
            return example.film, example.teeth
        cv2.fillPoly(gone if is_pulled else kept, [tooth.outline.astype(np.int32)], 255)
    size = gone.shape[1], gone.shape[0]
    gone = cv2.dilate(gone, np.ones((size[0] // 110,) * 2, np.uint8)) & ~kept
    coarse = size[0] // 8, size[1] // 8
    hole = cv2.resize(gone | kept, coarse, interpolation=cv2.INTER_AREA)
    filled = cv2.inpaint(resize(example.film, coarse), (hole > 0).astype(np.uint8), 3, cv2.INPAINT_TELEA)
    bone = resize(cv2.blur(filled, (3, 3)), size) + 3 * smooth_field(random, (size[1] // 4, size[0] // 4), size)
    alpha = cv2.blur(gone, (5, 5)).astype(np.float32) / 255
    film = np.clip(alpha * bone + (1 - alpha) * example.film, 0, 255).astype(np.uint8)
    return film, [tooth for tooth, is_pulled in zip(example.teeth, pulled, strict=True) if not is_pulled]


def impostor(film: Array, random: np.random.Generator) -> Array:
    """A few teeth, a half, a turned or inverted film, or blobs and bars, at the arch network's size."""
    rows, columns = film.shape
    sort = random.choice(["part", "half", "turned", "inverted", "shapes"], p=[0.3, 0.08, 0.24, 0.06, 0.32])
    if sort == "part":
        width, height = int(columns * random.uniform(0.08, 0.3)), int(rows * random.uniform(0.2, 0.7))
        left, top = random.integers(columns - width), random.integers(rows - height)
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
