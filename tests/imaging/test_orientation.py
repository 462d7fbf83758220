import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from dicomnode.geometry import transform
from dicomnode.imaging import load_picture
from tests.support.forms import on_plate
from tests.support.sources import photograph, radiograph, saved, small_radiograph

UPRIGHT = small_radiograph(60, 100)
MOUTH = np.dstack([UPRIGHT // 24 + 90, UPRIGHT // 30, UPRIGHT // 40]).astype(np.uint8)

# How pixels that are upright as L\F lie under each Patient Orientation.
STORED = {
    "L\\F": lambda pixels: pixels,
    "R\\F": lambda pixels: pixels[:, ::-1],
    "L\\H": lambda pixels: pixels[::-1],
    "R\\H": lambda pixels: pixels[::-1, ::-1],
    "F\\L": lambda pixels: pixels.swapaxes(0, 1),
    "H\\L": lambda pixels: pixels[::-1].swapaxes(0, 1),
    "F\\R": lambda pixels: pixels[:, ::-1].swapaxes(0, 1),
    "H\\R": lambda pixels: pixels[::-1, ::-1].swapaxes(0, 1),
}


def assert_maps_to(picture, stored):
    rows, columns = picture.pixels.shape[:2]
    centres = np.dstack(np.meshgrid(np.arange(columns), np.arange(rows))) + 0.5
    x, y = np.moveaxis(transform(picture.to_stored, centres) - 0.5, 2, 0)
    assert np.array_equal(x, x.round())
    assert np.array_equal(stored[y.astype(int), x.astype(int)], picture.pixels)
    assert (picture.source.Rows, picture.source.Columns) == stored.shape[:2]


@pytest.mark.parametrize("orientation", STORED)
def test_a_radiograph_is_turned_upright(orientation, tmp_path):
    stored = STORED[orientation](on_plate(UPRIGHT))
    picture = load_picture(saved(radiograph(stored, PatientOrientation=orientation), tmp_path / "a"), mirrored=True)
    assert np.array_equal(picture.pixels, UPRIGHT)
    assert picture.side_known
    assert_maps_to(picture, stored)


@pytest.mark.parametrize(
    ("tag", "lies_as", "side_known"),
    [
        ("RP\\FA", "R\\F", True),
        ("AR\\F", "R\\F", True),
        ("r\\f", "R\\F", True),
        ("A\\F", "L\\F", False),
        ("P\\H", "R\\H", False),
        ("H\\A", "H\\L", False),
        ("F\\P", "F\\R", False),
        ("", "L\\F", False),
        (None, "L\\F", False),
        ("R", "L\\F", False),
        ("R\\L", "L\\F", False),
        ("UNKNOWN\\OTHER", "L\\F", False),
    ],
)
def test_a_partial_orientation_mirrors_only_by_its_side(tag, lies_as, side_known, tmp_path):
    picture = load_picture(saved(radiograph(STORED[lies_as](UPRIGHT), PatientOrientation=tag), tmp_path / "a"))
    assert np.array_equal(picture.pixels, UPRIGHT)
    assert picture.side_known == side_known


@pytest.mark.parametrize("orientation", STORED)
def test_a_photograph_is_some_rotation_of_the_true_one_whatever_the_setting(orientation, tmp_path):
    stored = STORED[orientation](MOUTH)
    dataset = photograph(stored, PatientOrientation=orientation.replace("F", "P").replace("H", "A"))
    picture = load_picture(saved(dataset, tmp_path / "a"), mirrored=True)
    assert any(np.array_equal(np.rot90(picture.pixels, turns), MOUTH) for turns in range(4))
    assert picture.side_known
    assert_maps_to(picture, stored)


@pytest.mark.parametrize("tag", ["", "L\\F"])
def test_without_the_axes_of_the_palate_the_setting_decides(tag, tmp_path):
    path = saved(photograph(MOUTH, PatientOrientation=tag), tmp_path / "a")
    assert np.array_equal(load_picture(path).pixels, MOUTH)
    picture = load_picture(path, mirrored=True)
    assert np.array_equal(picture.pixels, MOUTH[:, ::-1])
    assert not picture.side_known
    assert_maps_to(picture, MOUTH)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_followed(orientation, suffix, tmp_path):
    image = Image.fromarray(MOUTH)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    image.save(path := tmp_path / f"a{suffix}", exif=image.getexif())
    picture = load_picture(path)
    assert np.array_equal(picture.pixels, ImageOps.exif_transpose(image))
    assert_maps_to(picture, MOUTH)
