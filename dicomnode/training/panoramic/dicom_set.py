"""DICOM radiographs with the SEGs that a site's readers corrected."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from highdicom.seg import segread
from pycocotools import mask as coco_masks
from pydicom import Dataset
from pydicom.misc import is_dicom
from pydicom.uid import SegmentationStorage

from dicomnode import fdi
from dicomnode.errors import DicomnodeError
from dicomnode.reports import codes
from dicomnode.training.coco import split_of
from dicomnode.training.panoramic.labels import LabelledRadiograph, read_landmarks, tooth_number


def read_segmented_radiographs(root: Path, validation_share: float) -> Iterator[LabelledRadiograph]:
    """Each image with its newest corrected SEG. A patient's images share a split."""
    files = (path for path in sorted(root.rglob("*")) if path.is_file() and is_dicom(path))
    headers = {path: pydicom.dcmread(path, stop_before_pixels=True) for path in files}
    images = {header.get("SOPInstanceUID"): path for path, header in headers.items()}
    corrected = [path for path, header in headers.items() if _is_corrected_seg(header)]
    corrected.sort(key=lambda path: [str(headers[path].get(tag, "")) for tag in ("ContentDate", "ContentTime")])
    newest = {_source_uid(headers[path], path): path for path in corrected}
    landmarks = read_landmarks([root]) if newest else {}
    for uid, seg in newest.items():
        if uid not in images:
            raise DicomnodeError(f"The image that {seg} segments is not under {root}.")
        path, image = images[uid], headers[images[uid]]
        split = split_of(str(image.get("PatientID") or uid), None, validation_share)
        masks = _tooth_masks(seg, image)
        yield LabelledRadiograph(path.stem, root.name, split, path, masks, landmarks=landmarks.get(path.stem, []))


def _is_corrected_seg(header: Dataset) -> bool:
    """The node's own untouched result is not a label: scoring against it would prove nothing."""
    if header.get("SOPClassUID") != SegmentationStorage:
        return False
    edited = any(segment.SegmentAlgorithmType != "AUTOMATIC" for segment in header.SegmentSequence)
    return edited or header.get("Manufacturer") != "dicomnode"


def _source_uid(seg: Dataset, path: Path) -> str:
    uids = {
        str(instance.ReferencedSOPInstanceUID)
        for series in seg.get("ReferencedSeriesSequence", [])
        for instance in series.ReferencedInstanceSequence
    }
    if len(uids) != 1:
        raise DicomnodeError(f"{path} refers to {len(uids)} images, where one radiograph is needed.")
    return uids.pop()


def _tooth_masks(path: Path, image: Dataset) -> dict[int, dict[str, Any]]:
    seg = segread(path)
    if (seg.Rows, seg.Columns) != (image.Rows, image.Columns):
        raise DicomnodeError(f"{path} is not the size of its image. Export the SEG with whole frames.")
    by_code = {codes.tooth_code(number).value: number for number in fdi.PERMANENT + fdi.PRIMARY}
    masks: dict[int, dict[str, Any]] = {}
    for segment in seg.SegmentSequence:
        code = segment.SegmentedPropertyTypeCodeSequence[0].get("CodeValue")
        coded, labelled = by_code.get(code), tooth_number(segment.SegmentLabel)
        number = coded or labelled
        if not number or code == codes.SCT.Implant.value:
            continue
        if number in masks or (labelled and labelled != number):
            raise DicomnodeError(
                f"In {path}, segment {segment.SegmentNumber} repeats tooth {number}, or its label and its code name "
                "different teeth. Give each tooth one segment, labelled with its FDI number."
            )
        pixels = seg.get_pixels_by_source_instance(
            [image.SOPInstanceUID],
            segment_numbers=[segment.SegmentNumber],
            ignore_spatial_locations=True,
            assert_missing_frames_are_empty=True,
        )[0, ..., 0]
        if pixels.any():
            masks[number] = coco_masks.encode(np.asfortranarray(pixels > 0.5, np.uint8))
    return masks
