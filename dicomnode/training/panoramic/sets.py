"""Every labelled radiograph under a folder, in whichever form it comes."""

from pathlib import Path

from dicomnode.errors import DicomnodeError
from dicomnode.training.panoramic.dicom_set import read_segmented_radiographs
from dicomnode.training.panoramic.labels import LabelledRadiograph, read_coco_radiographs


def read_radiographs(root: Path, extra_labels: Path, validation_share: float, split: str) -> list[LabelledRadiograph]:
    """Those of one split, or of "all"."""
    found = [
        *read_coco_radiographs(root, extra_labels, validation_share),
        *read_segmented_radiographs(root, validation_share),
    ]
    if not found:
        raise DicomnodeError(f"{root} holds no COCO set of radiographs, and no DICOM image with a corrected SEG.")
    chosen = [radiograph for radiograph in found if split in ("all", radiograph.split)]
    if not chosen:
        raise DicomnodeError(f'None of the {len(found)} labelled radiographs in {root} is in the "{split}" split.')
    return chosen
