"""Photographs made small and ready for sampling."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from dicomnode import fdi
from dicomnode.geometry import Array, rasterise_patch, transform
from dicomnode.occlusal.frame import forward_of, shrunk
from dicomnode.training.occlusal.photographs import Photograph

RUGAE_LABEL = 1
LABEL_ZOOM = 2


@dataclass(frozen=True)
class Example:
    pixels: Array
    view: str
    source: str
    teeth: dict[int, Array]
    labels: Array
    """FDI numbers, RUGAE_LABEL or 0, at LABEL_ZOOM times the size of `pixels`."""
    forward: Array
    has_rugae: bool


def prepare(photograph: Photograph, arch_pixels: int) -> Example:
    """Shrunk until the arch, or else the picture, is about `arch_pixels` across."""
    pixels = photograph.pixels()
    extent = np.ptp(np.vstack(list(photograph.teeth.values())), axis=0) if photograph.teeth else pixels.shape[:2]
    pixels, to_whole = shrunk(pixels, float(np.sqrt(np.prod(extent))) / arch_pixels)
    to_small = np.linalg.inv(to_whole)
    teeth = {number: transform(to_small, outline) for number, outline in photograph.teeth.items()}
    rugae = {} if photograph.rugae is None else {RUGAE_LABEL: transform(to_small, photograph.rugae)}
    labels: Array = np.zeros(np.multiply(pixels.shape[:2], LABEL_ZOOM), np.uint8)
    for label, outline in (rugae | teeth).items():
        window, inside = rasterise_patch(outline * LABEL_ZOOM, (labels.shape[1], labels.shape[0]))
        labels[window][inside > 0] = label
    forward = forward_of(teeth)
    if forward is None:
        teeth, forward = {}, np.array([0.0, -1.0])
    return Example(pixels, photograph.view, str(photograph.image.folder), teeth, labels, forward, bool(rugae))


def chances(examples: list[Example]) -> Array:
    """A small set, primary teeth and gaps come up more often: they are where numbering fails."""
    sizes = Counter(example.source for example in examples)
    weights = np.array([_rarity(example) * sizes[example.source] ** -0.4 for example in examples])
    shares: Array = weights / weights.sum()
    return shares


def _rarity(example: Example) -> float:
    places = {fdi.successor(number) for number in example.teeth}
    gaps = sum(number % 10 <= 6 for number in set(fdi.UPPER) - places)
    return 1 + 0.5 * any(map(fdi.is_primary, example.teeth)) + 0.2 * min(gaps, 3)
