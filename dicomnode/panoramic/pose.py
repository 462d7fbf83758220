"""Where a tooth lies, and the upright crop that the tooth network sees of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from dicomnode import fdi
from dicomnode.geometry import Array, scaling, translation


@dataclass(frozen=True)
class Pose:
    """A box along a tooth's long axis."""

    centre: Array
    reach: Array
    """From the centre to the tip of the root."""
    width: float

    @cached_property
    def length(self) -> float:
        return 2 * float(np.hypot(*self.reach))

    @cached_property
    def along(self) -> Array:
        return np.asarray(2 * self.reach / self.length)

    @cached_property
    def across(self) -> Array:
        """To the right, when the tooth is turned so that its root points down."""
        x, y = self.along
        return np.array([y, -x])


def usual_root_direction(number: int) -> Array:
    """Roots point away from the bite, and those of lower molars lean away from the midline."""
    lean = 0.0 if fdi.is_upper(number) else 0.13 * max(fdi.successor(number) % 10 - 3, 0)
    direction = np.array([-lean if fdi.is_right(number) else lean, -1.0 if fdi.is_upper(number) else 1.0])
    return np.asarray(direction / np.hypot(*direction))


def pose_of(outline: Array, root_direction: Array) -> Pose:
    """The box on the principal axis of inertia. A round germ has none, and keeps `root_direction`."""
    moments = cv2.moments(outline.astype(np.float32))
    inertia = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    pull = 0.15 * np.trace(inertia) * np.outer(root_direction, root_direction)
    along = np.linalg.eigh(inertia + pull)[1][:, 1]
    along = along if along @ root_direction >= 0 else -along
    axes = np.array([along, [along[1], -along[0]]])
    projected = outline @ axes.T
    low, high = projected.min(0), projected.max(0)
    return Pose((low + high) / 2 @ axes, along * (high[0] - low[0]) / 2, float(high[1] - low[1]))


def typical_length(poses: Iterable[Pose]) -> float:
    """The length of a whole tooth in this mouth, which germs and remnants must not pull down."""
    return float(np.percentile([pose.length for pose in poses], 60))


def crop_to_film(pose: Pose, typical: float, size: tuple[int, int]) -> Array:
    """The matrix from a crop of `size`, crown up and with the bone on both sides, to the film."""
    length = max(pose.length, 0.8 * typical)
    frame = np.eye(3)
    frame[:2] = np.column_stack([pose.across * (pose.width + 0.4 * length), pose.along * 1.36 * length, pose.centre])
    return frame @ translation(-0.5, -0.5) @ scaling(1 / size[0], 1 / size[1])
