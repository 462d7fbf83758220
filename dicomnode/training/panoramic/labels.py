"""Labelled radiographs, as their label files give them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2

from dicomnode import fdi
from dicomnode.errors import DicomnodeError
from dicomnode.geometry import Array
from dicomnode.training.coco import coco_images, labels_by_image

POINTS = ("cej_mesial", "cej_distal", "bone_mesial", "bone_distal", "apex")


@dataclass(frozen=True)
class LabelledRadiograph:
    """All points and masks are in the pixels that `read` returns."""

    name: str
    source: str
    split: str
    read: Callable[[], Array]
    masks: dict[int, dict[str, Any]]
    """Run-length masks by FDI number."""
    all_teeth: dict[str, Any] | None = None
    landmarks: list[dict[str, Any]] = field(default_factory=list)
    corrections: dict[str, Any] = field(default_factory=dict)
    """What training mends in the set's own labels. Evaluation never applies these."""
    aspect: float | None = None
    label_fault: bool = False


def tooth_number(label: str) -> int | None:
    """The FDI number in a label such as "36", "tooth_36" or "36, stage II, 22%"."""
    match = re.match(r"(?i)(?:tooth|fdi)?[ _-]*(\d\d)(?!\d)", label)
    return int(match[1]) if match and int(match[1]) in fdi.PERMANENT + fdi.PRIMARY else None


def read_coco_radiographs(root: Path, extra_labels: Path, validation_share: float) -> Iterator[LabelledRadiograph]:
    """`extra_labels` holds a folder for each set, with labels that the set itself lacks."""

    @cache
    def labels(folder: Path, pattern: str) -> dict[str, Any]:
        return labels_by_image([extra_labels / folder.name, folder], pattern)

    for image in coco_images(root):
        if "view" in image.entry:
            continue
        yield LabelledRadiograph(
            name=image.name,
            source=image.folder.name,
            split=image.split(validation_share),
            read=partial(_read_grey, image.path),
            masks={number: mask for name, mask in image.masks if (number := tooth_number(name))},
            all_teeth=dict(image.masks).get("teeth"),
            landmarks=labels(image.folder, "landmarks*.json").get(image.name, []),
            corrections=labels(image.folder, "corrections.json").get(image.name, {}),
            aspect=image.entry.get("true_aspect"),
            label_fault=bool(image.entry.get("label_fault")),
        )


def _read_grey(path: Path) -> Array:
    pixels = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise DicomnodeError(f"Cannot read the picture {path}.")
    return pixels
