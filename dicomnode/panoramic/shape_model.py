"""The coupled shape model: a point distribution model for each tooth, and one joint model of all 32.

A tooth's parameters are its pose (x, y, angle, log length, log width) and the weights of its shape modes.
Across a mouth they are `mean + loadings @ z + noise`, with z standard normal, so the model conditions in
closed form on whichever teeth are present. Places are measured in typical tooth lengths from the teeth's middle.
"""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from dicomnode import fdi
from dicomnode.geometry import Array, resample, signed_area
from dicomnode.panoramic.pose import Pose, pose_of, typical_length

POINTS = 100
POSE = 5


@dataclass(frozen=True)
class Frame:
    """The origin and unit that take a mouth's poses to the model's."""

    origin: Array
    unit: float

    @classmethod
    def around(cls, poses: list[Pose]) -> "Frame":
        return cls(np.mean([pose.centre for pose in poses], 0), typical_length(poses))

    def describe(self, pose: Pose, slot: int) -> Array:
        x, y = pose.along * _root_sign(slot)
        sizes = np.log([pose.length / self.unit, pose.width / self.unit])
        return np.array([*(pose.centre - self.origin) / self.unit, np.arctan2(-x, y), *sizes])

    def pose(self, parameters: Array, slot: int) -> Pose:
        length, width = self.unit * np.exp(parameters[3:POSE])
        along = np.array([-np.sin(parameters[2]), np.cos(parameters[2])]) * _root_sign(slot)
        return Pose(self.origin + self.unit * parameters[:2], along * length / 2, float(width))


def _root_sign(slot: int) -> int:
    return -1 if slot < len(fdi.UPPER) else 1


def outline_from_crown(outline: Array, pose: Pose) -> Array:
    """100 evenly spaced points, clockwise from the middle of the crown."""
    dense = resample(outline if signed_area(outline) > 0 else outline[::-1], 4 * POINTS)
    offsets = dense - pose.centre
    start = np.argmin(np.abs(offsets @ pose.across) + pose.length * (offsets @ pose.along > 0))
    return np.roll(dense, -start, 0)[::4]


def landmark_shape(outline: Array, pose: Pose) -> Array:
    """An outline as complex points of unit norm, root down."""
    shape = outline_from_crown(outline, pose) @ (pose.across + 1j * pose.along)
    shape -= shape.mean()
    return np.asarray(shape / np.linalg.norm(shape))


def procrustes(shape: Array, reference: Array) -> Array:
    """`shape` turned and scaled onto `reference`, as a vector of 100 x then 100 y."""
    aligned = shape * np.vdot(shape, reference)
    return np.concatenate([aligned.real, aligned.imag])


def as_complex(vector: Array) -> Array:
    return vector[:POINTS] + 1j * vector[POINTS:]


@dataclass(frozen=True)
class ShapeModel:
    """The first axis of every array follows fdi.PERMANENT. Teeth with fewer modes are padded with zeros."""

    shapes: Array
    """(32, 200): mean shapes."""
    modes: Array
    """(32, modes, 200): each scaled to one standard deviation."""
    mean: Array
    """(32, parameters)"""
    loadings: Array
    """(32, parameters, factors)"""
    noise: Array
    """(32, parameters): the variance that the factors leave."""

    @classmethod
    def load(cls, path: Path) -> "ShapeModel":
        return cls(**{name: array.astype(float) for name, array in load_file(path).items()})

    def save(self, path: Path) -> None:
        save_file({f.name: np.ascontiguousarray(getattr(self, f.name), np.float16) for f in fields(self)}, path)
        path.chmod(0o644)

    def parameters(self, outline: Array, pose: Pose, slot: int, frame: Frame) -> Array:
        shape = procrustes(landmark_shape(outline, pose), as_complex(self.shapes[slot]))
        modes = self.modes[slot]
        weights = modes @ (shape - self.shapes[slot]) / np.maximum((modes**2).sum(1), 1e-12)
        return np.concatenate([frame.describe(pose, slot), weights])

    def outline(self, parameters: Array, slot: int, frame: Frame) -> Array:
        shape = (self.shapes[slot] + parameters[POSE:] @ self.modes[slot]).reshape(2, POINTS).T
        own, pose = pose_of(shape, np.array([0.0, 1.0])), frame.pose(parameters, slot)
        shares = (shape - own.centre) @ np.array([own.across / own.width, own.along / own.length]).T
        return np.asarray(pose.centre + shares @ np.array([pose.across * pose.width, pose.along * pose.length]))

    def explain(self, seen: dict[int, Array], doubt: float) -> Array:
        """The parameters of all 32 teeth with the least energy, given those `seen` at some slots.

        The energy is the squared distance from what was seen, whose variance is `doubt` times the model's
        noise, plus the squared Mahalanobis distance from the mean configuration.
        """
        slots = list(seen)
        offsets = np.array(list(seen.values())) - self.mean[slots]
        loadings = self.loadings[slots].reshape(offsets.size, -1)
        weighted = loadings.T / ((1 + doubt) * self.noise[slots].ravel())
        factors = np.linalg.solve(weighted @ loadings + np.eye(len(weighted)), weighted @ offsets.ravel())
        fitted: Array = self.mean + self.loadings @ factors
        fitted[slots] += (offsets + self.mean[slots] - fitted[slots]) / (1 + doubt)
        return fitted
