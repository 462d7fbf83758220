import cv2
import numpy as np
import pytest

from dicomnode import fdi
from dicomnode.geometry import rasterise
from dicomnode.phantom import draw_phantom

SIZE = 1000, 500


def test_a_seed_gives_one_picture():
    first, again, other = (draw_phantom(seed, size=SIZE).pixels for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_landmarks_give_the_levels_asked_for():
    phantom = draw_phantom(crest_percent={36: (45, 20), 11: 30}, size=SIZE)
    for number, side, percent in ((36, "mesial", 45), (36, "distal", 20), (11, "distal", 30)):
        tooth = phantom.teeth[number]
        cej, bone = getattr(tooth, f"cej_{side}"), getattr(tooth, f"bone_{side}")
        root = tooth.apex - cej
        assert 100 * (bone - cej) @ root / (root @ root) == pytest.approx(percent, abs=0.1)
        assert abs(cv2.pointPolygonTest(tooth.outline.astype(np.float32), bone.tolist(), True)) < 0.1
    for number, tooth in phantom.teeth.items():
        assert (tooth.cej_distal[0] < tooth.cej_mesial[0]) == fdi.is_right(number)
        assert (tooth.apex[1] < tooth.cej_mesial[1]) == fdi.is_upper(number)


def test_a_tooth_is_drawn_where_its_outline_is():
    whole, gapped = draw_phantom(size=SIZE), draw_phantom(missing=(46,), size=SIZE)
    assert set(whole.teeth) - set(gapped.teeth) == {46}
    brighter, inside = whole.pixels.astype(int) - gapped.pixels, rasterise(whole.teeth[46].outline, SIZE) > 0
    assert np.median(brighter[inside]) > 400
    assert abs(np.median(brighter[~inside])) < 20
