"""The image that the demo's PACS holds."""

from copy import deepcopy
from datetime import date
from pathlib import Path

from pydicom import Dataset, uid

from dicomnode.geometry import Array
from dicomnode.imaging import dicom_file, load_picture
from dicomnode.imaging.header import mended_header
from dicomnode.phantom import Phantom, draw_phantom

_BONE_LEVELS: dict[int, float | tuple[float, float]] = {
    17: (28, 16), 16: 30, 15: (16, 28),
    42: (28, 14), 41: 30, 31: 30, 32: (28, 14),
    35: (14, 32), 36: (50, 32), 37: (30, 20),
}  # fmt: skip


def demo_phantom() -> Phantom:
    """A mouth with something of every stage."""
    return draw_phantom(crest_percent=_BONE_LEVELS, missing=(18, 28, 46))


def phantom_image() -> Dataset:
    phantom, header, today = demo_phantom(), Dataset(), date.today()
    header.PatientName, header.PatientID = "Phantom^Synthetic", "PHANTOM"
    header.StudyDate, header.PatientAge = f"{today:%Y%m%d}", "050Y"
    header.StudyDescription = header.SeriesDescription = "Synthetic phantom"
    header.Modality, header.ConversionType, header.PatientOrientation = "PX", "SYN", ["L", "F"]
    header.SeriesNumber = header.InstanceNumber = 1
    header.PixelSpacing = [round(phantom.spacing_mm, 5)] * 2
    header.WindowCenter, header.WindowWidth = 2048, 4096
    return _with_pixels(mended_header(header, uid.generate_uid().encode()), phantom.pixels)


def user_image(path: Path) -> Dataset:
    """A DICOM file goes as it is, and a plain picture as a Secondary Capture."""
    picture, data = load_picture(path), path.read_bytes()
    if not dicom_file.is_dicom(data):
        return _with_pixels(deepcopy(picture.source), picture.pixels)
    dataset = dicom_file.parse(data)
    del dataset[:0x0008_0000]
    for keyword in ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID"):
        dataset.add(picture.source[keyword])
    implicit, little_endian = dataset.original_encoding
    bare = uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
    dataset.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian if implicit else bare)
    return dataset


def _with_pixels(header: Dataset, pixels: Array) -> Dataset:
    bits = 8 if pixels.itemsize == 1 else max(int(pixels.max()).bit_length(), 9)
    header.set_pixel_data(pixels, "RGB" if pixels.ndim == 3 else "MONOCHROME2", bits, generate_instance_uid=False)
    return header
