"""What the tooth network learns from one crop: outline, landmarks, kind, type and its own error."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from monai.losses import DiceLoss
from torch import Tensor
from torch.nn import functional

from dicomnode import fdi
from dicomnode.geometry import mirroring, rasterise, rotation, transform, warp
from dicomnode.panoramic import designs
from dicomnode.panoramic.pose import Pose, crop_to_film
from dicomnode.training.panoramic.augment import as_another_device
from dicomnode.training.panoramic.crops import overlapped, reshaped
from dicomnode.training.panoramic.examples import Example, ExampleTooth
from dicomnode.training.panoramic.kinds import allowed_kinds, kind_loss

_WIDTH, _HEIGHT = designs.TOOTH.size
_STRIDE = designs.TOOTH.stride
_TRUST = {0: 0.0, 1: 0.35, 2: 1.0, 3: 1.2}


@dataclass(frozen=True)
class _Subject:
    example: Example
    tooth: ExampleTooth
    pose: Pose
    typical: float


class ToothTask:
    design = designs.TOOTH

    def __init__(self, examples: list[Example]) -> None:
        self.subjects = [
            _Subject(example, tooth, tooth.pose, typical)
            for example in examples
            for typical in [example.typical_length]
            for tooth in example.teeth
        ]
        weights = np.array([_importance(subject.tooth) for subject in self.subjects])
        self.cumulative = np.cumsum(weights / weights.sum())
        self.dice = DiceLoss(reduction="none")

    def sample(self, random: np.random.Generator) -> dict[str, Any]:
        subject = self.subjects[np.searchsorted(self.cumulative[:-1], random.random())]
        tooth, example = subject.tooth, subject.example
        gap = _gap_beside(subject, random) if random.random() < 0.12 else None
        present = gap is None
        to_film = crop_to_film(_jitter(gap or subject.pose, random), subject.typical, designs.TOOTH.size)
        if random.random() < 0.5:
            to_film = to_film @ mirroring(_WIDTH)
        picture = warp(example.film, to_film, designs.TOOTH.size)
        to_crop = np.linalg.inv(to_film)
        outline, points = transform(to_crop, tooth.outline), transform(to_crop, tooth.points)
        if points[0, 0] > points[1, 0]:
            points = points[designs.MIRRORED_LANDMARKS]
        measured = present and bool(np.isfinite(points).all())
        if present and random.random() < 0.6:
            picture, outline, points = reshaped(picture, outline, points, random)
        if present and not tooth.sketched and random.random() < 0.06:
            picture, measured = overlapped(picture, outline, random), False
        in_crop = measured and bool(((points > 0) & (points < designs.TOOTH.size)).all())
        mask = rasterise(outline, designs.TOOTH.size).astype(np.float32)
        typed = present and example.numbers_reliable and tooth.kind not in ("implant", "primary")
        return {
            "picture": as_another_device(picture, random, strength=0.65),
            "mask": cv2.resize(mask, None, fx=1 / _STRIDE, fy=1 / _STRIDE, interpolation=cv2.INTER_AREA),
            "outlined": present and not tooth.sketched,
            "points": np.nan_to_num(points).astype(np.float32),
            "trust": np.float32(_TRUST[tooth.confidence] * in_crop),
            "kinds": allowed_kinds(tooth.kind) | (not present),
            "type": tooth.number % 10 - 1 + 8 * (not fdi.is_upper(tooth.number)) if typed else -1,
            "present": np.float32(present),
        }

    def losses(self, maps: Tensor, scalars: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        outlined, marked = batch["outlined"], batch["trust"] > 0
        logits, mask = maps[outlined, designs.TOOTH_MASK, None], batch["mask"][outlined, None]
        misfit = functional.binary_cross_entropy_with_logits(logits, mask, reduction="none").mean((1, 2, 3))
        tooth_type = functional.cross_entropy(
            scalars[:, designs.TOOTH_TYPE], batch["type"], ignore_index=-1, reduction="none", label_smoothing=0.05
        )
        return {
            "mask": 4 * (misfit.sum() + self.dice(logits.sigmoid(), mask).sum()) / max(len(mask), 1),
            **_landmark_losses(
                maps[marked, designs.TOOTH_LANDMARKS],
                scalars[marked, designs.TOOTH_ERROR],
                batch["points"][marked],
                batch["trust"][marked],
            ),
            "kind": 0.6 * kind_loss(scalars[:, designs.TOOTH_KIND], batch["kinds"]).mean(),
            "type": 0.25 * tooth_type.mean(),
            "present": 0.5
            * functional.binary_cross_entropy_with_logits(scalars[:, designs.TOOTH_PRESENT], batch["present"]),
        }


def _landmark_losses(logits: Tensor, log_error: Tensor, points: Tensor, trust: Tensor) -> dict[str, Tensor]:
    trust = trust / trust.sum().clamp(min=1e-6)
    xs, ys = ((torch.arange(n, device=logits.device) + 0.5) * _STRIDE for n in (logits.shape[3], logits.shape[2]))
    log_heat = logits.flatten(2).log_softmax(2).view(logits.shape)
    spread = logits.new_tensor([2.0, 2.0, 2.0, 2.0, 3.0])[:, None]
    across = (-0.5 * ((xs - points[..., :1]) / spread) ** 2).softmax(2)
    along = (-0.5 * ((ys - points[..., 1:]) / spread) ** 2).softmax(2)
    surprise = -(log_heat * along[..., None] * across[..., None, :]).sum((2, 3)).mean(1)
    heat = log_heat.exp()
    found = torch.stack([heat.sum(2) @ xs, heat.sum(3) @ ys], 2)
    error = (_crest_percent(found) - _crest_percent(points)).abs().clamp(max=40)
    # The Laplace likelihood, whose best scale is the expected absolute error.
    doubt = error.detach() * (-log_error).exp() + log_error
    return {
        "heat": 0.6 * surprise @ trust,
        "points": 0.12 * ((found - points).abs() @ logits.new_tensor([0.5, 1.0])).mean(1) @ trust,
        "crest": 0.15 * error.mean(1) @ trust,
        "error": 0.1 * doubt.mean(1) @ trust,
    }


def _crest_percent(points: Tensor) -> Tensor:
    """Left and right, for points of shape (N, 5, 2)."""
    root, step = points[:, 4:] - points[:, :2], points[:, 2:4] - points[:, :2]
    return 100 * (root * step).sum(2) / root.square().sum(2).clamp(min=400)


def _importance(tooth: ExampleTooth) -> float:
    """Teeth with sure landmarks come up more often, and the few with deep bone loss most of all."""
    rare = 1.0 if tooth.kind in ("implant", "root", "primary") else 0.0
    if tooth.confidence < 2 or not np.isfinite(tooth.points).all():
        return 0.5 + 2 * rare
    worst = float(_crest_percent(torch.from_numpy(tooth.points[None] * 4)).max())
    return 1 + rare / 2 + float(np.clip((worst - 20) / 6, 0, 3.2))


def _jitter(pose: Pose, random: np.random.Generator) -> Pose:
    """As far off as the arch network is, and now and then much further."""
    amount = 2.0 if random.random() < 0.15 else 1.0
    along, across, turn, longer, wider = amount * random.normal(0, [0.03, 0.07, 0.06, 0.06, 0.09])
    centre = pose.centre + 2 * along * pose.reach + np.clip(across, -0.25, 0.25) * pose.width * pose.across
    return Pose(centre, rotation(turn)[:2, :2] @ pose.reach * np.exp(longer), pose.width * np.exp(wider))


def _gap_beside(subject: _Subject, random: np.random.Generator) -> Pose | None:
    """A place next to a tooth where there is none: bare bone, a pontic, or the contact of two teeth."""
    pose, example = subject.pose, subject.example
    if example.unknown or not example.numbers_reliable:
        return None
    centre = pose.centre + pose.across * pose.width * random.choice([-1, 1]) * random.uniform(0.8, 1.5)
    for tooth in example.teeth:
        if cv2.pointPolygonTest(tooth.outline.astype(np.float32), centre.tolist(), True) > -0.15 * pose.width:
            return None
    return Pose(centre, pose.reach, pose.width)
