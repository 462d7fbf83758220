"""One radiograph in the forms that devices and exports give it.

Each form takes 12-bit pixels and a path without a suffix, and returns the file that it wrote.
"""

import subprocess

import cv2
import numpy as np
from PIL import Image
from pydicom import Dataset, dcmwrite, uid

from tests.support.needs import needs_tool
from tests.support.sources import encoded, photograph, radiograph, saved

TOP = 4095


def dicom(change=lambda pixels: pixels, **attributes):
    return lambda pixels, path: saved(radiograph(change(pixels), **attributes), path)


def as_bytes(pixels):
    return (pixels >> 4).astype(np.uint8)


def as_rgb(pixels):
    return np.dstack([as_bytes(pixels)] * 3)


def negative(pixels):
    return TOP - pixels


def lookup_table(entries, first=0):
    item = Dataset()
    item.add_new("LUTDescriptor", "SS" if first < 0 else "US", [len(entries), first, 16])
    item.add_new("LUTData", "OW", np.asarray(entries, "<u2").tobytes())
    return [item]


def in_syntax(syntax):
    def write(pixels, path):
        dataset = radiograph(pixels)
        if syntax.is_compressed:
            dataset.compress(syntax, generate_instance_uid=False)
        dataset.file_meta.TransferSyntaxUID = syntax
        return saved(dataset, path)

    return write


def through_dcmtk(program, *flags, form=None):
    def write(pixels, path):
        source = (form or dicom())(pixels, path.with_suffix(".source"))
        subprocess.run([needs_tool(program, "dcmtk"), *flags, source, path], check=True)
        return path

    return write


def picture(suffix, change=lambda pixels: pixels, mode=None, **options):
    def write(pixels, path):
        image = Image.fromarray(change(pixels))
        (image.convert(mode) if mode else image).save(path.with_suffix(suffix), **options)
        return path.with_suffix(suffix)

    return write


def bare_data_set(pixels, path):
    dataset = Dataset(dict(radiograph(pixels).items()))
    dcmwrite(path, dataset, implicit_vr=True)
    return path


def with_command_elements(pixels, path):
    data = encoded(radiograph(pixels))
    start = 144 + int.from_bytes(data[140:144], "little")
    path.write_bytes(data[:start] + b"\0\0\0\1\2\0\0\0\1\0" + data[start:])
    return path


def palette(pixels, path):
    dataset = radiograph(negative(pixels), PhotometricInterpretation="PALETTE COLOR", PresentationLUTShape=None)
    for colour in ("Red", "Green", "Blue"):
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [TOP + 1, 0, 16])
        dataset.add_new(f"{colour}PaletteColorLookupTableData", "OW", (np.arange(TOP, -1, -1, "<u2") << 4).tobytes())
    return saved(dataset, path)


def deep_colour_png(pixels, path):
    cv2.imwrite(str(path.with_suffix(".png")), np.dstack([pixels] * 3))
    return path.with_suffix(".png")


def tinted_and_marked(pixels):
    colour = (as_rgb(pixels) * (0.8, 0.9, 1.0)).astype(np.uint8)
    colour[:4, :12] = 255, 0, 0
    return colour


