"""Pixel Data in any transfer syntax to the stored values: (H, W), or (H, W, 3) in RGB."""

import signal
import struct
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate, get_frame
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder
from pydicom.pixels.utils import _get_jpg_parameters

from dicomnode.errors import DicomnodeError, RefusedError
from dicomnode.geometry import Array
from dicomnode.imaging import limits
from dicomnode.imaging.plain import as_array

DAMAGED = "The pixel data is damaged or cut short, or does not match the header."

Options = dict[str, Any]
_JPEG_LOSSY = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
_SAMPLES = {
    "MONOCHROME1": 1, "MONOCHROME2": 1, "PALETTE COLOR": 1,
    "RGB": 3, "YBR_FULL": 3, "YBR_FULL_422": 3, "YBR_ICT": 3, "YBR_RCT": 3,
}  # fmt: skip


def take_pixels(dataset: Dataset, header: Dataset) -> Array:
    """`header` is the mended header of `dataset`, which loses its Pixel Data to free the memory."""
    if not dataset.get("PixelData"):
        raise RefusedError("The DICOM object has no pixel data. The file may have been cut short.")
    limits.check_size(header.Columns, header.Rows)
    options = as_pixel_options(header, number_of_frames=1, pixel_keyword="PixelData")
    options.setdefault("planar_configuration", 0)
    samples = _SAMPLES.get(header.PhotometricInterpretation)
    if samples != header.SamplesPerPixel or header.BitsAllocated not in (8, 16):
        raise RefusedError("Only greyscale, RGB, YBR and palette pixels of 8 to 16 bits can be read.")

    syntax = dataset.file_meta.get("TransferSyntaxUID")
    if not syntax or syntax in uid.UncompressedTransferSyntaxes:
        native = uid.ExplicitVRLittleEndian if dataset.original_encoding[1] else uid.ExplicitVRBigEndian
        pixels = _decode(native, dataset.PixelData, options | {"pixel_vr": dataset["PixelData"].VR})
    else:
        pixels = _decompress(syntax, get_frame(dataset.PixelData, 0, number_of_frames=1), options)
    del dataset.PixelData
    if header.PhotometricInterpretation == "PALETTE COLOR":
        palette = apply_color_lut(np.arange(int(pixels.max()) + 1, dtype=pixels.dtype), dataset)
        return np.asarray(palette[:, :3][pixels])
    return pixels


def _decompress(syntax: uid.UID, frame: bytes, options: Options) -> Array:
    if syntax == uid.RLELossless:
        return _decode(uid.ExplicitVRLittleEndian, _unpack_rle(frame, options), options | {"planar_configuration": 1})
    if syntax in uid.JPEG2000TransferSyntaxes:
        frame = frame[frame.index(b"\xff\x4f\xff\x51") :]  # Some devices wrap the codestream in a JP2 file.
        right, bottom, left, top, components = struct.unpack_from(">4I16xH", frame, 8)
        _check_codestream(options, right - left, bottom - top, components)
        return _decode(syntax, encapsulate([frame]), options, "pylibjpeg")
    if syntax not in uid.JPEGTransferSyntaxes + uid.JPEGLSTransferSyntaxes:
        name = syntax.name if syntax.keyword else "a private transfer syntax"
        raise RefusedError(f"Pixel data in {name} cannot be decoded. Send the image uncompressed.")
    jpeg = _get_jpg_parameters(frame)
    _check_codestream(options, jpeg["width"], jpeg["height"], jpeg["components"])
    if syntax in uid.JPEGLSTransferSyntaxes:
        return _decode(syntax, encapsulate([frame]), options, "pyjpegls")
    if syntax in _JPEG_LOSSY and jpeg["precision"] == 8:
        image = Image.open(BytesIO(frame), formats=["JPEG"])
        unmarked = "app" not in jpeg and bytes(jpeg["component_ids"]) != b"RGB"
        if unmarked and options["photometric_interpretation"] == "RGB":
            image.draft("YCbCr", image.size)  # Stops a conversion from YBR, which these samples are not.
        return as_array(image)
    options = options | {"bits_allocated": 8 if jpeg["precision"] <= 8 else 16, "planar_configuration": 0}
    options["bits_stored"] = min(options["bits_stored"], options["bits_allocated"])
    return _decode(uid.ExplicitVRLittleEndian, _run_gdcm(syntax, frame, options), options)


def _check_codestream(options: Options, columns: int, rows: int, samples: int) -> None:
    """A decoder allocates what the codestream asks for, whatever the header says."""
    if (columns, rows, samples) != (options["columns"], options["rows"], options["samples_per_pixel"]):
        raise RefusedError(DAMAGED)


def _decode(syntax: uid.UID, data: bytes, options: Options, plugin: str = "") -> Array:
    # Frame 0 is asked for, or surplus bytes would come back as further frames.
    pixels, found = get_decoder(syntax).as_array(data, index=0, raw=True, decoding_plugin=plugin, **options)
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    if str(found["photometric_interpretation"]).startswith("YBR_FULL"):
        return cv2.cvtColor(pixels.take([0, 2, 1], axis=2), cv2.COLOR_YCrCb2RGB)
    return pixels


def _unpack_rle(frame: bytes, options: Options) -> bytes:
    """PS3.5 annex G. Unlike pydicom's decoder, Pillow's is quick and stops once it has enough."""
    count, *starts = struct.unpack_from("<16I", frame)
    samples, depth = options["samples_per_pixel"], options["bits_allocated"] // 8
    if count != samples * depth:
        raise RefusedError(DAMAGED)
    size = options["rows"] * options["columns"], 1
    planes = np.array([Image.frombytes("L", size, frame[start:], "packbits", "L") for start in starts[:count]])
    return planes.reshape(samples, depth, -1)[:, ::-1].transpose(0, 2, 1).tobytes()


def _run_gdcm(syntax: uid.UID, frame: bytes, options: Options) -> bytes:
    """In a process of its own, because GDCM aborts on some damaged streams."""
    layout = (options[key] for key in ("columns", "rows", "samples_per_pixel", "bits_allocated", "bits_stored"))
    program = [sys.executable, "-P", str(Path(__file__).with_name("gdcm_child.py"))]
    command = [*program, syntax, options["photometric_interpretation"], *map(str, layout)]
    # A refused image is deleted, so what may be the machine's fault must be a failure, which can be tried again.
    try:
        child = subprocess.run(command, input=frame, capture_output=True, timeout=limits.MAX_DECODE_SECONDS)
    except subprocess.TimeoutExpired:
        raise DicomnodeError(f"Decoding took longer than the limit of {limits.MAX_DECODE_SECONDS} s.") from None
    except OSError as error:
        raise DicomnodeError(f"The JPEG decoder could not be started: {error.strerror}.") from error
    if child.returncode == -signal.SIGKILL:
        raise DicomnodeError("The JPEG decoder was killed. The machine may be short of memory.")
    child.check_returncode()
    return child.stdout
