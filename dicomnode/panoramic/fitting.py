"""Fitting the coupled shape model to a picture, by turns lowering the image energy and the shape energy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from dicomnode import fdi
from dicomnode.geometry import Array, transform
from dicomnode.panoramic.measuring import NumberedTooth
from dicomnode.panoramic.pose import pose_of
from dicomnode.panoramic.shape_model import POSE, Frame, ShapeModel

_OUTWARD = (2, 3, 5, 6, 7, 8)
_STEPS = np.linspace(-1, 1, 17)
# The mean squared weight of the shape modes, which is 1 for a typical tooth.
_IMPLAUSIBLE = 7.0


@dataclass(frozen=True)
class Field:
    """A picture in which teeth are brighter than what surrounds them."""

    values: Array
    to_film: Array

    def at(self, points: Array) -> Array:
        """The values at points of the film, of shape (N, M, 2)."""
        where = (transform(np.linalg.inv(self.to_film), points) - 0.5).astype(np.float32)
        return cv2.remap(self.values, where[..., 0], where[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def adapt(
    model: ShapeModel, frame: Frame, start: Array, fields: Mapping[int, Field], held: Mapping[int, Array], reach: float
) -> Array:
    """The parameters of all teeth after those in `fields` have been drawn to edges within `reach` tooth lengths.

    The incisors go first, and teeth further out follow passively until their turn. `held` teeth stay as given.
    """
    fitted = start
    for place in _OUTWARD:
        active = [slot for slot in fields if fdi.PERMANENT[slot] % 10 <= place]
        for _ in range(2 if active else 0):
            seen = dict(held)
            for slot in active:
                edges = _nearest_edges(model.outline(fitted[slot], slot, frame), fields[slot], reach * frame.unit)
                pose = pose_of(edges, frame.pose(fitted[slot], slot).along)
                seen[slot] = model.parameters(edges, pose, slot, frame)
                seen[slot][POSE:] = np.clip(seen[slot][POSE:], -3, 3)
            fitted = model.explain(seen, doubt=0.15)
    return fitted


def repair(teeth: list[NumberedTooth], model: ShapeModel, frame: Frame) -> list[NumberedTooth]:
    """An outline that no tooth of its number has gives way to the model's best fit to the network's map."""
    whole = {fdi.slot(tooth.number): tooth for tooth in teeth if tooth.has_root_in_bone and tooth.kind != "implant"}
    seen = {slot: model.parameters(t.reading.outline, t.reading.pose, slot, frame) for slot, t in whole.items()}
    fields = {
        slot: Field(expit(whole[slot].reading.logits), whole[slot].reading.cells_to_film)
        for slot, parameters in seen.items()
        if (parameters[POSE:] ** 2).sum() > _IMPLAUSIBLE * np.count_nonzero(parameters[POSE:])
    }
    if not fields:
        return teeth
    held = {slot: parameters for slot, parameters in seen.items() if slot not in fields}
    start = model.explain(held | {slot: np.r_[seen[slot][:POSE], 0 * seen[slot][POSE:]] for slot in fields}, doubt=0.3)
    fitted = adapt(model, frame, start, fields, held, reach=0.05)
    mended = {
        whole[slot].number: replace(
            whole[slot].reading, outline=model.outline(fitted[slot], slot, frame), pose=frame.pose(fitted[slot], slot)
        )
        for slot in fields
    }
    return [replace(tooth, reading=mended.get(tooth.number, tooth.reading)) for tooth in teeth]


def _nearest_edges(outline: Array, field: Field, reach: float) -> Array:
    """Each point of a clockwise outline moved along its normal to where the field falls most steeply."""
    tangents = np.roll(outline, -1, 0) - np.roll(outline, 1, 0)
    outward = tangents[:, ::-1] * (1, -1) / np.linalg.norm(tangents, axis=1, keepdims=True)
    profiles = field.at(outline[:, None] + reach * _STEPS[:, None] * outward[:, None])
    falls = -np.gradient(profiles, axis=1)
    # The small constant keeps a point where it is when there is no edge.
    steps = _STEPS[((falls + 0.01) * (1 - 0.5 * _STEPS**2)).argmax(1)]
    return np.asarray(outline + reach * gaussian_filter1d(steps, 1.5, mode="wrap")[:, None] * outward)
