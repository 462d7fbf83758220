"""Finding teeth with the arch network: a look at the whole film, then a closer one at the dentition."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit, softmax

from dicomnode import fdi
from dicomnode.geometry import Array, mirroring, scaling, transform, translation
from dicomnode.inference.interface import Network
from dicomnode.inference.views import Views
from dicomnode.panoramic import designs
from dicomnode.panoramic.pose import Pose

_WIDTH, _HEIGHT = designs.ARCH.size
_STRIDE = designs.ARCH.stride
CELL_CENTRES = (np.mgrid[: _HEIGHT // _STRIDE, : _WIDTH // _STRIDE][::-1].transpose(1, 2, 0) + 0.5) * _STRIDE
MIRROR = mirroring(_WIDTH)
# Low, since the tooth network and the shape model turn down what is no tooth.
_FAINTEST_PEAK = 0.18
_MOST_CANDIDATES = 64
_MIRRORED_SLOTS = [fdi.slot(fdi.mirrored(number)) for number in fdi.PERMANENT]


@dataclass(frozen=True)
class Candidate:
    pose: Pose
    peak: float
    slots: Array
    """The probability of each place in fdi.PERMANENT."""
    kinds: Array
    """The probability of each of designs.KINDS."""


@dataclass(frozen=True)
class ArchReading:
    panoramic: float
    """The probability that the picture is an upright panoramic radiograph."""
    candidates: list[Candidate]
    teeth_map: Array
    """The probability of tooth, cell by cell."""
    cells_to_film: Array


def read_arch(film: Array, network: Network) -> ArchReading:
    whole = box_to_film(np.array([(0, 0), film.shape[::-1]], float))
    maps, scalars = network(views(film, whole))
    poses = [candidate.pose for candidate in _candidates(maps[0], whole) if candidate.peak > 0.3]
    corners = [p.centre + a * p.reach + b * p.width * p.across for p in poses for a in (-1, 1) for b in (-0.4, 0.4)]
    close = box_to_film(dentition_box(np.array(corners or [np.divide(film.shape[::-1], 2)]), film.shape))
    (plain, mirrored), close_scalars = network(views(film, close, close @ MIRROR))
    mean = (plain + _unmirror(mirrored)) / 2
    return ArchReading(
        panoramic=float(expit((scalars.mean() + close_scalars.mean()) / 2)),
        candidates=_candidates(mean, close),
        teeth_map=expit(mean[designs.ARCH_TEETH]),
        cells_to_film=close @ scaling(_STRIDE, _STRIDE),
    )


def dentition_box(points: Array, film_shape: tuple[int, ...]) -> Array:
    """Two corners around the teeth, wide enough to show both jaws when few teeth are left."""
    size = np.array(film_shape[::-1], float)
    low = np.minimum(points.min(0) - size * (0.03, 0.04), size * (0.24, 0.3))
    high = np.maximum(points.max(0) + size * (0.03, 0.04), size * (0.76, 0.75))
    return np.array([low, high])


def box_to_film(box: Array) -> Array:
    """The matrix from the network's input to the part of the film between two corners."""
    return translation(*box[0]) @ scaling(*((box[1] - box[0]) / designs.ARCH.size))


def views(film: Array, *to_film: Array) -> Views:
    return Views(film, to_film, designs.ARCH.size, black_border=True, oversampling=2)


def _unmirror(maps: Array) -> Array:
    maps = maps[..., ::-1].copy()
    maps[designs.ARCH_POSE][[0, 2]] *= -1
    maps[designs.ARCH_NUMBER] = maps[designs.ARCH_NUMBER][_MIRRORED_SLOTS]
    return maps


def _candidates(maps: Array, to_film: Array) -> list[Candidate]:
    """One for each peak of the centre map, strongest first, described by the cells around it."""
    centres = expit(maps[designs.ARCH_CENTRES])
    rows, columns = np.nonzero((centres >= cv2.dilate(centres, np.ones((5, 3)))) & (centres > _FAINTEST_PEAK))
    candidates = []
    for index in np.argsort(-centres[rows, columns])[:_MOST_CANDIDATES]:
        row, column = rows[index], columns[index]
        around = np.s_[max(row - 3, 0) : row + 4, max(column - 1, 0) : column + 2]
        weights = centres[around].ravel() ** 2 / (centres[around] ** 2).sum()
        cells = maps[:, around[0], around[1]].reshape(len(maps), -1)
        numbers = cells[designs.ARCH_POSE] @ weights * designs.POSE_UNITS
        centre = weights @ CELL_CENTRES[around].reshape(-1, 2) + numbers[:2]
        pose = Pose(transform(to_film, centre), to_film[:2, :2] @ numbers[2:4], 1.0)
        if pose.length < 4 or numbers[4] < 1:
            continue
        width = numbers[4] / np.linalg.norm(np.linalg.solve(to_film[:2, :2], pose.across))
        slots, kinds = (softmax(cells[part], 0) @ weights for part in (designs.ARCH_NUMBER, designs.ARCH_KIND))
        candidates.append(Candidate(Pose(pose.centre, pose.reach, width), float(centres[row, column]), slots, kinds))
    return candidates
