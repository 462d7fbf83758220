"""JPEG, PNG, TIFF and BMP files."""

import warnings
from io import BytesIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from pydicom import Dataset

from dicomnode.errors import RefusedError
from dicomnode.geometry import Array
from dicomnode.imaging import limits
from dicomnode.imaging.view import Turn, View

_EXIF_TURNS = {
    2: Turn(flip_x=True),
    3: Turn(flip_x=True, flip_y=True),
    4: Turn(flip_y=True),
    5: Turn(transpose=True),
    6: Turn(transpose=True, flip_x=True),
    7: Turn(transpose=True, flip_x=True, flip_y=True),
    8: Turn(transpose=True, flip_y=True),
}
_WHITE_IS_ZERO = 0
_STRIP_ROWS = 64

warnings.filterwarnings("ignore", module="PIL")  # About metadata that is not used, and sizes that are refused here.


def read_plain(data: bytes) -> tuple[View, Dataset]:
    """The picture as its EXIF orientation shows it, and a header for its stored pixels."""
    try:
        image = Image.open(BytesIO(data), formats=["JPEG", "PNG", "TIFF", "BMP"])
    except UnidentifiedImageError:
        raise RefusedError("This is not a readable DICOM, JPEG, PNG, TIFF or BMP file.") from None
    except Image.DecompressionBombError:
        raise RefusedError(f"The image is past the limit of {limits.MAX_PIXELS // 10**6} million pixels.") from None
    limits.check_size(*image.size)
    if image.format == "TIFF" and getattr(image, "is_animated", False):
        raise RefusedError("The TIFF file has several pages, and the limit is one. Save each page as a file.")
    # Pillow keeps only the high byte of 16-bit colour, which leaves 16 greys of a 12-bit radiograph.
    deep_colour = len(image.getbands()) > 1 and ";16" in str(image.tile[:1])
    turn = _EXIF_TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1), Turn())
    pixels = _deep_colour_pixels(data) if deep_colour else _shown_pixels(image)
    return View(pixels, turn.undo(pixels)), _header(pixels.swapaxes(0, 1) if turn.transpose else pixels)


def _deep_colour_pixels(data: bytes) -> Array:
    return np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH))[..., ::-1]


def _shown_pixels(image: Image.Image) -> Array:
    white_is_zero = image.getexif().get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        pixels = np.asarray(image)
        pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
        return pixels.max() - pixels if white_is_zero else pixels  # Pillow inverts only up to 8 bits.
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return as_array(image if image.mode in ("L", "RGB") else image.convert("RGB"))


def as_array(image: Image.Image) -> Array:
    """Of a grey or RGB image. In strips, since Pillow hands over its pixels through two more copies."""
    width, height = image.size
    pixels = np.empty((height, width) if image.mode == "L" else (height, width, 3), np.uint8)
    for top in range(0, height, _STRIP_ROWS):
        pixels[top : top + _STRIP_ROWS] = np.asarray(image.crop((0, top, width, min(top + _STRIP_ROWS, height))))
    return pixels


def _header(stored: Array) -> Dataset:
    header = Dataset()
    header.Rows, header.Columns = stored.shape[:2]
    header.SamplesPerPixel, header.PhotometricInterpretation = (3, "RGB") if stored.ndim == 3 else (1, "MONOCHROME2")
    header.BitsAllocated = header.BitsStored = min(8 * stored.itemsize, 16)
    header.HighBit, header.PixelRepresentation = header.BitsStored - 1, 0
    header.ConversionType = "WSD"
    header.SeriesNumber = header.InstanceNumber = 1
    header.PatientOrientation = ""
    return header
