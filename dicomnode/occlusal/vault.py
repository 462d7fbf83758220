"""How the palate moves between two photographs: as a plane would, plus parallax in proportion to its depth.

Only the palate is fitted. Its walls lie at all depths, so they tell how far the camera has moved,
and with that where the crowns above them would be seen if they had stayed in place.
"""

from dataclasses import dataclass

import numpy as np

from dicomnode import fdi
from dicomnode.geometry import Array

# These tables were fitted for the least false movement on same-sitting training pairs.
_DEPTH_BY_DISTANCE = (0.0, 0.1, 0.2, 0.3, 0.4), (0.0, 0.22, 0.57, 0.96, 1.05)
"""By distance from the row of teeth, in arch widths."""
_DEPTH_BY_SETBACK = (0.15, 0.4, 0.7, 1.0), (0.7, 0.78, 1.0, 0.79)
"""A factor, from the incisors at 0 to the last molars at 1."""
_DEPTH_BY_PLACE = (1, 3, 5, 7), (0.24, 0.1, 0.0, 0.06)
"""Of a crown's visible face, which slopes into the palate at the front."""
_SPREADS = np.array([*[10.0] * 6, 0.008, 0.008, 0.5, 0.5, 0.035])
"""Of the parameters: six affine, two of perspective, then the camera's steps across, along and nearer."""

_TOLERANCES = (6.0, 3.0, 2.0, 1.5, 1.2, 1.0, 1.0)
_AGREEING = 2.0
_OVERLAP = 8
"""Patches overlap, so about this many are worth one independent match."""


def crown_depth(numbers: Array | int) -> Array:
    return np.atleast_1d(np.interp(numbers % 10, *_DEPTH_BY_PLACE))


class Vault:
    """The shape of the palate, guessed from the row of teeth in an upright view."""

    def __init__(self, centres: dict[int, Array]) -> None:
        self.row = np.array([centres[number] for number in sorted(centres, key=fdi.slot)])
        self.middle = (self.row.min(0) + self.row.max(0)) / 2
        self.width, self.length = np.maximum(np.ptp(self.row, axis=0), 1).tolist()

    def depth(self, points: Array) -> Array:
        """From 0 at the premolars' cusps to about 1 at the top of the palate."""
        backward = np.array([0, self.width])
        row = np.vstack([self.row[0] + backward, self.row, self.row[-1] + backward])
        offsets, steps = points[:, None] - row[:-1], np.diff(row, axis=0)
        along = np.clip((offsets * steps).sum(2) / ((steps**2).sum(1) + 1e-9), 0, 1)
        distance = np.linalg.norm(offsets - along[..., None] * steps, axis=2).min(1) / self.width
        setback = (points[:, 1] - self.middle[1]) / self.length + 0.5
        depths: Array = np.interp(distance, *_DEPTH_BY_DISTANCE) * np.interp(setback, *_DEPTH_BY_SETBACK)
        return depths

    def basis(self, points: Array, depths: Array) -> Array:
        """How far each parameter moves each point: (N, 2, parameters)."""
        x, y = ((points - self.middle) / self.width).T
        one, zero = np.ones_like(x), np.zeros_like(x)
        across = [one, x, y, zero, zero, zero, x * x, x * y, depths * one, zero, depths * x]
        along = [zero, zero, zero, one, x, y, x * y, y * y, zero, depths * one, depths * y]
        basis: Array = np.array([across, along]).transpose(2, 0, 1) * self.width
        return basis


@dataclass(frozen=True)
class Motion:
    vault: Vault
    parameters: Array
    covariance: Array
    matches: Array
    """The points whose matches it explains."""

    def at_depth(self, points: Array, depths: Array) -> Array:
        """Where points that have not moved are seen."""
        moved: Array = points + self.vault.basis(points, depths) @ self.parameters
        return moved

    def of_palate(self, points: Array) -> Array:
        return self.at_depth(points, self.vault.depth(points))

    @property
    def parallax(self) -> float:
        """Between the crowns and the top of the palate, in arch widths."""
        return float(np.hypot(*self.parameters[8:10]))

    @property
    def doubt(self) -> float:
        """The standard error at the crowns, in arch widths."""
        basis = self.vault.basis(self.vault.row, np.zeros(1))
        return float(np.sqrt(np.einsum("nij,jk,nik->n", basis, self.covariance, basis).mean()) / self.vault.width)


def fit_motion(vault: Vault, points: Array, targets: Array, weights: Array, start: Array) -> Motion:
    """A robust fit to matches with (N, 2, 2) `weights`, from a first guess `start` at their targets."""
    basis, shifts, misses = vault.basis(points, vault.depth(points)), targets - points, targets - start
    sizes = np.trace(weights, axis1=1, axis2=2)[:, None, None] / 2
    for tolerance in _TOLERANCES:
        squares = np.einsum("ni,nij,nj->n", misses, weights / sizes, misses)
        trust = 1 / (1 + squares / tolerance**2) ** 2
        variance = _OVERLAP * (trust @ squares / trust.sum() + 0.002) * np.median(sizes)
        weighted = (trust[:, None, None] * weights @ basis).reshape(-1, len(_SPREADS)) / variance
        covariance = np.linalg.inv(weighted.T @ basis.reshape(-1, len(_SPREADS)) + np.diag(_SPREADS**-2.0))
        parameters = covariance @ weighted.T @ shifts.ravel()
        misses = shifts - basis @ parameters
    return Motion(vault, parameters, covariance, points[np.hypot(*misses.T) < _AGREEING])
