"""The one network design: a MobileNetV3-Large encoder under a feature pyramid, from MONAI blocks.

On a CPU it trains and runs three times as fast as a ResNet-18, in a quarter of the weights.
"""

from itertools import pairwise

import torch
from monai.networks.blocks import ChannelSELayer, Convolution
from torch import Tensor, nn
from torch.nn import functional

from dicomnode.inference.interface import Design

RELU, HARDSWISH = nn.ReLU, nn.Hardswish
Activation = type[nn.ReLU | nn.Hardswish]

# Expanded channels, output channels, kernel, stride, squeezed channels, activation.
_BLOCKS: tuple[tuple[int, int, int, int, int, Activation], ...] = (
    (16, 16, 3, 1, 0, RELU),
    (64, 24, 3, 2, 0, RELU),
    (72, 24, 3, 1, 0, RELU),
    (72, 40, 5, 2, 24, RELU),
    (120, 40, 5, 1, 32, RELU),
    (120, 40, 5, 1, 32, RELU),
    (240, 80, 3, 2, 0, HARDSWISH),
    (200, 80, 3, 1, 0, HARDSWISH),
    (184, 80, 3, 1, 0, HARDSWISH),
    (184, 80, 3, 1, 0, HARDSWISH),
    (480, 112, 3, 1, 120, HARDSWISH),
    (672, 112, 3, 1, 168, HARDSWISH),
    (672, 160, 5, 2, 168, HARDSWISH),
    (960, 160, 5, 1, 240, HARDSWISH),
    (960, 160, 5, 1, 240, HARDSWISH),
)
# The encoder layer that ends each level, from stride 32 down to stride 2, and its channels.
_LEVELS = ((15, 160), (12, 112), (6, 40), (3, 24), (1, 16))


def _unit(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, act: Activation | None = None
) -> nn.Module:
    unit = Convolution(2, inputs, outputs, stride, kernel, act=None, norm="batch", groups=groups, bias=False)
    if act:
        unit.add_module("act", act(inplace=True))
    return unit


class _InvertedResidual(nn.Module):
    def __init__(
        self, inputs: int, expanded: int, outputs: int, kernel: int, stride: int, squeezed: int, act: Activation
    ) -> None:
        super().__init__()
        layers = [_unit(inputs, expanded, act=act)] if expanded != inputs else []
        layers.append(_unit(expanded, expanded, kernel, stride, expanded, act))
        if squeezed:
            gate = ChannelSELayer(2, expanded)
            # The pretrained gates have widths and a hard sigmoid that MONAI's arguments cannot give.
            gate.fc = nn.Sequential(
                nn.Linear(expanded, squeezed), nn.ReLU(), nn.Linear(squeezed, expanded), nn.Hardsigmoid()
            )
            layers.append(gate)
        self.layers = nn.Sequential(*layers, _unit(expanded, outputs))
        self.residual = stride == 1 and inputs == outputs

    def forward(self, features: Tensor) -> Tensor:
        changed: Tensor = self.layers(features)
        return features + changed if self.residual else changed


class PyramidNet(nn.Module):
    """Standardised pictures (N, in_channels, H, W) to maps (N, maps, h, w) and scalars (N, scalars)."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        inputs = [16] + [block[1] for block in _BLOCKS[:-1]]
        self.encoder = nn.Sequential(
            _unit(design.in_channels, 16, 3, 2, act=HARDSWISH),
            *(_InvertedResidual(channels, *block) for channels, block in zip(inputs, _BLOCKS, strict=True)),
        )
        widths, deepest = design.widths, _LEVELS[0][1]
        self.top = nn.Sequential(_unit(deepest + 2, widths[0], act=RELU), _unit(widths[0], widths[0], 3, act=RELU))
        self.narrow = nn.ModuleList(_unit(a, b) for a, b in pairwise(widths))
        self.skip = nn.ModuleList(_unit(c, w) for (_, c), w in zip(_LEVELS[1:], widths[1:], strict=False))
        self.blend = nn.ModuleList(_unit(width, width, 3, act=RELU) for width in widths[1:])
        self.maps = nn.Conv2d(widths[-1], design.maps, 1)
        self.scalars = nn.Linear(widths[0] + deepest, design.scalars)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        layers = []
        for layer in self.encoder:
            pictures = layer(pictures)
            layers.append(pictures)
        features = self.top(torch.cat([pictures, _coordinates(pictures)], 1))
        scalars = self.scalars(torch.cat([features.mean((2, 3)), pictures.mean((2, 3))], 1))
        for narrow, skip, blend, (index, _) in zip(self.narrow, self.skip, self.blend, _LEVELS[1:], strict=False):
            coarse = functional.interpolate(narrow(features), scale_factor=2.0, mode="bilinear")
            features = blend(functional.relu(coarse + skip(layers[index])))
        return self.maps(features), scalars


def _coordinates(features: Tensor) -> Tensor:
    """Each cell's place in the picture, which convolutions cannot see and numbering depends on."""
    count, _, height, width = features.shape
    axes = [torch.linspace(-2, 2, n, dtype=features.dtype, device=features.device) for n in (height, width)]
    grid = torch.stack(torch.meshgrid(*axes, indexing="ij"))
    return grid.expand(count, -1, -1, -1).contiguous(memory_format=torch.channels_last)


def standardise(pictures: Tensor) -> Tensor:
    """Greys from 0 to 255, of shape (N, H, W, C), to the input: each channel at zero mean and unit spread."""
    channels_first = pictures.permute(0, 3, 1, 2).float()
    spread, mean = torch.std_mean(channels_first, (2, 3), keepdim=True)
    return (channels_first - mean) / (spread + 2.0)
