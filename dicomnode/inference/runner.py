"""A trained network, ready to run: numpy in, numpy out."""

import logging
from pathlib import Path

import numpy as np
import torch
from monai.networks.blocks import Convolution
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from dicomnode.errors import DicomnodeError
from dicomnode.geometry import Array
from dicomnode.inference.device import choose_device, fast_precision, place
from dicomnode.inference.network import Design, PyramidNet, standardise

log = logging.getLogger(__name__)

# A CPU is fastest on a batch whose features stay in its cache, and a GPU on all at once.
_BATCH_PIXELS = {"cpu": 520_000, "cuda": 8_000_000}


class Runner:
    def __init__(self, weights: Path, design: Design, device: str = "auto") -> None:
        self.device = choose_device(device)
        self.precision = fast_precision(self.device)
        self.batch = max(_BATCH_PIXELS[self.device.type] // (design.size[0] * design.size[1]), 1)
        network = PyramidNet(design).eval()
        try:
            network.load_state_dict(load_file(weights))
        except (SafetensorError, RuntimeError) as error:
            raise DicomnodeError(f"{weights} is damaged, or holds another network. Install it again.") from error
        _fold_normalisation(network)
        place(network, self.device)
        self.network = network.to(self.precision)

    def __call__(self, pictures: Array) -> tuple[Array, Array]:
        """Bytes (N, H, W, C), with N at least 1, to float32 maps (N, maps, h, w) and scalars (N, scalars)."""
        while True:
            try:
                parts = [self._run(pictures[at : at + self.batch]) for at in range(0, len(pictures), self.batch)]
            except torch.OutOfMemoryError:
                if self.batch == 1:
                    raise
                self.batch = max(min(self.batch, len(pictures)) // 2, 1)
                log.warning("Out of device memory: batches are now %d pictures", self.batch)
            else:
                maps, scalars = zip(*parts, strict=True)
                return np.concatenate(maps), np.concatenate(scalars)

    @torch.inference_mode()
    def _run(self, pictures: Array) -> tuple[Array, Array]:
        batch = torch.from_numpy(np.ascontiguousarray(pictures))
        if self.device.type == "cuda":
            batch = batch.pin_memory().to(self.device, non_blocking=True)
        maps, scalars = self.network(standardise(batch).to(self.precision))
        return maps.float().contiguous().cpu().numpy(), scalars.float().cpu().numpy()


def _fold_normalisation(network: nn.Module) -> None:
    for unit in [module for module in network.modules() if isinstance(module, Convolution)]:
        unit.conv = fuse_conv_bn_eval(unit.conv, unit.get_submodule("adn.N"))  # type: ignore[type-var,arg-type]
        del unit.adn
