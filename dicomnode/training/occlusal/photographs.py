"""Labelled photographs, from the public sets or a site's CVAT export."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from pycocotools import mask as coco_masks

from dicomnode import fdi
from dicomnode.errors import DicomnodeError
from dicomnode.geometry import Array, trace
from dicomnode.occlusal.designs import VIEWS
from dicomnode.training.coco import CocoImage, coco_images, labels_by_image
from dicomnode.training.panoramic.labels import tooth_number

_VIEWS = {view: view for view in VIEWS} | {
    f"{jaw}-{side}": view
    for jaw in ("upper", "lower")
    for side, view in (("front", "frontal"), ("left", "buccal"), ("right", "buccal"))
}


@dataclass(frozen=True)
class Photograph:
    image: CocoImage
    view: str
    teeth: dict[int, Array]
    """Outlines by FDI number. Empty where only the view is known."""
    rugae: Array | None

    def pixels(self) -> Array:
        """RGB bytes, turned by the EXIF orientation as CVAT shows them."""
        pixels = cv2.imread(str(self.image.path), cv2.IMREAD_COLOR)
        if pixels is None:
            raise DicomnodeError(f"Cannot read {self.image.path} as a picture.")
        if pixels.shape[:2] != (self.image.entry["height"], self.image.entry["width"]):
            raise DicomnodeError(f"{self.image.path} does not have the width and height that its COCO file states.")
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def read_photographs(data: Path, labels: Path, split: str, validation_share: float) -> list[Photograph]:
    """The photographs of a split, or of "all", that have outlines or a stated view. `labels` holds more outlines."""
    extra = labels_by_image([data, labels], "**/outlines.json")
    images = [image for image in coco_images(data) if split in ("all", image.split(validation_share))]
    photographs = [found for image in images if (found := _labelled(image, extra.get(image.name, {})))]
    if not any(photograph.teeth for photograph in photographs):
        raise DicomnodeError(
            f"{data} has no upper occlusal photograph with outlined teeth in its {split} split. Expected a COCO "
            'set whose categories are FDI numbers, such as "11" or "55", and "rugae".'
        )
    return photographs


def _labelled(image: CocoImage, polygons: dict[str, list[list[float]]]) -> Photograph | None:
    outlines = {name: np.array(polygon, float) for name, polygon in polygons.items()}
    for name in {name for name, _ in image.masks}:
        whole = coco_masks.decode(coco_masks.merge([mask for other, mask in image.masks if other == name]))
        if (outline := trace(whole, 0.5)) is not None:
            outlines[name.lower()] = outline
    teeth = {number: outline for name, outline in outlines.items() if (number := tooth_number(name))}
    stated = image.entry.get("view")
    if stated and stated not in _VIEWS:
        raise DicomnodeError(f'{image.path} has the view "{stated}". Use one of: {", ".join(VIEWS)}.')
    # Lower teeth tell a panoramic or another view from the photographs wanted here.
    upper_only = bool(teeth) and all(map(fdi.is_upper, teeth))
    view = _VIEWS[stated] if stated else "upper-occlusal" if upper_only else None
    if view is None:
        return None
    outlined = view == "upper-occlusal" and upper_only
    return Photograph(image, view, teeth if outlined else {}, outlines.get("rugae") if outlined else None)
