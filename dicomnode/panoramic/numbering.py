"""Numbering the whole arch at once, by what the networks see and where the shape model expects teeth.

A beam search takes the teeth from the incisors outward. Each hypothesis carries the shape model conditioned
on the teeth that it has numbered, so a number is judged by how well the tooth's pose follows from the others.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from dicomnode import fdi
from dicomnode.geometry import Array
from dicomnode.panoramic.pose import Pose
from dicomnode.panoramic.shape_model import POSE, Frame, ShapeModel

NUMBERS = fdi.PERMANENT + fdi.PRIMARY
_BEAM = 24
_MOST_CHOICES = 5
_SHAPE_WEIGHT = 0.4
# Student's t, since real teeth tip and drift further than a normal distribution allows.
_DEGREES_OF_FREEDOM = 6
# The log density of a pose that is neither evidence for a number nor against it.
_NEUTRAL_DENSITY = 5.0
_WORST_EVIDENCE = -7.0
# How much more each pose parameter varies than in a whole tooth. An implant keeps little but its place along the jaw.
_STUNTED_VARIANCE = np.array([3, 20, 3, 20, 20])
_IMPLANT_VARIANCE = np.array([12, 150, 15, 200, 200])


@dataclass(frozen=True)
class Evidence:
    """What the networks say of one possible tooth."""

    pose: Pose
    present: float
    numbers: Array
    """The probability of each of NUMBERS."""
    stunted: float = 0.0
    """The probability of a remnant or a germ."""
    implant: float = 0.0

    @property
    def whole(self) -> float:
        return 1 - self.stunted - self.implant


@dataclass(frozen=True)
class Numbered:
    number: int | None
    confidence: float
    misfit: float
    """The squared Mahalanobis distance of the pose from where earlier teeth put it; 0 without a permanent number."""


def number_together(evidence: list[Evidence], model: ShapeModel, frame: Frame) -> list[Numbered]:
    factors = model.loadings.shape[2]
    scores, means, covariances = np.zeros(1), np.zeros((1, factors)), np.eye(factors)[None]
    chosen, misfits = np.full((1, len(evidence)), -1), np.zeros((1, len(evidence)))
    for index in np.argsort([NUMBERS[tooth.numbers.argmax()] % 10 - tooth.present for tooth in evidence]):
        tooth = evidence[index]
        likeliest = np.argsort(-tooth.numbers)[:_MOST_CHOICES]
        choices = np.array([-1, *likeliest[tooth.numbers[likeliest] > 1e-3]])
        prior = np.log(np.r_[1 - tooth.present, tooth.present * tooth.numbers[choices[1:]]] + 1e-9)
        updates = [_Update(tooth, choice, model, frame, means, covariances) for choice in choices]
        options = scores[:, None] + prior + _SHAPE_WEIGHT * np.column_stack([u.evidence for u in updates])
        options[:, 1:][(chosen[:, :, None] == choices[1:]).any(1)] = -np.inf
        best = np.argsort(-options, axis=None)[:_BEAM]
        best = best[options.flat[best] > options.max() - 10]
        parents, picks = np.unravel_index(best, options.shape)
        scores, chosen, misfits = options.flat[best], chosen[parents], misfits[parents]
        chosen[:, index] = choices[picks]
        means, covariances = means[parents], covariances[parents]
        for pick in np.unique(picks):
            updates[pick].apply(parents[picks == pick], picks == pick, means, covariances)
            misfits[picks == pick, index] = updates[pick].misfit[parents[picks == pick]]
    confidences = softmax(scores) @ (chosen == chosen[0])
    return [
        Numbered(NUMBERS[choice] if choice >= 0 else None, float(confidence), float(misfit))
        for choice, confidence, misfit in zip(chosen[0], confidences, misfits[0], strict=True)
    ]


class _Update:
    """A Kalman update of every hypothesis by one tooth at one place. Only permanent teeth are in the model."""

    def __init__(
        self, tooth: Evidence, choice: int, model: ShapeModel, frame: Frame, means: Array, covariances: Array
    ) -> None:
        self.in_model = 0 <= choice < len(fdi.PERMANENT)
        self.evidence = self.misfit = np.zeros(len(means))
        if not self.in_model:
            return
        loadings = model.loadings[choice, :POSE]
        noise = model.noise[choice, :POSE] * (
            1.5 + tooth.stunted * _STUNTED_VARIANCE + tooth.implant * _IMPLANT_VARIANCE
        )
        self.surprise = frame.describe(tooth.pose, choice) - model.mean[choice, :POSE] - means @ loadings.T
        self.cross = covariances @ loadings.T
        self.spread = loadings @ self.cross + np.diag(noise)
        self.misfit = (self.surprise * np.linalg.solve(self.spread, self.surprise[..., None])[..., 0]).sum(1)
        tail = (_DEGREES_OF_FREEDOM + POSE) / 2 * np.log1p(self.misfit / _DEGREES_OF_FREEDOM)
        # The model's own vagueness is left out: it says nothing about whether the tooth is there.
        sharpness = -0.5 * np.log(model.noise[:, :POSE]).sum(1)
        self.evidence = np.maximum(
            _NEUTRAL_DENSITY - tail + 0.3 * (sharpness[choice] - sharpness.mean()), _WORST_EVIDENCE
        )

    def apply(self, parents: Array, children: Array, means: Array, covariances: Array) -> None:
        """Update the `children` rows, which are copies of the hypotheses at `parents`."""
        if not self.in_model:
            return
        # An outlier moves the model less.
        trust = np.minimum((_DEGREES_OF_FREEDOM + POSE) / (_DEGREES_OF_FREEDOM + self.misfit[parents]), 1.0)
        gain = trust[:, None, None] * self.cross[parents] @ np.linalg.inv(self.spread[parents])
        means[children] += (gain @ self.surprise[parents, :, None])[..., 0]
        covariances[children] -= gain @ self.cross[parents].mT
