from dataclasses import replace

import cv2
import numpy as np
import pytest

from dicomnode import fdi
from dicomnode.errors import RefusedError
from dicomnode.geometry import transform
from dicomnode.model_folder import bundled_path
from dicomnode.occlusal.frame import centroid
from dicomnode.occlusal.superimposition import superimpose
from dicomnode.training.occlusal.copies import retaken
from dicomnode.training.occlusal.movement_trials import Shot, false_movement, pairs_of
from dicomnode.training.occlusal.photographs import read_photographs
from tests.support.needs import needs_shared
from tests.support.occlusal_phantom import draw_occlusal


@pytest.fixture(scope="module")
def before(analyse, mouth):
    return mouth.pixels, analyse(mouth.pixels)


@pytest.fixture(scope="module")
def compare(analyse, before):
    return lambda pixels, **options: superimpose(*before, pixels, analyse(pixels), **options)


def later(moved):
    return retaken(draw_occlusal(missing=[26], moved=moved).pixels, np.random.default_rng(1))[0]


def test_a_retaken_copy_shows_no_movement(compare, mouth):
    pixels, to_copy = retaken(mouth.pixels, np.random.default_rng(0))
    comparison = compare(pixels)
    assert [tooth.fdi for tooth in comparison.teeth] == sorted(mouth.teeth)
    for tooth in comparison.teeth:
        assert np.hypot(*tooth.end - tooth.start) < 0.005 * mouth.pixels.shape[1]
        assert not tooth.moved
        assert tooth.shift_mm is None
    rugae = comparison.before.rugae
    assert transform(np.array(comparison.after_to_before) @ to_copy, rugae) == pytest.approx(rugae, abs=1.5)


def test_shifts_and_turns_are_recovered_and_the_other_teeth_stay(compare, mouth):
    moved = {23: (20, -14, 0), 12: (0, 0, 20), 25: (-14, 16, -10)}
    comparison = compare(later(moved), spacing_mm=0.1)
    assert {tooth.fdi for tooth in comparison.teeth if tooth.moved} == set(moved)
    between_premolars = np.hypot(*centroid(mouth.teeth[15]) - centroid(mouth.teeth[25]))
    assert "second premolars" in comparison.reference_width
    for tooth in comparison.teeth:
        *shift, degrees = moved.get(tooth.fdi, (0, 0, 0))
        assert tooth.end - tooth.start == pytest.approx(shift, abs=3)
        assert tooth.rotation_degrees == pytest.approx(degrees, abs=2.5)
        assert tooth.shift_mm == pytest.approx(0.1 * np.hypot(*shift), abs=0.3)
        assert tooth.shift_percent == pytest.approx(100 * np.hypot(*shift) / between_premolars, abs=0.7)
        assert centroid(tooth.outline_after) == pytest.approx(tooth.end, abs=5)


@pytest.mark.parametrize(("outward", "forward"), [(16, 0), (0, 18)], ids=["expansion", "protraction"])
def test_movement_that_all_teeth_share_is_not_taken_for_the_cameras(compare, mouth, outward, forward):
    moved = {number: (-outward if fdi.is_right(number) else outward, -forward, 0) for number in mouth.teeth}
    teeth = compare(later(moved)).teeth
    assert len(teeth) == len(moved)
    for tooth in teeth:
        assert tooth.end - tooth.start == pytest.approx(moved[tooth.fdi][:2], abs=4)
        assert tooth.moved


def test_a_tooth_numbered_differently_is_known_by_its_looks_and_not_called_moved(before):
    pixels, findings = before
    swap = {14: 15, 15: 14}
    swapped = replace(findings, teeth=tuple(replace(t, fdi=swap.get(t.fdi, t.fdi)) for t in findings.teeth))
    comparison = superimpose(pixels, findings, pixels, swapped)
    assert [tooth.moved for tooth in comparison.teeth] == [False] * len(findings.teeth)
    assert "14 as 15, 15 as 14" in comparison.notes[0]


def test_a_tooth_whose_look_has_changed_is_followed_by_its_outline(analyse, before):
    moved = draw_occlusal(missing=[26], moved={25: (-6, 24, 0)})
    pixels, findings = moved.pixels.copy(), analyse(moved.pixels)
    x, y = centroid(moved.teeth[25]).astype(int)
    speckle = np.random.default_rng(0).integers(256, size=(20, 20, 1), dtype=np.uint8)
    pixels[y - 40 : y + 40, x - 50 : x + 50] = cv2.resize(speckle, (100, 80))[..., None]
    comparison = superimpose(*before, pixels, findings)
    [tooth] = [tooth for tooth in comparison.teeth if tooth.moved]
    assert tooth.end - tooth.start == pytest.approx((-6, 24), abs=5)
    assert comparison.notes == ("Changed in look, so followed by outline and less exactly: 25.",)


def test_the_same_teeth_on_another_palate_are_refused(compare):
    with pytest.raises(RefusedError, match="rugae do not match"):
        compare(draw_occlusal(seed=1, missing=[26]).pixels)


def test_a_mirror_image_is_refused_as_one(compare, mouth):
    with pytest.raises(RefusedError, match="mirror images"):
        compare(mouth.pixels[:, ::-1])


def test_a_palate_that_is_nearly_its_own_mirror_image_still_has_sides(analyse, mouth):
    pixels = mouth.pixels.copy()
    palate = np.s_[180:480, 220:500]
    pixels[palate] = 0.7 * pixels[palate] + 0.3 * pixels[palate][:, ::-1]
    findings = analyse(pixels)
    assert superimpose(pixels, findings, pixels, findings).teeth
    with pytest.raises(RefusedError, match="mirror images"):
        superimpose(pixels, findings, pixels[:, ::-1], analyse(pixels[:, ::-1]))


def test_unseen_rugae_are_refused(before):
    with pytest.raises(RefusedError, match="later photograph"):
        superimpose(*before, before[0], replace(before[1], rugae=None))


def test_real_photographs_of_one_sitting_register_without_movement(analyse):
    held_back = read_photographs(needs_shared("data/photo"), bundled_path("occlusal") / "labels", "validation", 0.07)
    shots = [Shot(found, found.pixels(), analyse(found.pixels())) for found in held_back if found.teeth]
    figures = false_movement(pairs_of(shots, True, np.random.default_rng(0)))
    assert figures["Registered"] == figures["Pairs"] > 0
    assert figures["Called moved"] == 0
