"""Orthanc, the node and OHIF together. `make test-browser` runs it, and leaves screenshots in out/browser."""

import json
import re

import cv2
import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from dicomnode.geometry import rasterise, warp
from dicomnode.phantom import draw_phantom
from tests.browser.ohif import running_viewer
from tests.node.harness import ROOT, Node
from tests.support import sources
from tests.support.needs import needs_shared
from tests.support.network import free_port
from tests.support.orthanc import running_orthanc

_BONE_LOSS = {16: 48.0, 26: 33.0, 31: 24.0, 36: 40.0, 46: (55.0, 30.0)}


def panoramic(size):
    phantom = draw_phantom(crest_percent=_BONE_LOSS, missing=[18, 38], size=size)
    return sources.radiograph(phantom.pixels), [tooth.outline for tooth in phantom.teeth.values()]


def photograph():
    folder = needs_shared("data/photo/sbbrasil")
    pixels = np.asarray(Image.open(folder / "images" / "sb-a1-09.jpg").convert("RGB"))
    outlines = json.loads((folder / "outlines.json").read_text())["sb-a1-09"].values()
    return sources.photograph(pixels, jpeg=True), [np.reshape(outline, (-1, 2)) for outline in outlines]


CASES = {
    "photograph": photograph,
    "odd-panoramic": lambda: panoramic((1401, 703)),
    "panoramic": lambda: panoramic((1400, 700)),
}


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("hospital"), free_port()
    with running_orthanc(folder / "orthanc", {"DENTAL_AI": port}) as orthanc:
        peers = [{"ae_title": orthanc.ae_title, "host": "127.0.0.1", "port": orthanc.port}]
        with Node(folder, peers, real=True, port=port), running_viewer(orthanc, ROOT / "out" / "browser") as viewer:
            yield orthanc, viewer


def filled(outlines, size):
    return np.max([rasterise(outline, size) for outline in outlines], axis=0)


def on_screen(pixels, viewer, screenshot):
    """An image as the viewport places it."""
    to_image = np.linalg.inv(viewer.to_screen())
    return warp(pixels, to_image, screenshot.shape[1::-1], border=cv2.BORDER_CONSTANT)


@pytest.mark.parametrize("name", CASES)
def test_results_open_in_ohif_and_lie_on_the_teeth(hospital, name):
    orthanc, viewer = hospital
    source, outlines = CASES[name]()
    source.PatientID = name
    size, earlier = (source.Columns, source.Rows), len(orthanc.rest("/instances"))
    orthanc.forward(orthanc.upload(source))
    stored = orthanc.wait_for(earlier + 4, timeout=300)
    results = {found.Modality: found for found in stored if found.StudyInstanceUID == source.StudyInstanceUID}
    expected = uid.JPEG2000Lossless if size[0] * size[1] % 8 else uid.ExplicitVRLittleEndian
    assert results["SEG"].file_meta.TransferSyntaxUID == expected

    viewer.open_study(source)
    plain = viewer.wait_for_picture(f"{name}-source", lambda pixels: pixels.mean() > 20)
    teeth = on_screen(filled(outlines, size), viewer, plain) > 0
    near_teeth = cv2.dilate(teeth.astype(np.uint8), np.ones((13, 13), np.uint8)) > 0

    def on_the_teeth(marked):
        return marked[teeth].mean() > 0.75 and near_teeth[marked].mean() > 0.9

    viewer.open_series(results["SEG"])
    viewer.page.get_by_role("button", name="Yes").click()
    viewer.wait_for_picture(f"{name}-seg", lambda pixels: on_the_teeth(np.abs(pixels - plain).max(-1) > 10))

    viewer.open_series(results["SR"])
    viewer.wait_for_picture(f"{name}-sr", lambda pixels: pixels.mean() > 20 and len(viewer.annotations()) > 10)
    assert on_the_teeth(filled(map(np.array, viewer.annotations()), plain.shape[1::-1]) > 0)

    def overlay_is_shown(pixels):
        overlay = cv2.GaussianBlur(results["OT"].pixel_array, (3, 3), 0)
        return np.abs(pixels - on_screen(overlay, viewer, pixels)).mean() < 8

    viewer.open_series(results["OT"])
    viewer.wait_for_picture(f"{name}-overlay", overlay_is_shown)

    viewer.open_series(results["SEG"])
    viewer.page.locator("[data-cy=panelSegmentation-btn]").click()
    label = results["SEG"].SegmentSequence[0].SegmentLabel
    assert re.match(r"11, (stage|side assumed)", label)
    viewer.page.get_by_text(label).wait_for()
    viewer.wait_for_picture(f"{name}-labels", lambda pixels: pixels.mean() > 20)
