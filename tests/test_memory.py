"""Large images are not copied more often than the work needs."""

import tracemalloc

import numpy as np
import pytest

from dicomnode.imaging import load_picture
from dicomnode.reports.seg_frames import pack_frames
from tests.support import sources

GREYS = sources.small_radiograph(1000, 2000)
COLOURS = (GREYS[..., None] // [16, 40, 40]).astype(np.uint8)


def peak_bytes(work):
    """Of Python's and NumPy's allocations, once what `work` imports has been loaded."""
    work()
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("source", "most_bytes"),
    [
        (
            sources.radiograph(GREYS, PhotometricInterpretation="MONOCHROME1", PatientOrientation=["R", "F"]),
            2.7 * GREYS.nbytes,
        ),
        (sources.photograph(COLOURS, jpeg=True), 1.7 * COLOURS.nbytes),
    ],
    ids=["mirrored radiograph", "JPEG photograph"],
)
def test_loading(source, most_bytes, tmp_path):
    path = sources.saved(source, tmp_path / "image.dcm")
    assert peak_bytes(lambda: load_picture(path)) < most_bytes


def test_packing_a_segs_frames():
    patches = [((slice(0, 8), slice(0, 8)), np.ones((8, 8), np.uint8))] * 32
    assert peak_bytes(lambda: pack_frames(patches, (1000, 1000))) < 1.2 * 32 * 1000 * 1000 / 8
