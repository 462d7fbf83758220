"""Reading each tooth on its own crop with the tooth network."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, softmax

from dicomnode.geometry import Array, mirroring, resample, scaling, trace, transform, warp
from dicomnode.inference.interface import Network
from dicomnode.inference.views import Views
from dicomnode.panoramic import designs
from dicomnode.panoramic.pose import Pose, crop_to_film, pose_of

_WIDTH, _HEIGHT = designs.TOOTH.size
_STRIDE = designs.TOOTH.stride
_CELLS = _WIDTH // _STRIDE, _HEIGHT // _STRIDE
_MIRROR = mirroring(_WIDTH)
_OUTLINE_POINTS = 100


@dataclass(frozen=True)
class ToothReading:
    """Points are in the film's pixels."""

    logits: Array
    """Of the tooth's mask, cell by cell."""
    cells_to_film: Array
    outline: Array
    pose: Pose
    points: Array
    """In the order of designs.LANDMARKS."""
    spreads: Array
    """The standard deviation of each point's heat map along the tooth."""
    errors: Array
    """The expected error of the crest percentage, left and right."""
    kinds: Array
    types: Array
    present: float


def read_teeth(
    film: Array, poses: list[Pose], typical: float, network: Network, mirrored: bool = False
) -> list[ToothReading | None]:
    """A reading for each pose, or None where the crop shows no outline."""
    if not poses:
        return []
    frames = [crop_to_film(pose, typical, designs.TOOTH.size) for pose in poses]
    frames = [frame @ _MIRROR for frame in frames] if mirrored else frames
    maps, scalars = network(Views(film, frames, designs.TOOTH.size))
    places, spreads = _locate(maps[:, designs.TOOTH_LANDMARKS])
    order, sides = (designs.MIRRORED_LANDMARKS, [1, 0]) if mirrored else (list(range(5)), [0, 1])
    readings: list[ToothReading | None] = []
    for index, (pose, frame) in enumerate(zip(poses, frames, strict=True)):
        logits, to_film = maps[index, designs.TOOTH_MASK], frame @ scaling(_STRIDE, _STRIDE)
        outline = _outline(logits, to_film)
        readings.append(
            None
            if outline is None
            else ToothReading(
                logits=logits,
                cells_to_film=to_film,
                outline=outline,
                pose=pose_of(outline, pose.along),
                points=transform(to_film, places[index, order]),
                spreads=spreads[index, order] * np.hypot(*to_film[:2, 1]),
                errors=np.exp(scalars[index, designs.TOOTH_ERROR][sides]),
                kinds=softmax(scalars[index, designs.TOOTH_KIND]),
                types=softmax(scalars[index, designs.TOOTH_TYPE]),
                present=float(expit(scalars[index, designs.TOOTH_PRESENT])),
            )
        )
    return readings


def combined(first: ToothReading, second: ToothReading) -> ToothReading:
    """The mean of two readings of one tooth, on the second's crop."""
    earlier = warp(first.logits, np.linalg.solve(first.cells_to_film, second.cells_to_film), _CELLS)
    logits = (earlier + second.logits) / 2
    outline = _outline(logits, second.cells_to_film)
    if outline is None:
        return first
    apart = (first.points - second.points) @ second.pose.along / 2
    return ToothReading(
        logits=logits,
        cells_to_film=second.cells_to_film,
        outline=outline,
        pose=pose_of(outline, first.pose.along),
        points=(first.points + second.points) / 2,
        spreads=np.sqrt((first.spreads**2 + second.spreads**2) / 2 + apart**2),
        errors=(first.errors + second.errors) / 2,
        kinds=(first.kinds + second.kinds) / 2,
        types=(first.types + second.types) / 2,
        present=(first.present + second.present) / 2,
    )


def overlap(first: ToothReading, second: ToothReading) -> float:
    """The share of the smaller tooth that lies within the other."""
    apart, larger = first.pose.centre - second.pose.centre, max(first.pose, second.pose, key=lambda pose: pose.length)
    if abs(apart @ larger.across) > 0.6 * larger.width or abs(apart @ larger.along) > 0.6 * larger.length:
        return 0.0
    to_second = np.linalg.solve(second.cells_to_film, first.cells_to_film)
    shared = (first.logits > 0) & (warp(second.logits, to_second, _CELLS, border=cv2.BORDER_CONSTANT) > 0)
    smaller = min((first.logits > 0).sum(), (second.logits > 0).sum() / abs(np.linalg.det(to_second)))
    return float(shared.sum() / smaller)


def _locate(logits: Array) -> tuple[Array, Array]:
    """The mean of each heat map (N, 5, h, w), and its spread down the crop, in cells."""
    heat = softmax(logits, (2, 3))
    xs, ys = (np.arange(count) + 0.5 for count in _CELLS)
    down = heat.sum(3)
    x, y = heat.sum(2) @ xs, down @ ys
    return np.stack([x, y], 2), np.sqrt(np.maximum(down @ ys**2 - y**2, 0))


def _outline(logits: Array, cells_to_film: Array) -> Array | None:
    traced = trace(logits, 0.0)
    if traced is None:
        return None
    smooth = gaussian_filter1d(resample(traced, 4 * _OUTLINE_POINTS), 1.5, axis=0, mode="wrap")[::4]
    outline = transform(cells_to_film, smooth)
    return outline if cv2.contourArea(outline.astype(np.float32)) > 16 else None
