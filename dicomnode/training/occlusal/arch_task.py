"""What the arch network learns from an upright arch: each tooth's pixels, centre, type and side, and the rugae."""

from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dicomnode import fdi
from dicomnode.geometry import Array, rotation, scaling, translation
from dicomnode.occlusal import designs
from dicomnode.occlusal.frame import arch_frame, cell_centres
from dicomnode.training.occlusal import augment
from dicomnode.training.occlusal.examples import RUGAE_LABEL, Example, chances
from dicomnode.training.occlusal.treatment import treated

_SIDE = designs.ARCH.size[0]
# Outlines are scored on maps enlarged to this stride, which teaches edges that fall inside a cell.
_FINE = 2
_FINE_GRID = cell_centres(_SIDE // _FINE, _FINE)
_GRID = cell_centres(_SIDE // designs.ARCH.stride, designs.ARCH.stride)
_MOST_TEETH = 20
_OTHER_VIEWS = 0.02


class ArchTask:
    design = designs.ARCH
    arch_pixels = 280

    def __init__(self, examples: list[Example]) -> None:
        self.examples = [example for example in examples if example.teeth]
        self.chances = chances(self.examples)
        self.others = [example for example in examples if example.view != "upper-occlusal"]

    def sample(self, random: np.random.Generator) -> dict[str, Any]:
        upper = not self.others or random.random() > _OTHER_VIEWS
        if upper:
            example = treated(self.examples[random.choice(len(self.examples), p=self.chances)], random)
            frame = arch_frame(np.vstack(list(example.teeth.values())), example.forward, _SIDE)
        else:
            example = self.others[random.integers(len(self.others))]
            corners = np.outer([0.08, 0.92], example.pixels.shape[1::-1])
            frame = arch_frame(corners, example.forward * (-1 if example.view == "lower-occlusal" else 1), _SIDE)
        mirror = random.random() < 0.5
        places = augment.bent_view(frame @ _jitter(mirror, random), _SIDE, random.uniform(0, 0.024), random)
        fine_places = cv2.resize(places, None, fx=1 / _FINE, fy=1 / _FINE)
        if random.random() < 0.15:
            # Many photographs end within the molars.
            beyond = cell_centres(_SIDE, 1) @ (random.normal(0, 0.08), 1) > _SIDE * random.uniform(0.8, 1)
            places[beyond] = fine_places[beyond[::_FINE, ::_FINE]] = -10
        picture = augment.pixels_at(example.pixels, places, augment.plain_backdrop(_SIDE, random))
        labels = augment.labels_at(example.labels, fine_places)
        return _targets(labels, mirror) | {
            "picture": augment.as_another_camera(picture, random),
            "upper": np.float32(upper),
            "has_rugae": np.float32(example.has_rugae),
        }

    def losses(self, maps: Tensor, scalars: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        fine = functional.interpolate(maps[:, :4], scale_factor=designs.ARCH.stride / _FINE, mode="bilinear")
        upper, found = batch["upper"][:, None, None], maps[:, designs.ARCH_CENTRES]
        missed = functional.binary_cross_entropy_with_logits(found, batch["peaks"], upper, reduction="none")
        missed = missed * (found.sigmoid() - batch["peaks"]).abs()
        return {
            **_tooth_losses(fine, batch),
            "rugae": _rugae_loss(fine[:, designs.RUGAE], batch["rugae"], batch["has_rugae"]),
            "centres": 3 * missed.sum() / batch["peaks"].sum().clamp(min=50),
            **_number_losses(maps, batch),
            "view": 0.2 * functional.binary_cross_entropy_with_logits(scalars[:, 0], batch["upper"]),
        }


def _jitter(mirror: bool, random: np.random.Generator) -> Array:
    """A frame as far off as the view network's, or further."""
    width, height = np.exp(random.normal(0.02, 0.07, 2))
    tilt = np.eye(3) + np.array([[0, random.normal(0, 0.06), 0], [0, 0, 0], [*random.normal(0, 0.12 / _SIDE, 2), 0]])
    centre = _SIDE / 2 + random.normal(0, 0.025 * _SIDE, 2)
    turned = translation(*centre) @ rotation(random.normal(0, 0.09)) @ tilt
    jitter: Array = turned @ scaling(-width if mirror else width, height) @ translation(-_SIDE / 2, -_SIDE / 2)
    return jitter


def _targets(labels: Array, mirror: bool) -> dict[str, Any]:
    tooth = np.full(labels.shape, -1)
    centres = np.full((_MOST_TEETH, 2), -1000, np.float32)
    areas, left = np.zeros((2, _MOST_TEETH), np.float32)
    types = np.zeros(_MOST_TEETH, np.int64)
    peaks = np.zeros(_GRID.shape[:2], np.float32)
    counts = np.bincount(labels.ravel(), minlength=11)
    for index, number in enumerate((11 + np.flatnonzero(counts[11:] > 3))[:_MOST_TEETH].tolist()):
        inside = labels == number
        tooth[inside], centres[index], areas[index] = index, _FINE_GRID[inside].mean(0), counts[number]
        types[index], left[index] = designs.type_of(number), fdi.is_right(number) == mirror
        offset = (_GRID - centres[index]) / max(0.17 * _FINE * np.sqrt(counts[number]), 3.5)
        peaks = np.maximum(peaks, np.exp(-0.5 * (offset[..., 0] ** 2 + offset[..., 1] ** 2)), dtype=np.float32)
    rugae = (labels == RUGAE_LABEL).astype(np.float32)
    return {
        "tooth": tooth,
        "centres": centres,
        "areas": areas,
        "types": types,
        "left": left,
        "peaks": peaks,
        "rugae": rugae,
    }


def _tooth_losses(fine: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """Cells vote for centres as they do in analysis, so that each tooth's own IoU can be a loss."""
    logits, on_tooth, areas = fine[:, designs.TEETH], batch["tooth"] >= 0, batch["areas"]
    upper = batch["upper"][:, None, None]
    image, row, column = torch.where(on_tooth | ((logits > -3) & (upper > 0)))
    offsets = fine[:, designs.ARCH_OFFSET].permute(0, 2, 3, 1)[image, row, column] * designs.OFFSET_UNIT
    votes = (torch.stack([column, row], 1) + 0.5) * _FINE + offsets
    x, y = batch["centres"][..., 0][image], batch["centres"][..., 1][image]
    # Minus half the squared distance, less the part that is the same for every tooth.
    nearness = votes[:, :1] * x + votes[:, 1:] * y - 0.5 * (x * x + y * y)
    shares = (nearness / designs.VOTE_SPREAD**2).softmax(1)
    certainty, tooth = logits[image, row, column].sigmoid(), batch["tooth"][image, row, column]
    found = torch.zeros_like(areas).index_add(0, image, shares * certainty[:, None])
    inside = torch.where(tooth >= 0)[0]
    owner = image[inside], tooth[inside]
    own = shares[inside, owner[1]]
    shared = torch.zeros_like(areas).index_put(owner, own * certainty[inside], accumulate=True)
    missed, present = (votes[inside] - batch["centres"][owner]).abs().sum(), areas > 0
    return {
        "teeth": 4 * functional.binary_cross_entropy_with_logits(logits, on_tooth.float(), upper),
        "iou": 4 * (1 - shared / (found + areas - shared + 1))[present].sum() / present.sum().clamp(min=1),
        "votes": (0.1 * missed - (own + 0.003).log().sum()) / max(len(inside), 1),
    }


def _rugae_loss(logits: Tensor, rugae: Tensor, known: Tensor) -> Tensor:
    found = logits.sigmoid()
    shared = (found * rugae).sum((1, 2))
    iou = (shared + 30) / ((found + rugae).sum((1, 2)) - shared + 30)
    misfit = functional.binary_cross_entropy_with_logits(logits, rugae, known[:, None, None])
    return 4 * misfit + ((1 - iou) * known).mean()


def _number_losses(maps: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    corners = batch["tooth"][:, ::2, ::2]
    image, row, column = torch.where((corners >= 0) & (corners == batch["tooth"][:, 1::2, 1::2]))
    tooth, cells = corners[image, row, column], maps.permute(0, 2, 3, 1)[image, row, column]
    # A small incisor counts as much as a molar.
    weight = 1 / batch["areas"][image, tooth].clamp(min=60)
    weight = weight / weight.sum().clamp(min=1e-6)
    types = functional.cross_entropy(
        cells[:, designs.ARCH_TYPE], batch["types"][image, tooth], reduction="none", label_smoothing=0.02
    )
    sides = functional.binary_cross_entropy_with_logits(
        cells[:, designs.ARCH_LEFT], batch["left"][image, tooth], reduction="none"
    )
    return {"type": 1.6 * types @ weight, "side": 0.5 * sides @ weight}
