"""Learning a tooth's kind from labels that often only narrow it down."""

import numpy as np
from torch import Tensor

from dicomnode.geometry import Array
from dicomnode.panoramic.designs import KINDS

_PARTLY_KNOWN: dict[str | None, tuple[str, ...]] = {
    None: ("tooth", "crowned", "root", "unerupted"),
    "erupted": ("tooth", "crowned"),
}


def allowed_kinds(kind: str | None) -> Array:
    allowed = _PARTLY_KNOWN.get(kind, (kind,))
    return np.array([name in allowed for name in KINDS])


def kind_loss(logits: Tensor, allowed: Tensor) -> Tensor:
    """Minus the logarithm of the probability given to the allowed kinds, for each row."""
    return logits.logsumexp(1) - logits.masked_fill(~allowed, -1e4).logsumexp(1)
