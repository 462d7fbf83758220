"""What the analysis knows of networks. It needs no torch, so they may run in another process."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from dicomnode.geometry import Array
from dicomnode.inference.views import Views


@dataclass(frozen=True)
class Design:
    """What tells one network of the product from another."""

    size: tuple[int, int]
    """Width and height of the input, each a multiple of 32."""
    in_channels: int
    maps: int
    """Outputs at every cell of the finest level."""
    scalars: int
    """Outputs for the picture as a whole."""
    widths: tuple[int, ...]
    """Channels of the pyramid from stride 32 down: four levels end at stride 4, five at stride 2."""

    @property
    def stride(self) -> int:
        return 64 >> len(self.widths)


Outputs = tuple[Array, Array]
"""Float32 maps (N, maps, h, w) and scalars (N, scalars), for N views."""
Network = Callable[[Views], Outputs]


class Networks(Protocol):
    """Where networks run: a processor of this process, or a link to a card's."""

    def load(self, weights: Path, design: Design) -> Network: ...
