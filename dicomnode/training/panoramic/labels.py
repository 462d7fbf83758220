"""Labelled radiographs, as their label files give them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from dicomnode import fdi
from dicomnode.errors import DicomnodeError, RefusedError
from dicomnode.geometry import Array
from dicomnode.imaging import load_picture
from dicomnode.picture import Picture
from dicomnode.training.coco import coco_images, labels_by_image

POINTS = ("cej_mesial", "cej_distal", "bone_mesial", "bone_distal", "apex")


class _Landmarks(BaseModel):
    model_config = ConfigDict(extra="forbid")

    fdi: Literal[fdi.PERMANENT + fdi.PRIMARY]  # type: ignore[valid-type]
    kind: Literal["tooth", "crowned", "implant", "root", "unerupted", "pontic"] = "tooth"
    confidence: Literal[1, 2, 3] = 3
    cej_mesial: tuple[float, float] | None = None
    cej_distal: tuple[float, float] | None = None
    bone_mesial: tuple[float, float] | None = None
    bone_distal: tuple[float, float] | None = None
    apex: tuple[float, float] | None = None


_LANDMARK_FILE = TypeAdapter(dict[str, list[_Landmarks]])


@dataclass(frozen=True)
class LabelledRadiograph:
    """All points and masks are in the stored pixels of the file at `path`."""

    name: str
    source: str
    split: str
    path: Path
    masks: dict[int, dict[str, Any]]
    """Run-length masks by FDI number."""
    all_teeth: dict[str, Any] | None = None
    landmarks: list[dict[str, Any]] = field(default_factory=list)
    corrections: dict[str, Any] = field(default_factory=dict)
    """What training mends in the set's own labels. Evaluation never applies these."""
    aspect: float | None = None
    label_fault: bool = False

    def picture(self) -> Picture:
        return read_radiograph(self.path)

    def true_aspect(self, picture: Picture) -> float | None:
        """That of the picture, whose borders may have been cut off the stored image that `aspect` describes."""
        rows, columns = picture.pixels.shape
        return self.aspect and self.aspect * columns / picture.source.Columns * picture.source.Rows / rows


def read_radiograph(path: Path) -> Picture:
    try:
        picture = load_picture(path)
    except RefusedError as error:
        raise DicomnodeError(f"{path}: {error}") from error
    if picture.pixels.ndim != 2:
        raise DicomnodeError(f"{path} is in colour, and the panoramic model takes radiographs.")
    return picture


def landmark_points(entry: dict[str, Any]) -> Array:
    """In the order of POINTS, NaN where unknown."""
    return np.array([entry.get(name) or (np.nan, np.nan) for name in POINTS], float)


def read_landmarks(folders: list[Path]) -> dict[str, list[dict[str, Any]]]:
    try:
        images = _LANDMARK_FILE.validate_python(labels_by_image(folders, "landmarks*.json"))
    except ValidationError as error:
        first = error.errors()[0]
        raise DicomnodeError(f"In the landmarks of {folders[-1]}, at {first['loc']}: {first['msg']}.") from error
    return {name: [entry.model_dump() for entry in entries] for name, entries in images.items()}


def tooth_number(label: str) -> int | None:
    """The FDI number in a label such as "36", "tooth_36" or "36, stage II, 22%"."""
    match = re.match(r"(?i)(?:tooth|fdi)?[ _-]*(\d\d)(?!\d)", label)
    return int(match[1]) if match and int(match[1]) in fdi.PERMANENT + fdi.PRIMARY else None


def read_coco_radiographs(root: Path, extra_labels: Path, validation_share: float) -> Iterator[LabelledRadiograph]:
    """`extra_labels` holds a folder for each set, with labels that the set itself lacks."""

    @cache
    def labels(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
        folders = [extra_labels / folder.name, folder]
        return read_landmarks(folders), labels_by_image(folders, "corrections.json")

    for image in coco_images(root):
        if "view" in image.entry:
            continue
        landmarks, corrections = labels(image.folder)
        yield LabelledRadiograph(
            name=image.name,
            source=image.folder.name,
            split=image.split(validation_share),
            path=image.path,
            masks={number: mask for name, mask in image.masks if (number := tooth_number(name))},
            all_teeth=dict(image.masks).get("teeth"),
            landmarks=landmarks.get(image.name, []),
            corrections=corrections.get(image.name, {}),
            aspect=image.entry.get("true_aspect"),
            label_fault=bool(image.entry.get("label_fault")),
        )
