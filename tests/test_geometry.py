import numpy as np
import pytest

from dicomnode.geometry import rasterise, rasterise_patch, scaling, signed_area, trace, transform, translation, warp

BOX = np.array([[10.0, 20], [30, 20], [30, 60], [10, 60]])


def test_a_box_fills_exactly_its_pixels():
    mask = rasterise(BOX, (50, 70))
    assert mask.sum() == mask[20:60, 10:30].sum() == 800


def test_a_patch_is_the_same_mask_even_across_the_border():
    outline, pasted = BOX - (15, 0), np.zeros((50, 50), np.uint8)
    window, patch = rasterise_patch(outline, (50, 50))
    pasted[window] = patch
    assert np.array_equal(pasted, rasterise(outline, (50, 50)))


def test_tracing_keeps_a_masks_place_and_area():
    outline = trace(rasterise(BOX, (50, 70)), 0.5)
    assert outline.min(0) == pytest.approx([10, 20])
    assert abs(signed_area(outline)) == pytest.approx(800, abs=1)
    assert trace(np.ones((5, 8)), 0.5).max(0) == pytest.approx([8, 5])
    assert trace(np.zeros((5, 5)), 0.5) is None


def test_tracing_follows_the_slightest_change():
    distance = np.hypot(*np.mgrid[-20:21, -20:21])
    widths = [np.ptp(trace(radius - distance, 0)[:, 0]) for radius in (10.3, 10.31)]
    assert widths == pytest.approx([20.6, 20.62])


def test_warp_moves_pixels_as_transform_moves_points():
    to_image = translation(50, 0) @ scaling(-0.5, 0.5)
    warped = warp(rasterise(BOX, (50, 70)).astype(np.float32), to_image, (100, 140))
    assert np.array_equal(warped > 0.5, rasterise(transform(np.linalg.inv(to_image), BOX), (100, 140)))
