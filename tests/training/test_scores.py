import numpy as np
import pytest

from dicomnode.geometry import run_lengths
from dicomnode.training.agreement import icc
from dicomnode.training.panoramic.scores import crest_figures, outline_figures, score_outlines


def box(left):
    return np.array([[0.0, 0], [10, 0], [10, 20], [0, 20]]) + np.array([left, 0])


def test_icc_matches_shrout_and_fleiss():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert icc(np.array(ratings, float)) == pytest.approx(0.29, abs=0.005)


def test_a_missed_or_misnumbered_tooth_scores_nothing():
    masks = {number: run_lengths(box(left), (100, 30)) for number, left in {11: 0, 12: 20, 13: 40, 14: 60}.items()}
    figures = outline_figures([score_outlines(masks, {11: box(0), 12: box(25), 15: box(60)})])
    assert figures["Dice"] == pytest.approx((1 + 0.5) / 4)
    assert figures["numbering F1"] == pytest.approx(2 * 1 / (4 + 3))


def test_a_severe_tooth_that_was_not_measured_is_not_found():
    figures = crest_figures(np.array([[10, 12], [20, 14], [40, 44], [50, np.nan]]))
    assert (figures["measured"], figures["crest error"], figures["stage III found"]) == (0.75, 4, 0.5)
    assert figures["stage difference"] == pytest.approx(1 / 3)
