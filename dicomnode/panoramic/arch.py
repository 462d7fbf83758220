"""Finding teeth with the arch network: a look at the whole film, then a closer one at the dentition."""

import numpy as np

from dicomnode.geometry import Array, scaling, translation
from dicomnode.panoramic import designs


def dentition_box(points: Array, film_shape: tuple[int, ...]) -> Array:
    """Two corners around the teeth, wide enough to show both jaws when few teeth are left."""
    size = np.array(film_shape[::-1], float)
    low = np.minimum(points.min(0) - size * (0.03, 0.04), size * (0.24, 0.3))
    high = np.maximum(points.max(0) + size * (0.03, 0.04), size * (0.76, 0.75))
    return np.array([low, high])


def box_to_film(box: Array) -> Array:
    """The matrix from the network's input to the part of the film between two corners."""
    return translation(*box[0]) @ scaling(*((box[1] - box[0]) / designs.ARCH.size))
