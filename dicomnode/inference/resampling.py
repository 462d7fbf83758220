"""Views cut out on the device: one image goes to a GPU, in place of all its crops."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dicomnode.geometry import Array, scaling, translation
from dicomnode.inference.views import Views


def resample(views: Views, device: torch.device) -> Tensor:
    """What `views.pictures()` gives."""
    (width, height), times, count = views.size, views.oversampling, len(views.frames)
    image = _upload(np.atleast_3d(views.image), device).permute(2, 0, 1)[None].float()
    to_image = np.linalg.inv(_from_square(*views.image.shape[1::-1])) @ np.array(views.frames)
    matrices = _upload((to_image @ _from_square(width, height))[:, :2].astype(np.float32), device)
    # Sums, and no matrix product: a GPU may round its inputs to 11 bits, which would be a pixel of the image.
    xs, ys = ((torch.arange(side, device=device) + 0.5) * (2 / side) - 1 for side in (times * width, times * height))
    across, down, offset = matrices[:, None, None].unbind(4)
    grid = xs[:, None] * across + (ys[:, None, None] * down + offset)
    # The views are stacked as one tall one, so that the image is not copied for each.
    padding = "zeros" if views.black_border else "border"
    tall = functional.grid_sample(image, grid.flatten(0, 1)[None], padding_mode=padding, align_corners=False)
    return functional.avg_pool2d(tall, times).reshape(-1, count, height, width).permute(1, 2, 3, 0).contiguous()


def _from_square(width: int, height: int) -> Array:
    """From torch's coordinates, which run from -1 to 1, to pixels."""
    return np.asarray(scaling(width / 2, height / 2) @ translation(1, 1))


def _upload(array: Array, device: torch.device) -> Tensor:
    """Through pinned memory, from which a GPU copies without holding up the host."""
    staged = torch.empty(array.shape, dtype=getattr(torch, array.dtype.name), pin_memory=device.type == "cuda")
    staged.numpy()[...] = array
    return staged.to(device, non_blocking=True)
