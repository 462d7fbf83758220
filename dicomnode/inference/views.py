"""What a network is shown: affine views of one image."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from dicomnode.geometry import Array, scaling, warp


@dataclass(frozen=True)
class Views:
    image: Array
    """Bytes, (H, W) or (H, W, C)."""
    frames: Sequence[Array]
    """At least one matrix, each from a view to the image."""
    size: tuple[int, int]
    black_border: bool = False
    """Beyond the image lies black, and not its edge drawn out."""
    oversampling: int = 1
    """Samples to a pixel each way, since a warp does not average what it shrinks."""

    def pictures(self) -> Array:
        """Float32 (N, height, width, C). Rounding them to bytes would let the least shift move a percentage by 0.5."""
        image = self.image.astype(np.float32)
        return np.stack([np.atleast_3d(self._picture(image, frame)) for frame in self.frames])

    def _picture(self, image: Array, frame: Array) -> Array:
        times, border = self.oversampling, cv2.BORDER_CONSTANT if self.black_border else cv2.BORDER_REPLICATE
        size = times * self.size[0], times * self.size[1]
        large = warp(image, frame @ scaling(1 / times, 1 / times), size, border=border)
        return cv2.resize(large, self.size, interpolation=cv2.INTER_AREA)
