"""Learning the coupled shape model from outlined mouths, each of which lacks some teeth."""

import numpy as np

from dicomnode import fdi
from dicomnode.errors import DicomnodeError
from dicomnode.geometry import Array
from dicomnode.panoramic.pose import Pose, pose_of, usual_root_direction
from dicomnode.panoramic.shape_model import POSE, Frame, ShapeModel, as_complex, landmark_shape, procrustes
from dicomnode.training.panoramic.examples import Example

_KEPT_VARIANCE = 0.95
_FACTORS = 48
FEWEST_OUTLINES = 40
"""Of every tooth, counting its mirror image."""

Mouth = dict[int, tuple[Array, Pose]]


class TooFewOutlinesError(DicomnodeError):
    pass


def learn_shape_model(examples: list[Example]) -> ShapeModel:
    mouths = [
        mouth
        for example in examples
        for mirror in (False, True)
        if example.numbers_reliable and len(mouth := _mouth(example, mirror)) >= 4
    ]
    slots = range(len(fdi.PERMANENT))
    outlines = [[landmark_shape(*mouth[slot]) for mouth in mouths if slot in mouth] for slot in slots]
    if min(map(len, outlines)) < FEWEST_OUTLINES:
        raise TooFewOutlinesError(f"A shape model needs {FEWEST_OUTLINES // 2} outlines of every tooth on each side.")
    shapes, modes = zip(*map(_point_distribution, outlines), strict=True)
    most = max(map(len, modes))
    padded = np.array([np.pad(own, ((0, most - len(own)), (0, 0))) for own in modes])
    unjoined = ShapeModel(np.array(shapes), padded, *np.empty((3, 0)))
    table = np.full((len(mouths), len(slots), POSE + most), np.nan)
    for row, mouth in zip(table, mouths, strict=True):
        frame = Frame.around([pose for _, pose in mouth.values()])
        for slot, (outline, pose) in mouth.items():
            row[slot] = unjoined.parameters(outline, pose, slot, frame)
    return ShapeModel(unjoined.shapes, padded, *_joint_model(table))


def _mouth(example: Example, mirror: bool) -> Mouth:
    mouth = {}
    for tooth in example.teeth:
        if not tooth.sketched and tooth.kind not in ("implant", "root", "primary"):
            number = fdi.mirrored(tooth.number) if mirror else tooth.number
            outline = tooth.outline * (-1 if mirror else 1, 1)
            mouth[fdi.slot(number)] = outline, pose_of(outline, usual_root_direction(number))
    return mouth


def _point_distribution(shapes: list[Array]) -> tuple[Array, Array]:
    """Generalised Procrustes analysis, then the principal components that hold 95% of the variance."""
    reference = np.mean(shapes, 0)
    for _ in range(3):
        aligned = np.array([procrustes(shape, reference / np.linalg.norm(reference)) for shape in shapes])
        reference = as_complex(aligned.mean(0))
    _, singular, directions = np.linalg.svd(aligned - aligned.mean(0), full_matrices=False)
    count = np.searchsorted(np.cumsum(singular**2) / (singular**2).sum(), _KEPT_VARIANCE) + 1
    return aligned.mean(0), directions[:count] * singular[:count, None] / np.sqrt(len(shapes) - 1)


def _joint_model(table: Array) -> tuple[Array, Array, Array]:
    """Factor analysis by expectation maximisation: PCA with a noise of its own for each parameter."""
    seen = np.isfinite(table).reshape(len(table), -1)
    mean = np.nanmean(table, 0)
    offsets = np.nan_to_num(table - mean).reshape(seen.shape)
    # Shapes are many numbers that say little about their neighbours, so they must not take all the factors.
    damping = np.broadcast_to(np.where(np.arange(mean.shape[1]) < POSE, 1.0, 8.0), mean.shape).ravel()
    spread = np.sqrt((offsets**2).sum(0) / seen.sum(0)) + 1e-3
    _, singular, directions = np.linalg.svd(offsets / spread / damping, full_matrices=False)
    count = min(_FACTORS, len(table) // 8)
    loadings = (directions[:count].T * singular[:count]) * spread[:, None] / np.sqrt(len(table))
    noise = 0.3 * spread**2
    for _ in range(25):
        weights = seen / (noise * damping)
        outer = (loadings[:, :, None] * loadings[:, None]).reshape(len(loadings), -1)
        covariance = np.linalg.inv((weights @ outer).reshape(-1, count, count) + np.eye(count))
        factors = np.einsum("nij,nj->ni", covariance, (weights * offsets) @ loadings)
        second = (covariance + factors[:, :, None] * factors[:, None]).reshape(len(table), -1)
        moments = (seen.T @ second).reshape(-1, count, count) + 3 * np.eye(count)
        cross = offsets.T @ factors
        loadings = np.linalg.solve(moments, cross[..., None])[..., 0]
        noise = np.maximum(((offsets**2).sum(0) - (loadings * cross).sum(1)) / seen.sum(0), 4e-4)
    loadings = np.concatenate([loadings.reshape(*mean.shape, count), _placement_factors(mean)], 2)
    return mean, loadings, noise.reshape(mean.shape)


def _placement_factors(mean: Array) -> Array:
    """Shifts, magnifications and a turn of the whole mouth, wider than any one device shows."""
    x, y = mean[:, 0], mean[:, 1]
    factors = np.zeros((*mean.shape, 5))
    factors[:, 0, 0] = factors[:, 1, 1] = 2.0
    factors[:, 0, 2], factors[:, 4, 2] = 0.15 * x, 0.15
    factors[:, 1, 3], factors[:, 3, 3] = 0.1 * y, 0.1
    factors[:, 0, 4], factors[:, 1, 4], factors[:, 2, 4] = -0.04 * y, 0.04 * x, 0.04
    return factors
