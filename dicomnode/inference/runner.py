"""Trained networks on a processor of this process: numpy in, numpy out."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from monai.networks.blocks import Convolution
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from dicomnode.errors import CardLostError, DicomnodeError
from dicomnode.inference.device import choose_device, fast_precision, place
from dicomnode.inference.graphs import CudaRecorder, Forward, Record, Replayer
from dicomnode.inference.interface import Design, Outputs
from dicomnode.inference.network import PyramidNet, standardise
from dicomnode.inference.resampling import resample
from dicomnode.inference.views import Views

log = logging.getLogger(__name__)

# A CPU is fastest on a batch whose features stay in its cache, and a GPU on all at once.
_CPU_BATCH_PIXELS, _GPU_BATCH_PIXELS = 520_000, 4_000_000
# Enough for all four networks, so that the first to load leaves room for the others on a small or shared card.
_GPU_BYTES_TO_A_PIXEL = 1000


@dataclass(frozen=True)
class Processor:
    """A device, and how it is best used."""

    device: torch.device
    precision: torch.dtype
    batch_pixels: int = _CPU_BATCH_PIXELS
    resamples: bool = False
    new_recorder: Callable[[torch.device], Record] | None = None

    def load(self, weights: Path, design: Design) -> "Runner":
        return Runner(weights, design, self)


def choose_processor(name: str = "auto") -> Processor:
    device = choose_device(name)
    if device.type == "cuda":
        pixels = min(_GPU_BATCH_PIXELS, torch.cuda.mem_get_info(device)[0] // _GPU_BYTES_TO_A_PIXEL)
        return Processor(device, fast_precision(device), pixels, resamples=True, new_recorder=CudaRecorder)
    return Processor(device, fast_precision(device))


class Runner:
    def __init__(self, weights: Path, design: Design, processor: Processor) -> None:
        self.design, self.processor = design, processor
        network = PyramidNet(design).eval()
        try:
            network.load_state_dict(load_file(weights))
        except (SafetensorError, RuntimeError) as error:
            raise DicomnodeError(f"{weights} is damaged, or holds another network. Install it again.") from error
        _fold_normalisation(network)
        place(network, processor.device)
        self.network = network.to(processor.precision)
        # No bound method: that cycle would leave old graphs to the collector, which may run during a recording.
        self.forward: Forward = partial(_forward, self.network, processor.precision)
        self._set_batch(processor.batch_pixels // (design.size[0] * design.size[1]))

    def __call__(self, views: Views) -> Outputs:
        return self.together([views])[0]

    def together(self, requests: Sequence[Views]) -> list[Outputs]:
        """The outputs for each of several images, whose views share batches."""
        counts = [len(views.frames) for views in requests]
        while True:
            try:
                maps, scalars = self._run(requests)
                ends = np.cumsum(counts)[:-1]
                return list(zip(np.split(maps, ends), np.split(scalars, ends), strict=True))
            except torch.AcceleratorError as error:
                raise CardLostError(f"The GPU {self.processor.device} has failed: {error}") from error
            except torch.OutOfMemoryError:
                if self.batch == len(requests) == 1:
                    raise
            if self.batch == 1:
                return [self(views) for views in requests]
            self._set_batch(min(self.batch, sum(counts)) // 2)
            log.warning("Out of device memory: batches are now %d pictures", self.batch)

    def warm_up(self) -> None:
        """Make every recording now, so that no image waits for one."""
        if self.processor.new_recorder:
            blank = np.zeros((1, 1, self.design.in_channels), np.uint8)
            # The largest first, whose memory then serves the others.
            for count in (self.batch, *(1 << power for power in reversed(range(self.batch.bit_length())))):
                self(Views(blank, [np.eye(3)] * count, self.design.size))

    def _set_batch(self, pictures: int) -> None:
        """Earlier recordings go, and their memory with them."""
        self.batch, new_recorder = max(pictures, 1), self.processor.new_recorder
        self._run_batch = self.forward
        if new_recorder:
            self._run_batch = Replayer(self.forward, self.batch, new_recorder(self.processor.device))

    @torch.inference_mode()
    def _run(self, requests: Sequence[Views]) -> Outputs:
        device, resamples = self.processor.device, self.processor.resamples
        pictures = [resample(views, device) if resamples else torch.from_numpy(views.pictures()) for views in requests]
        # From a GPU, these copies go to pinned memory, and are only waited for at the end.
        parts = [
            [output.to("cpu", non_blocking=True, copy=True) for output in self._run_batch(batch)]
            for batch in torch.split(torch.cat(pictures), self.batch)
        ]
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        maps, scalars = (np.concatenate([part.numpy() for part in column]) for column in zip(*parts, strict=True))
        return maps, scalars


def _forward(network: nn.Module, precision: torch.dtype, pictures: Tensor) -> tuple[Tensor, Tensor]:
    """Greys (N, H, W, C) to float32 outputs, all on the device."""
    maps, scalars = network(standardise(pictures).to(precision))
    return maps.float().contiguous(), scalars.float()


def _fold_normalisation(network: nn.Module) -> None:
    for unit in [module for module in network.modules() if isinstance(module, Convolution)]:
        unit.conv = fuse_conv_bn_eval(unit.conv, unit.get_submodule("adn.N"))  # type: ignore[type-var,arg-type]
        del unit.adn