def on_plate(pixels, grey=0, noise=0, label=False):
    """A quarter of the plate's area, off its centre."""
    rows, columns = pixels.shape
    plate = np.random.default_rng(0).normal(grey, noise, (2 * rows, 2 * columns)).clip(0, TOP).astype(np.uint16)
    plate[rows // 5 : rows // 5 + rows, 3 * columns // 4 : 3 * columns // 4 + columns] = pixels
    if label:
        ink = np.zeros(plate.shape, np.uint8)
        for height in (rows // 2, 3 * rows // 2):
            cv2.putText(ink, "R 70kV", (columns // 20, height), cv2.FONT_HERSHEY_SIMPLEX, columns / 600, 255, 2)
        plate[ink > 127] = TOP
    return plate


def intensities(pixels):
    """What reaches a detector."""
    return np.round(65535 * np.exp(pixels * (-2.5 / TOP))).astype(np.uint16)


_SHUFFLE = np.random.default_rng(0).permutation(TOP + 1).astype(np.uint16)
_FOR_PROCESSING = {
    "SOPClassUID": uid.DigitalXRayImageStorageForProcessing,
    "PresentationIntentType": "FOR PROCESSING",
    "PixelIntensityRelationship": "LIN",
    "WindowCenter": None,
    "WindowWidth": None,
}

EXACT = {
    "explicit": dicom(),
    "implicit": in_syntax(uid.ImplicitVRLittleEndian),
    "big endian": through_dcmtk("dcmconv", "+tb"),
    "deflate": in_syntax(uid.DeflatedExplicitVRLittleEndian),
    "RLE": through_dcmtk("dcmcrle"),
    "JPEG lossless": through_dcmtk("dcmcjpeg", "+e1"),
    "JPEG lossless, predictor 6, fragments": through_dcmtk("dcmcjpeg", "+el", "+fs", "4"),
    "JPEG-LS": in_syntax(uid.JPEGLSLossless),
    "JPEG 2000": in_syntax(uid.JPEG2000Lossless),
    "bare data set": bare_data_set,
    "group 0000": with_command_elements,
    "CR": dicom(SOPClassUID=uid.ComputedRadiographyImageStorage, Modality="CR", PatientOrientation=None),
    "SC": dicom(SOPClassUID=uid.SecondaryCaptureImageStorage, Modality="OT", ImagerPixelSpacing=None),
    "MONOCHROME1": dicom(negative, PhotometricInterpretation="MONOCHROME1"),
    "MONOCHROME1 in CR": dicom(negative, PhotometricInterpretation="MONOCHROME1", PresentationLUTShape=None),
    "MONOCHROME2 with INVERSE": dicom(negative, PresentationLUTShape="INVERSE"),
    "MONOCHROME1 with IDENTITY": dicom(
        negative, PhotometricInterpretation="MONOCHROME1", PresentationLUTShape="IDENTITY"
    ),
    "16 bits": dicom(lambda pixels: pixels << 4),
    "signed": dicom(lambda pixels: pixels.astype(np.int16) - 2048, RescaleIntercept=2048),
    "signed JPEG lossless": through_dcmtk("dcmcjpeg", form=dicom(lambda pixels: pixels.astype(np.int16) - 2048)),
    "dirty high bits": dicom(lambda pixels: pixels | (pixels << 12), BitsStored=12, HighBit=11),
    "negative slope": dicom(negative, RescaleSlope=-1, RescaleIntercept=TOP),
    "modality LUT": dicom(_SHUFFLE.take, ModalityLUTSequence=lookup_table(np.argsort(_SHUFFLE))),
    "signed modality LUT": dicom(
        lambda pixels: 2047 - pixels.astype(np.int16),
        ModalityLUTSequence=lookup_table(np.arange(TOP, -1, -1), first=-2048),
    ),
    "VOI LUT": dicom(VOILUTSequence=lookup_table(np.arange(2000) ** 1.4, first=1000)),
    "falling VOI LUT": dicom(negative, VOILUTSequence=lookup_table(np.arange(TOP, -1, -1))),
    "narrow windows": dicom(WindowCenter=[300, 3000], WindowWidth=[100, 50]),
    "palette": palette,
    "black plate": dicom(on_plate),
    "white plate": dicom(lambda pixels: on_plate(pixels, TOP)),
    "noisy labelled plate": dicom(lambda pixels: on_plate(pixels, 100, noise=12, label=True)),
    "frame around a plate": dicom(lambda pixels: np.pad(on_plate(pixels), 40, constant_values=TOP)),
    "mirrored": dicom(np.fliplr, PatientOrientation=["R", "F"]),
    "rotated": dicom(np.rot90, PatientOrientation=["F", "R"]),
    "16-bit PNG": picture(".png"),
    "48-bit PNG": deep_colour_png,
    "16-bit TIFF": picture(".tif", compression="tiff_lzw"),
    "big endian TIFF": picture(".tif", lambda pixels: pixels.astype(">u2")),
    "float TIFF": picture(".tif", lambda pixels: pixels.astype(np.float32) / TOP),
}
"""These keep the order of the greys exactly."""

LOSSY = {
    "8 bits": dicom(as_bytes),
    "JPEG baseline": through_dcmtk("dcmcjpeg", "+eb", "+q", "95", form=dicom(as_bytes)),
    "JPEG 12-bit": through_dcmtk("dcmcjpeg", "+ee", "+bt", "+q", "90"),
    "JPEG-LS near lossless": through_dcmtk("dcmcjpls", "+en"),
    "for processing": dicom(intensities, **_FOR_PROCESSING, PixelIntensityRelationshipSign=1),
    "for processing, MONOCHROME1": dicom(
        intensities, **_FOR_PROCESSING, PixelIntensityRelationshipSign=1, PhotometricInterpretation="MONOCHROME1"
    ),
    "for processing, no sign": dicom(intensities, **_FOR_PROCESSING, PixelIntensityRelationshipSign=None),
    "RGB": lambda pixels, path: saved(photograph(as_rgb(pixels), SOPClassUID=uid.SecondaryCaptureImageStorage), path),
    "YBR JPEG": lambda pixels, path: saved(photograph(as_rgb(pixels), jpeg=True), path),
    "JPEG": picture(".jpg", as_bytes, quality=95),
    "tinted PNG": picture(".png", tinted_and_marked),
    "PNG with alpha": picture(".png", as_bytes, "LA"),
    "palette PNG": picture(".png", as_bytes, "P"),
    "BMP": picture(".bmp", as_bytes),
}
