"""COCO folders, as CVAT exports them or with a coco.json beside images/."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pycocotools import mask as coco_masks

from dicomnode.errors import DicomnodeError

_TEST_SHARE = 0.2


@dataclass(frozen=True)
class CocoImage:
    folder: Path
    path: Path
    entry: dict[str, Any]
    """The image's own record, with whatever fields the set adds."""
    masks: list[tuple[str, dict[str, Any]]]
    """Category name and run-length mask."""

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def group(self) -> str:
        """Pictures of one mouth share this, and so share a split."""
        return str(self.entry.get("mouth") or self.name)

    def split(self, validation_share: float) -> str:
        return split_of(self.group, self.entry.get("split"), validation_share)


def split_of(group: str, stated: str | None, validation_share: float) -> str:
    """ "train", "validation" or "test". A hash decides, so adding images moves none of the others."""
    if stated == "test" or (stated is None and zlib.crc32(f"test {group}".encode()) / 2**32 < _TEST_SHARE):
        return "test"
    held_back = stated == "validation" or zlib.crc32(group.encode()) / 2**32 < validation_share
    return "validation" if held_back else "train"


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise DicomnodeError(f"Cannot read {path}: {error}") from error


def labels_by_image(folders: Iterable[Path], pattern: str) -> dict[str, Any]:
    """Every matching JSON file that maps image names to labels, merged; later folders win."""
    files = [path for folder in folders for path in sorted(folder.glob(pattern))]
    return {name: labels for path in files for name, labels in read_json(path).items()}


def coco_images(root: Path) -> Iterator[CocoImage]:
    """The images of every COCO set in or under `root`."""
    for path in sorted([*root.rglob("coco.json"), *root.rglob("annotations/instances_*.json")]):
        try:
            yield from _read(path)
        except (KeyError, TypeError, AttributeError) as error:
            raise DicomnodeError(f"{path} is not a COCO file: it lacks or misuses {error}.") from error


def _read(path: Path) -> Iterator[CocoImage]:
    coco = read_json(path)
    from_cvat = path.name != "coco.json"
    folder = path.parent.parent if from_cvat else path.parent
    subset = path.stem.removeprefix("instances_")
    stated = {"train": "train", "test": "test", "validation": "validation", "val": "validation"}.get(subset.lower())
    names = {category["id"]: category["name"].strip() for category in coco["categories"]}
    annotations = defaultdict(list)
    for annotation in coco["annotations"]:
        annotations[annotation["image_id"]].append(annotation)
    for entry in coco["images"]:
        places = [folder / under / entry["file_name"] for under in ("", "images", f"images/{subset}")]
        image = next((place for place in places if place.is_file()), None)
        if image is None:
            raise DicomnodeError(f"{path} lists {entry['file_name']}, which is missing. Export with the images.")
        masks = [
            (names[a["category_id"]], _run_lengths(a["segmentation"], entry))
            for a in annotations[entry["id"]]
            if a.get("segmentation")
        ]
        yield CocoImage(folder, image, {"split": stated} | entry, masks)


def _run_lengths(segmentation: Any, entry: dict[str, Any]) -> Any:
    if isinstance(segmentation, list):
        return coco_masks.merge(coco_masks.frPyObjects(segmentation, entry["height"], entry["width"]))
    if isinstance(segmentation["counts"], list):
        return coco_masks.frPyObjects(segmentation, entry["height"], entry["width"])
    return segmentation
