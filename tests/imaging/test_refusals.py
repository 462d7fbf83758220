import os
import struct
import zlib

import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, dcmread, uid

from dicomnode.errors import DicomnodeError, RefusedError
from dicomnode.imaging import limits, load_picture
from dicomnode.imaging.triage import skip_reason
from tests.support import mutations
from tests.support.forms import EXACT, LOSSY
from tests.support.sources import encoded, header, radiograph, saved, small_radiograph, with_attributes

PIXELS = small_radiograph(40, 64)
UNDEFINED = 0xFFFFFFFF


def reason_for(data, path):
    path.write_bytes(data)
    with pytest.raises(RefusedError) as refusal:
        load_picture(path)
    return str(refusal.value)


def with_raw_elements(raw):
    data = encoded(radiograph(PIXELS))
    at = data.index(b"\xe0\x7f\x10\x00")
    return data[:at] + raw + data[at:]


def sequence(items, defined):
    """Content Sequence, in explicit little endian."""
    start = struct.pack("<HH2sHI", 0x0040, 0xA730, b"SQ", 0, len(items) if defined else UNDEFINED)
    return start + items + (b"" if defined else struct.pack("<HHI", 0xFFFE, 0xE0DD, 0))


def item(content):
    return struct.pack("<HHI", 0xFFFE, 0xE000, len(content)) + content


@pytest.mark.parametrize(
    ("sop_class", "modality", "frames", "words"),
    [
        (uid.DigitalXRayImageStorageForPresentation, "PX", None, None),
        (uid.ComputedRadiographyImageStorage, "CR", 1, None),
        (uid.SecondaryCaptureImageStorage, "PANO", None, None),
        (uid.VLPhotographicImageStorage, "XC", None, None),
        (uid.DigitalIntraOralXRayImageStorageForPresentation, "PX", None, None),
        (uid.DigitalIntraOralXRayImageStorageForPresentation, "DX", None, "periapical"),
        (uid.SecondaryCaptureImageStorage, "IO", None, "periapical"),
        (uid.SecondaryCaptureImageStorage, "CT", None, "modality is CT"),
        (uid.EnhancedCTImageStorage, "CT", 600, "Enhanced CT"),
        (uid.SegmentationStorage, "SEG", 32, "Segmentation"),
        (uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage, "OT", 2, "2 frames"),
        ("1.2.3.4", "PX", None, "unknown"),
    ],
)
def test_triage(sop_class, modality, frames, words):
    reason = skip_reason(header(sop_class, modality, NumberOfFrames=frames))
    assert words in reason if words else reason is None


@pytest.mark.parametrize("defined", [True, False])
@pytest.mark.parametrize("depth", [limits.MAX_NESTING + 1, 2000])
def test_deep_nesting(depth, defined, tmp_path):
    raw = b""
    for _ in range(depth):
        raw = sequence(item(raw), defined)
    assert "nests" in reason_for(with_raw_elements(raw), tmp_path / "a")


@pytest.mark.parametrize("defined", [True, False])
def test_too_many_attributes(defined, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ATTRIBUTES", 500)
    assert "attributes" in reason_for(with_raw_elements(sequence(item(b"") * 3000, defined)), tmp_path / "a")


def test_a_deflate_bomb(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 2**20)
    dataset = radiograph(np.zeros((1000, 1000), np.uint16))
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    assert len(data := encoded(dataset)) < 10_000
    assert "limit of 1 MiB" in reason_for(data, tmp_path / "a")


def test_a_huge_file_is_not_read(tmp_path):
    with (tmp_path / "a").open("wb") as file:
        file.truncate(2**36)
    with pytest.raises(RefusedError, match="256 MiB"):
        load_picture(tmp_path / "a")


@pytest.mark.parametrize("side", [9000, 60000])
def test_too_many_pixels(side, tmp_path):
    assert "80 million" in reason_for(encoded(radiograph(PIXELS, Rows=side, Columns=side)), tmp_path / "a")
    png = bytearray(EXACT["16-bit PNG"](PIXELS, tmp_path / "a").read_bytes())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    assert "80 million" in reason_for(png, tmp_path / "a")


@pytest.mark.parametrize("form", ["JPEG baseline", "JPEG lossless", "JPEG-LS", "JPEG 2000"])
def test_a_codestream_that_is_larger_than_its_header_says(form, tmp_path):
    dataset = with_attributes(dcmread((EXACT | LOSSY)[form](PIXELS, tmp_path / "a")), Rows=32)
    assert "does not match the header" in reason_for(encoded(dataset), tmp_path / "a")


@pytest.mark.parametrize("form", ["explicit", "deflate", "RLE", "JPEG lossless", "JPEG 2000", "JPEG", "16-bit PNG"])
def test_a_file_cut_short(form, tmp_path):
    data = (EXACT | LOSSY)[form](small_radiograph(), tmp_path / "a").read_bytes()
    assert "cut short" in reason_for(data[: len(data) * 3 // 4], tmp_path / "a")


@pytest.mark.parametrize(
    ("decoder", "words", "refused"),
    [
        ("kill -KILL $$", "short of memory", False),
        ("exec sleep 60", "longer than", False),
        (None, "could not be started", False),
        ("exit 1", "damaged", True),
    ],
)
def test_a_sound_image_is_not_refused_for_the_machines_trouble(decoder, words, refused, tmp_path, monkeypatch):
    path, program = EXACT["JPEG lossless"](PIXELS, tmp_path / "a"), tmp_path / "decoder"
    if decoder:
        program.write_text(f"#!/bin/sh\n{decoder}\n")
        program.chmod(0o700)
    monkeypatch.setattr("sys.executable", str(program))
    if words == "longer than":
        monkeypatch.setattr(limits, "MAX_DECODE_SECONDS", 0.05)
    with pytest.raises(DicomnodeError, match=words) as error:
        load_picture(path)
    assert isinstance(error.value, RefusedError) == refused


def test_what_is_no_image(tmp_path):
    assert "empty" in reason_for(b"", tmp_path / "a")
    assert "not a readable DICOM" in reason_for(b"Dear colleague,\n", tmp_path / "a")
    assert "too few" in reason_for(encoded(radiograph(PIXELS[:8])), tmp_path / "a")
    Image.fromarray(PIXELS).save(tmp_path / "pages.tif", append_images=[Image.fromarray(PIXELS)])
    assert "several pages" in reason_for((tmp_path / "pages.tif").read_bytes(), tmp_path / "a")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(RefusedError, match="no ordinary file"):
        load_picture(tmp_path / "pipe")
    with pytest.raises(DicomnodeError, match="No such file"):
        load_picture(tmp_path / "absent")


def test_private_and_bulk_data_stay_out_of_the_header(tmp_path):
    dataset = radiograph(PIXELS, IconImageSequence=[Dataset()])
    dataset.private_block(0x0009, "Maker", create=True).add_new(1, "OB", b"12")
    source = load_picture(saved(dataset, tmp_path / "a")).source
    assert "PixelData" not in source
    assert not any(element.is_private for element in source)


def test_damaged_files_are_loaded_or_refused(tmp_path):
    files = mutations.originals(tmp_path)
    loaded = [mutations.load_or_refuse(mutations.mutated(files, seed), tmp_path / "a") for seed in range(300)]
    assert 30 < sum(picture is None for picture in loaded) < 270
