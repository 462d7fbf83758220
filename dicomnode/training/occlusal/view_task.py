"""What the view network learns: which view a photograph is, and where its arch lies and points."""

from typing import Any

import cv2
import numpy as np
from torch import Tensor
from torch.nn import functional

from dicomnode.geometry import scaling, translation
from dicomnode.occlusal import designs
from dicomnode.occlusal.frame import square_frame
from dicomnode.training.occlusal import augment
from dicomnode.training.occlusal.examples import RUGAE_LABEL, Example, chances
from dicomnode.training.occlusal.treatment import with_braces

_SIDE = designs.VIEW.size[0]
_CELLS = (_SIDE // designs.VIEW.stride,) * 2
_SHARES = {"upper-occlusal": 0.48, "lower-occlusal": 0.25, "frontal": 0.07, "buccal": 0.12, "other": 0.08}


class ViewTask:
    design = designs.VIEW
    arch_pixels = 130

    def __init__(self, examples: list[Example]) -> None:
        self.examples = {view: [example for example in examples if example.view == view] for view in designs.VIEWS}
        self.chances = {view: chances(found) for view, found in self.examples.items() if found}
        shares = np.array([_SHARES[view] * (view in self.chances or view == "other") for view in designs.VIEWS])
        self.shares = shares / shares.sum()

    def sample(self, random: np.random.Generator) -> dict[str, Any]:
        index = random.choice(len(designs.VIEWS), p=self.shares)
        view = designs.VIEWS[index]
        labels, forward, outlined = np.zeros((_SIDE, _SIDE), np.uint8), np.zeros(2), view == "other"
        cluttered = view == "other" or random.random() < 0.25
        picture = (augment.clutter if cluttered else augment.plain_backdrop)(_SIDE, random)
        if view in self.chances and (view != "other" or random.random() < 0.5):
            example = self.examples[view][random.choice(len(self.chances[view]), p=self.chances[view])]
            if example.teeth and random.random() < 0.06:
                example = with_braces(example, random)
            size = np.array(example.pixels.shape[1::-1], float)
            extent = size.max() * np.exp(
                random.uniform(0.2, 1.0) if random.random() < 0.25 else random.normal(0.05, 0.13)
            )
            centre = size / 2 + random.normal(0, 0.04 * extent + 0.15 * max(extent - size.max(), 0), 2)
            turn = random.uniform(0, 2 * np.pi) if random.random() < 0.6 else random.integers(4) * np.pi / 2
            stretch = np.exp(random.normal(0, 0.12))
            squeeze = (
                translation(*centre) @ scaling(random.choice([-1, 1]) * stretch, 1 / stretch) @ translation(*-centre)
            )
            frame = squeeze @ square_frame(centre, extent, _SIDE, turn)
            places = augment.bent_view(frame, _SIDE, 0.015, random)
            picture = augment.pixels_at(example.pixels, places, picture)
            labels, outlined = augment.labels_at(example.labels, places), bool(example.teeth)
            forward = frame[:2, :2].T @ example.forward
            forward /= np.hypot(*forward)
        masks = np.dstack([labels > 10, labels == RUGAE_LABEL]).astype(np.float32)
        return {
            "picture": augment.as_another_camera(picture, random),
            "view": index,
            "masks": cv2.resize(masks, _CELLS, interpolation=cv2.INTER_AREA).transpose(2, 0, 1),
            "outlined": np.float32(outlined),
            "forward": forward.astype(np.float32),
        }

    def losses(self, maps: Tensor, scalars: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        known = batch["outlined"][:, None, None, None]
        arch = batch["masks"].sum(1) * known[:, 0]
        astray = (maps[:, designs.VIEW_FORWARD] - batch["forward"][..., None, None]).abs().sum(1)
        return {
            "view": functional.cross_entropy(scalars, batch["view"], label_smoothing=0.02),
            "masks": 12 * functional.binary_cross_entropy_with_logits(maps[:, :2], batch["masks"], known),
            "forward": (astray * arch).sum() / arch.sum().clamp(min=1),
        }
