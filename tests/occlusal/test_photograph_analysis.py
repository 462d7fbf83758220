import cv2
import numpy as np
import pytest

from dicomnode.errors import RefusedError
from dicomnode.geometry import rasterise, scaling, transform, translation
from dicomnode.model_folder import bundled_path
from dicomnode.training.occlusal.copies import retaken
from dicomnode.training.occlusal.photographs import read_photographs
from dicomnode.training.occlusal.scores import outline_figures, overlap_of
from tests.support.needs import needs_shared
from tests.support.occlusal_phantom import SIZE


def assert_outlines(findings, mouth, to_copy):
    assert {tooth.fdi for tooth in findings.teeth} == set(mouth.teeth)
    for tooth in findings.teeth:
        found = rasterise(transform(np.linalg.inv(to_copy), tooth.outline), SIZE)
        drawn = rasterise(mouth.teeth[tooth.fdi], SIZE)
        assert (found & drawn).sum() / (found | drawn).sum() > 0.75, tooth.fdi


def test_teeth_are_numbered_around_an_extraction_and_the_rugae_lie_behind_the_incisors(analyse, mouth):
    findings = analyse(mouth.pixels)
    assert_outlines(findings, mouth, np.eye(3))
    assert cv2.pointPolygonTest(findings.rugae.astype(np.float32), (360, 230), False) > 0
    assert findings.side_assumed


@pytest.mark.parametrize("seed", range(3))
def test_no_rotation_swaps_left_and_right(analyse, mouth, seed):
    pixels, to_copy = retaken(mouth.pixels, np.random.default_rng(seed))
    assert_outlines(analyse(pixels), mouth, to_copy)


@pytest.mark.parametrize("size", [(5400, 4500), (240, 200), (520, 700), (900, 520)])
def test_any_size_and_aspect(analyse, mouth, size):
    assert_outlines(analyse(cv2.resize(mouth.pixels, size)), mouth, scaling(*np.divide(size, SIZE)))


def test_a_small_arch_off_centre(analyse, mouth):
    pixels = cv2.copyMakeBorder(mouth.pixels, 100, 400, 500, 100, cv2.BORDER_CONSTANT, value=(150, 105, 85))
    assert_outlines(analyse(pixels), mouth, translation(500, 100))


def test_a_mirror_image_has_its_gap_on_the_other_side(analyse, mouth):
    numbers = {tooth.fdi for tooth in analyse(mouth.pixels[:, ::-1]).teeth}
    assert numbers == set(mouth.teeth) - {16} | {26}


@pytest.mark.parametrize(
    "pixels",
    [
        np.zeros((480, 640, 3), np.uint8),
        np.full((480, 640, 3), (200, 120, 110), np.uint8),
        np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8),
        np.zeros((20, 3000, 3), np.uint8),
        np.zeros((100, 9000, 3), np.uint8),
    ],
    ids=["black", "pink", "noise", "sliver", "banner"],
)
def test_a_picture_without_an_arch_is_refused(analyse, pixels):
    with pytest.raises(RefusedError, match="photograph"):
        analyse(pixels)


@pytest.mark.parametrize("part", [np.s_[:, :400], np.s_[:270]], ids=["one side", "the front"])
def test_a_part_of_an_arch_is_refused(analyse, mouth, part):
    with pytest.raises(RefusedError):
        analyse(mouth.pixels[part])


@pytest.fixture(scope="module")
def held_back():
    return read_photographs(needs_shared("data/photo"), bundled_path("occlusal") / "labels", "validation", 0.07)


def test_real_photographs_that_training_never_saw(analyse, held_back):
    figures = outline_figures([overlap_of(found, analyse(found.pixels())) for found in held_back if found.teeth])
    assert figures["Mean IoU per tooth"] > 0.82
    assert figures["Rugae IoU"] > 0.75


def test_real_other_views_are_refused_and_a_lower_arch_by_name(analyse, held_back):
    others = [found for found in held_back if found.view != "upper-occlusal"]
    assert {found.view for found in others} == {"lower-occlusal", "frontal", "buccal"}
    for photograph in others:
        with pytest.raises(RefusedError, match="lower arch" if photograph.view == "lower-occlusal" else "Only upper"):
            analyse(photograph.pixels())
