"""The two halves of the product, each on its own, to show what their combination gains."""

import cv2
import numpy as np

from dicomnode import fdi
from dicomnode.geometry import Array, transform
from dicomnode.panoramic.analysis import Look
from dicomnode.panoramic.fitting import Field, adapt
from dicomnode.panoramic.numbering import NUMBERS
from dicomnode.panoramic.shape_model import Frame, ShapeModel


def networks_alone(look: Look) -> dict[int, Array]:
    """Each tooth takes its likeliest number, and the surest one keeps it."""
    seen = [(sighting.evidence(), sighting.reading.outline) for sighting in look.sightings if sighting.present > 0.5]
    seen.sort(key=lambda pair: pair[0].present * pair[0].numbers.max())
    return {NUMBERS[evidence.numbers.argmax()]: outline for evidence, outline in seen}


def shape_model_alone(look: Look, model: ShapeModel) -> dict[int, Array]:
    """The published method: the mean model is placed on a binary mask, then fitted to it and to the gradients."""
    mask = Field((look.arch.teeth_map > 0.5).astype(np.float32), look.arch.cells_to_film)
    if mask.values.sum() < 20:
        return {}
    slots = range(len(fdi.PERMANENT))
    frame = _place(model, mask)
    fitted = adapt(model, frame, model.mean, dict.fromkeys(slots, mask), {}, reach=0.1)
    greys = Field(cv2.GaussianBlur(look.film.astype(np.float32) / 100, (0, 0), frame.unit / 80), np.eye(3))
    fitted = adapt(model, frame, fitted, dict.fromkeys(slots, greys), {}, reach=0.025)
    outlines = {fdi.PERMANENT[slot]: model.outline(fitted[slot], slot, frame) for slot in slots}
    return {number: outline for number, outline in outlines.items() if mask.at(_interior([outline])).mean() > 0.5}


def _place(model: ShapeModel, mask: Field) -> Frame:
    """The position and scale at which the mean model overlaps the mask most."""
    points = transform(mask.to_film, np.argwhere(mask.values)[:, ::-1] + 0.5)
    outlines = [model.outline(mean, slot, Frame(np.zeros(2), 1.0)) for slot, mean in enumerate(model.mean)]
    inside, area = _interior(outlines), sum(cv2.contourArea(outline.astype(np.float32)) for outline in outlines)
    mask_area = len(points) * np.linalg.det(mask.to_film)
    middle = (points.mean(0) + (points.min(0) + points.max(0)) / 2) / 2
    unit = np.ptp(points[:, 0]) / np.ptp(inside[..., 0])
    shifts = np.mgrid[-0.3:0.31:0.1, -0.3:0.31:0.1].reshape(2, -1).T
    frames = [Frame(middle + unit * shift, unit * zoom) for shift in shifts for zoom in np.arange(0.9, 1.4, 0.05)]

    def dice(frame: Frame) -> float:
        own = area * frame.unit**2
        return float(2 * own * mask.at(frame.origin + frame.unit * inside).mean() / (own + mask_area))

    return max(frames, key=dice)


def _interior(outlines: list[Array]) -> Array:
    return np.array([(0.3 * outline.mean(0) + 0.7 * outline)[::3] for outline in outlines])
