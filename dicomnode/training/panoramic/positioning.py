"""The same mouth as another sitting would show it: a panoramic bends and magnifies with the patient's position."""

from dataclasses import replace

import numpy as np

from dicomnode.geometry import Array
from dicomnode.training.panoramic.augment import displaced, smooth_field
from dicomnode.training.panoramic.examples import Example

_CELLS = 48, 24


def repositioned(example: Example, random: np.random.Generator) -> Example:
    """Outlines move with the film. Landmarks stay behind, since the arch network has no use for them."""
    groups = [*(tooth.outline for tooth in example.teeth), np.reshape(example.unknown, (-1, 2))]
    film, points = displaced(example.film, np.vstack(groups), _random_shifts(random) * example.film.shape[::-1])
    *outlines, unknown = np.split(points, np.cumsum([len(group) for group in groups])[:-1])
    teeth = [replace(tooth, outline=outline) for tooth, outline in zip(example.teeth, outlines, strict=True)]
    return replace(example, film=film, teeth=teeth, unknown=list(unknown))


def _random_shifts(random: np.random.Generator) -> Array:
    """From each cell to where it is read, in shares of the film's width and height."""
    x, y = np.meshgrid(*((np.arange(count) + 0.5) / count - 0.5 for count in _CELLS))
    # Too far forward narrows the front teeth, and too far back widens them. The jaws may differ in this.
    lower = np.tanh((y - 0.05) / 0.08)
    front = np.clip(random.normal(0.03, 0.17), -0.3, 0.45) + random.normal(0, 0.06) * lower
    reach = random.uniform(0.07, 0.14)
    across = front * x * np.exp(-0.5 * (x / reach) ** 2)
    # A turned head magnifies one side, and a tipped one bends the bite.
    across += random.normal(0, 0.12) * (x**2 - 0.25)
    down = random.normal(0, 0.045) * (np.exp(-0.5 * (x / 0.17) ** 2) - 0.5)
    across += 0.0035 * smooth_field(random, (6, 12), _CELLS)
    down += 0.006 * smooth_field(random, (5, 9), _CELLS)
    return np.dstack([across, down])
