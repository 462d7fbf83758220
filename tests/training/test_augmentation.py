"""Whatever is done to a picture, its labels stay on what they mark."""

import cv2
import numpy as np
import pytest

from dicomnode import fdi
from dicomnode.geometry import rasterise, resample
from dicomnode.training.panoramic.crops import reshaped
from dicomnode.training.panoramic.dentistry import worn_mouth
from dicomnode.training.panoramic.examples import Example, ExampleTooth
from dicomnode.training.panoramic.positioning import repositioned

SIZE = (1000, 500)
BOX = np.array([(0, 0), (24, 0), (24, 100), (0, 100)], float)


def covered(teeth):
    return np.any([rasterise(tooth.outline, SIZE) for tooth in teeth], 0)


@pytest.fixture(scope="module")
def mouth():
    """Bright bars for teeth."""
    teeth = [
        ExampleTooth(number, resample(BOX + np.array([110 + 50 * place, top]), 120), kind="tooth")
        for jaw, top in ((fdi.UPPER, 140), (fdi.LOWER, 280))
        for place, number in enumerate(jaw)
    ]
    return Example("bars", np.where(covered(teeth), 180, 60).astype(np.uint8), teeth, [], True, True)


def overlap(film, teeth):
    bright, labelled = film > 120, covered(teeth)
    return (bright & labelled).sum() / (bright | labelled).sum()


@pytest.mark.parametrize("seed", range(3))
def test_outlines_follow_a_repositioned_film(mouth, seed):
    moved = repositioned(mouth, np.random.default_rng(seed))
    assert overlap(moved.film, moved.teeth) > 0.96 > overlap(moved.film, mouth.teeth)


def test_a_worn_mouth_shows_the_teeth_that_it_lists(mouth):
    worn = [worn_mouth(mouth, np.random.default_rng(seed)) for seed in range(6)]
    assert all(overlap(film, teeth) > 0.9 for film, teeth in worn if teeth)
    assert any(tooth.kind == "root" for _, teeth in worn for tooth in teeth)
    assert min(len(teeth) for _, teeth in worn) < 28


@pytest.mark.parametrize("seed", range(6))
def test_landmarks_follow_a_reshaped_crop(seed):
    points = np.array([(30, 60), (66, 60), (32, 84), (64, 90), (48, 140)]) + 0.5
    picture = np.zeros((160, 96), np.float32)
    picture[tuple(points.astype(int).T[::-1])] = 1
    changed, _, moved = reshaped(cv2.GaussianBlur(picture, (0, 0), 1.5), BOX, points, np.random.default_rng(seed))
    at_landmarks = changed[tuple(moved.astype(int).T[::-1])]
    assert at_landmarks.min() > 0.75 * changed.max()
    assert np.abs(moved - points).max() > 1
