"""What the arch network learns: where each tooth is, its number and kind, and what is no panoramic."""

from typing import Any

import cv2
import numpy as np
from monai.losses import DiceLoss
from torch import Tensor
from torch.nn import functional

from dicomnode import fdi
from dicomnode.geometry import Array, rotation, transform, translation
from dicomnode.panoramic import designs
from dicomnode.panoramic.arch import CELL_CENTRES, MIRROR, box_to_film, dentition_box, views
from dicomnode.panoramic.pose import Pose, pose_of, usual_root_direction
from dicomnode.training.panoramic.augment import as_another_device
from dicomnode.training.panoramic.dentistry import worn_mouth
from dicomnode.training.panoramic.examples import Example, ExampleTooth
from dicomnode.training.panoramic.impostors import impostor
from dicomnode.training.panoramic.kinds import allowed_kinds, kind_loss
from dicomnode.training.panoramic.positioning import repositioned

_WIDTH, _HEIGHT = designs.ARCH.size
_STRIDE = designs.ARCH.stride
_CELLS = _HEIGHT // _STRIDE, _WIDTH // _STRIDE


class ArchTask:
    design = designs.ARCH

    def __init__(self, examples: list[Example]) -> None:
        self.examples = examples
        weights = np.array([_rarity(example) for example in examples])
        self.chances = weights / weights.sum()
        self.dice = DiceLoss(batch=True)

    def sample(self, random: np.random.Generator) -> dict[str, Any]:
        example = self.examples[random.choice(len(self.examples), p=self.chances)]
        if random.random() < 0.75:
            example = repositioned(example, random)
        field = _exposed_field(example, random)
        window = np.s_[field[0, 1] : field[1, 1], field[0, 0] : field[1, 0]]
        if random.random() < 0.08:
            picture = as_another_device(impostor(example.film[window], random), random)
            return _targets([], []) | {"picture": picture, "panoramic": 0.0, "known": np.zeros(_CELLS, np.float32)}
        film, teeth = example.film, example.teeth
        if random.random() < 0.3:
            film, teeth = worn_mouth(example, random)
        exposed = np.zeros_like(film)
        exposed[window] = film[window]
        mirror = random.random() < 0.5
        to_film = _random_view(field, teeth, random) @ (MIRROR if mirror else np.eye(3))
        picture = views(exposed, to_film).pictures()[0, ..., 0].round().astype(np.uint8)
        to_view = np.linalg.inv(to_film)
        numbers = [fdi.mirrored(tooth.number) if mirror else tooth.number for tooth in teeth]
        targets = _targets([(t, transform(to_view, t.outline), _moved(t, to_view)) for t in teeth], numbers)
        for point in example.unknown:
            far = np.linalg.norm((CELL_CENTRES - transform(to_view, point)) / (26, 48), axis=2) > 1
            targets["known"] *= far | (targets["number"] >= 0)
        if not example.numbers_reliable:
            targets["known"] *= 0.3
            targets["number"][:] = -1
        return targets | {"picture": as_another_device(picture, random), "panoramic": 1.0}

    def losses(self, maps: Tensor, scalars: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        cells = maps.permute(0, 2, 3, 1)
        known, centres = batch["known"], batch["centres"]
        teeth, found = maps[:, designs.ARCH_TEETH], maps[:, designs.ARCH_CENTRES]
        on_tooth = batch["weight"] > 0
        inside, weight = cells[on_tooth], batch["weight"][on_tooth]
        weight = weight / weight.sum().clamp(min=1e-6)
        number = functional.cross_entropy(
            inside[:, designs.ARCH_NUMBER],
            batch["number"][on_tooth],
            ignore_index=-1,
            reduction="none",
            label_smoothing=0.02,
        )
        pose = functional.smooth_l1_loss(
            inside[:, designs.ARCH_POSE], batch["pose"][on_tooth], reduction="none", beta=0.1
        )
        core = weight * (0.05 + centres[on_tooth])
        # Cross-entropy scaled by the error, so that the many easy background cells count for little.
        missed = functional.binary_cross_entropy_with_logits(found, centres, known, reduction="none")
        missed = missed * (found.sigmoid() - centres) ** 2
        return {
            "teeth": functional.binary_cross_entropy_with_logits(teeth, batch["teeth"], known)
            + self.dice((teeth.sigmoid() * known)[:, None], (batch["teeth"] * known)[:, None]),
            "centres": 12 * missed.sum() / centres.sum().clamp(min=50),
            "pose": 0.8 * (pose.sum(1) * core).sum() / core.sum().clamp(min=1e-6),
            "number": 1.5 * (number * weight).sum(),
            "kind": (kind_loss(inside[:, designs.ARCH_KIND], batch["kinds"][on_tooth]) * weight).sum(),
            "panoramic": 0.3 * functional.binary_cross_entropy_with_logits(scalars[:, 0], batch["panoramic"].float()),
        }


def _rarity(example: Example) -> float:
    """Children, implants, remnants, gaps and the sets from other devices are the few that numbering fails on."""
    kinds = {tooth.kind for tooth in example.teeth}
    gaps = sum(number % 10 < 8 for number in set(fdi.PERMANENT) - {tooth.number for tooth in example.teeth})
    rare = 1 + 1.2 * ("primary" in kinds) + 0.4 * len(kinds & {"implant", "root"}) + 0.15 * min(gaps, 6)
    return rare * (1.0 if example.outlined_by_tooth else 1.4)


def _exposed_field(example: Example, random: np.random.Generator) -> Array:
    """Two corners: mostly the film's, but some units expose the teeth alone, and some patients stand too low."""
    field = np.array([(0, 0), example.film.shape[::-1]])
    if len(example.teeth) < 10 or random.random() > 0.25:
        return field
    points = np.vstack([tooth.outline for tooth in example.teeth])
    margins = np.ptp(points, axis=0) * random.uniform([0, -0.08], 0.2, (2, 2))
    tight = np.clip([points.min(0) - margins[0], points.max(0) + margins[1]], 0, field[1])
    return np.where(random.random((2, 2)) < 0.7, tight, field).astype(int)


def _random_view(field: Array, teeth: list[ExampleTooth], random: np.random.Generator) -> Array:
    """The whole film, as in the first look, or the dentition, as in the second."""
    size = field[1] - field[0]
    if random.random() < 0.28 or not teeth:
        box = field + np.outer([-1, 1], size * random.uniform(-0.05, [0.16, 0.1]))
    else:
        box = field[0] + dentition_box(np.vstack([tooth.outline for tooth in teeth]) - field[0], size[::-1])
    size = (box[1] - box[0]) * np.exp(random.normal(0.02, [0.06, 0.08]))
    centre = box.mean(0) + size * random.normal(0, [0.025, 0.04])
    shear = np.array([[1, random.normal(0, 0.04), 0], [0, 1, 0], [0, 0, 1]])
    return np.asarray(
        translation(*centre) @ rotation(random.normal(0, 0.045)) @ shear @ box_to_film(np.array([-size / 2, size / 2]))
    )


def _moved(tooth: ExampleTooth, matrix: Array) -> tuple[Pose, Array]:
    """The film's pose carried into a view, and the map from the view to shares of the tooth's box."""
    pose = pose_of(tooth.outline, usual_root_direction(tooth.number))
    reach, side = matrix[:2, :2] @ pose.reach, matrix[:2, :2] @ pose.across * pose.width
    moved = Pose(transform(matrix, pose.centre), reach, float(np.hypot(*side)))
    return moved, np.linalg.inv(np.column_stack([2 * reach, side]))


def _targets(teeth: list[tuple[ExampleTooth, Array, tuple[Pose, Array]]], numbers: list[int]) -> dict[str, Any]:
    centres, weight = np.zeros(_CELLS, np.float32), np.zeros(_CELLS, np.float32)
    nearest = np.full(_CELLS, np.inf)
    number, kinds = np.full(_CELLS, -1), np.ones((*_CELLS, len(designs.KINDS)), bool)
    poses = np.zeros((*_CELLS, 5), np.float32)
    covered = np.zeros((_HEIGHT, _WIDTH), np.uint8)
    for (tooth, outline, (pose, to_box)), tooth_number in zip(teeth, numbers, strict=True):
        cv2.fillPoly(covered, [np.round(outline - 0.5).astype(np.int32)], 255)
        left, top = np.maximum(outline.min(0) // _STRIDE - 1, 0).astype(int)
        right, bottom = np.maximum(outline.max(0) // _STRIDE + 2, 0).astype(int)
        window = np.s_[top:bottom, left:right]
        offset = pose.centre - CELL_CENTRES[window]
        shares = offset @ to_box.T
        distance = np.linalg.norm(shares / 0.5, axis=2)
        peak = np.exp(-0.5 * ((shares / (0.11, max(0.17, 2.6 / pose.width))) ** 2).sum(2))
        centres[window] = np.maximum(centres[window], peak)
        own = (distance < 0.95) & (distance < nearest[window])
        nearest[window][own] = distance[own]
        number[window][own] = fdi.slot(tooth_number)
        kinds[window][own] = allowed_kinds(tooth.kind)
        # A small incisor counts as much as a molar.
        weight[window][own] = (1.1 - distance[own]) / max(own.sum(), 20)
        whole = np.broadcast_to([*pose.reach, pose.width], (own.sum(), 3))
        poses[window][own] = np.hstack([offset[own], whole]) / designs.POSE_UNITS
    return {
        "teeth": cv2.resize(covered, _CELLS[::-1], interpolation=cv2.INTER_AREA).astype(np.float32) / 255,
        "centres": centres,
        "weight": weight,
        "number": number,
        "kinds": kinds,
        "pose": poses,
        "known": np.ones(_CELLS, np.float32),
    }
