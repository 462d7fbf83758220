"""The steps from a file to a Picture."""

from pathlib import Path

import numpy as np
from pydicom import Dataset

from dicomnode.errors import DicomnodeError, RefusedError
from dicomnode.imaging import dicom_file, greys, limits, spacing
from dicomnode.imaging.borders import without_borders
from dicomnode.imaging.decoding import DAMAGED, take_pixels
from dicomnode.imaging.header import age_years, mended_header, taken
from dicomnode.imaging.orientation import photograph_turn, radiograph_turn
from dicomnode.imaging.plain import read_plain
from dicomnode.imaging.triage import skip_reason
from dicomnode.imaging.view import View
from dicomnode.picture import Picture


class RefusedSourceError(RefusedError):
    """A refusal of a DICOM object whose header could be read."""

    def __init__(self, reason: str, sop_instance_uid: str | None = None) -> None:
        super().__init__(reason)
        self.sop_instance_uid = sop_instance_uid


def load_picture(path: Path, *, mirrored: bool = False) -> Picture:
    """`mirrored` swaps the sides of a photograph that has no Patient Orientation."""
    data = _read(Path(path))
    if not dicom_file.is_dicom(data):
        with dicom_file.refusing("The picture is damaged or cut short."):
            view, header = read_plain(data)
            return _upright(view, mended_header(header, data), mirrored)

    dataset = dicom_file.parse(data)
    with dicom_file.refusing("The DICOM file is damaged: its header cannot be read."):
        uid = str(dataset.get("SOPInstanceUID") or "") or None
        if reason := skip_reason(dataset):
            raise RefusedSourceError(reason, uid)
        header = mended_header(dataset, data)
    del data  # It is as large as the pixels.
    try:
        with dicom_file.refusing(DAMAGED):
            return _upright(View(take_pixels(dataset, header)), header, mirrored)
    except RefusedError as error:
        raise RefusedSourceError(str(error), uid) from None


def _read(path: Path) -> bytes:
    try:
        size = path.stat().st_size
        if not size or not path.is_file():
            raise RefusedError("The file is empty, or is no ordinary file.")
        limits.check_bytes(size)
        return path.read_bytes()
    except OSError as error:
        raise DicomnodeError(f"The file cannot be read: {error.strerror}.") from error


def _upright(view: View, header: Dataset, mirrored: bool) -> Picture:
    aspect = spacing.pixel_aspect(header)
    if greys.is_photograph(view.pixels):
        turn, side_known = photograph_turn(header, mirrored)
        view = view.with_pixels(greys.as_bytes(view.pixels)).squared(aspect).turned(turn)
        pixels, spacing_mm = view.pixels, spacing.photograph_spacing(header)
    else:
        turn, side_known = radiograph_turn(header)
        view = view.with_pixels(greys.modality_values(view.pixels, header))
        view = without_borders(view.squared(aspect).turned(turn))
        pixels, spacing_mm = greys.bone_bright(view.pixels, header), spacing.radiograph_spacing(header)
    return Picture(
        np.ascontiguousarray(pixels), view.to_stored, header, side_known, spacing_mm, age_years(header), taken(header)
    )
