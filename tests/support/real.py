"""Real images from the test split of the shared data."""

import json

import cv2
import numpy as np

from tests.support.needs import needs_shared


def real_paths(folder, **fields):
    """Such as real_paths("photo/sbbrasil", view="upper-occlusal")."""
    root = needs_shared(f"data/{folder}")
    wanted = {"split": "test", **fields}.items()
    images = json.loads((root / "coco.json").read_text())["images"]
    return [root / image["file_name"] for image in images if wanted <= image.items()]


def real_panoramic(index=0, size=None):
    """As 12-bit pixels, with the low bits filled as a detector's are."""
    paths = real_paths("panoramic/akudental")
    greys = cv2.imread(str(paths[index % len(paths)]), cv2.IMREAD_GRAYSCALE).astype(np.uint16) << 4
    greys = cv2.resize(greys, size, interpolation=cv2.INTER_LINEAR) if size else greys
    return greys + np.random.default_rng(index).integers(16, size=greys.shape, dtype=np.uint16)
