import subprocess

import numpy as np
import pytest
from PIL import Image
from scipy.stats import rankdata, spearmanr

from dicomnode.geometry import transform
from dicomnode.imaging import load_picture
from tests.support.forms import EXACT, LOSSY, on_plate
from tests.support.needs import needs_tool
from tests.support.sources import photograph, radiograph, saved, small_radiograph

CLEAN = small_radiograph()
MOUTH = np.dstack([CLEAN // 24 + 90, CLEAN // 30, CLEAN[::-1] // 40]).astype(np.uint8)


@pytest.mark.parametrize("form", EXACT)
def test_a_lossless_form_keeps_the_order_of_the_greys(form, tmp_path):
    pixels = load_picture(EXACT[form](CLEAN, tmp_path / "image")).pixels
    assert pixels.shape == CLEAN.shape
    assert np.array_equal(rankdata(pixels), rankdata(CLEAN))


@pytest.mark.parametrize("form", LOSSY)
def test_a_lossy_form_nearly_keeps_it(form, tmp_path):
    pixels = load_picture(LOSSY[form](CLEAN, tmp_path / "image")).pixels
    assert pixels.shape == CLEAN.shape
    assert spearmanr(pixels.ravel(), CLEAN.ravel()).statistic > 0.995


@pytest.mark.parametrize(
    "command",
    [
        ["dcmconv", "+tb"],
        ["dcmcrle"],
        ["dcmcjpls"],
        ["dcmcjpeg", "+e1"],
        ["dcmcjpeg", "+eb", "+cy"],
        ["dcmcjpeg", "+eb", "+cr"],
    ],
    ids=" ".join,
)
def test_a_compressed_photograph_keeps_its_colours(command, tmp_path):
    source = saved(photograph(MOUTH), tmp_path / "source")
    subprocess.run([needs_tool(command[0], "dcmtk"), *command[1:], source, tmp_path / "image"], check=True)
    assert np.abs(load_picture(tmp_path / "image").pixels.astype(int) - MOUTH).mean() < 1.5


def test_a_photograph_in_planes_or_ybr_keeps_its_colours(tmp_path):
    planes = photograph(MOUTH, PlanarConfiguration=1, PixelData=MOUTH.transpose(2, 0, 1).tobytes())
    ybr = photograph(np.asarray(Image.fromarray(MOUTH).convert("YCbCr")), PhotometricInterpretation="YBR_FULL")
    for dataset in (planes, ybr):
        assert np.abs(load_picture(saved(dataset, tmp_path / "image")).pixels.astype(int) - MOUTH).max() <= 3


def test_what_is_transparent_is_blank(tmp_path):
    greys = (CLEAN >> 4).astype(np.uint8)
    hidden = np.random.default_rng(0).integers(256, size=(150, 100), dtype=np.uint8)
    alpha = np.hstack([0 * hidden, np.full_like(greys, 255)])
    Image.fromarray(np.dstack([np.hstack([hidden, greys]), alpha])).save(tmp_path / "image.png")
    assert np.array_equal(load_picture(tmp_path / "image.png").pixels, greys)


def test_points_go_back_onto_the_plate(tmp_path):
    picture = load_picture(saved(radiograph(on_plate(CLEAN)), tmp_path / "image"))
    assert transform(picture.to_stored, [0, 0]).tolist() == [225, 30]


def test_oblong_pixels_become_square(tmp_path):
    picture = load_picture(saved(radiograph(CLEAN[:, ::2], ImagerPixelSpacing=[0.1, 0.2]), tmp_path / "image"))
    assert picture.pixels.shape == CLEAN.shape
    assert picture.spacing_mm == 0.1
    assert transform(picture.to_stored, [300, 150]).tolist() == [150, 150]


def test_a_blank_image_is_left_whole_for_the_analysis_to_refuse(tmp_path):
    assert load_picture(saved(radiograph(0 * CLEAN), tmp_path / "image")).pixels.shape == CLEAN.shape
