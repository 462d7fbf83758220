"""The shipped shape model, on mouths made from its own mean."""

import numpy as np
import pytest
from pycocotools.mask import iou

from dicomnode import fdi
from dicomnode.geometry import rasterise, run_lengths
from dicomnode.model_folder import open_model
from dicomnode.panoramic.fitting import Field, adapt, repair
from dicomnode.panoramic.measuring import NumberedTooth
from dicomnode.panoramic.numbering import NUMBERS, Evidence, number_together
from dicomnode.panoramic.pose import pose_of
from dicomnode.panoramic.shape_model import Frame, ShapeModel
from dicomnode.panoramic.tooth import ToothReading

FRAME, SIZE = Frame(np.array([400.0, 200.0]), 100.0), (800, 400)


@pytest.fixture(scope="module")
def model():
    return ShapeModel.load(open_model("panoramic").weights("shape"))


def mean_outline(model, number):
    return model.outline(model.mean[fdi.slot(number)], fdi.slot(number), FRAME)


def overlap(first, second):
    return iou([run_lengths(first, SIZE)], [run_lengths(second, SIZE)], [0])[0, 0]


def seen(model, number, chances=None, present=0.99):
    numbers = np.array([(chances or {number: 1}).get(n, 0.0) for n in NUMBERS])
    return Evidence(FRAME.pose(model.mean[fdi.slot(number)], fdi.slot(number)), present, numbers)


def test_an_outline_and_its_parameters_give_each_other(model):
    slot = fdi.slot(36)
    parameters = model.mean[slot] + np.eye(model.mean.shape[1])[5]
    outline = model.outline(parameters, slot, FRAME)
    pose = pose_of(outline, FRAME.pose(parameters, slot).along)
    assert outline.shape == (100, 2)
    assert overlap(model.outline(model.parameters(outline[::-1], pose, slot, FRAME), slot, FRAME), outline) > 0.93


def test_the_arch_overrules_a_network_that_leans_to_the_wrong_number_beside_a_gap(model):
    others = [seen(model, n) for n in fdi.PERMANENT if n not in (35, 36, 37)]
    numbered = number_together([seen(model, 37, {36: 0.65, 37: 0.35}), *others], model, FRAME)
    assert [tooth.number for tooth in numbered] == [37, *(n for n in fdi.PERMANENT if n not in (35, 36, 37))]


def test_no_number_is_given_twice(model):
    evidence = [seen(model, n) for n in fdi.PERMANENT] + [seen(model, 21, present=0.8)]
    assert [tooth.number for tooth in number_together(evidence, model, FRAME)] == [*fdi.PERMANENT, None]


def test_fitting_draws_a_displaced_tooth_to_its_edges(model):
    slot, target = fdi.slot(46), mean_outline(model, 46) + np.array([6, -5])
    field = Field(rasterise(target, SIZE).astype(np.float32), np.eye(3))
    fitted = adapt(model, FRAME, model.mean, {slot: field}, {}, reach=0.1)
    assert overlap(mean_outline(model, 46), target) < 0.8
    assert overlap(model.outline(fitted[slot], slot, FRAME), target) > 0.88


def test_repair_mends_a_bitten_outline_and_leaves_the_others(model):
    def numbered(number, outline):
        logits = 8 * rasterise(outline, SIZE).astype(np.float32) - 4
        pose = pose_of(outline, np.array([0.0, -1.0]))
        return NumberedTooth(number, "tooth", 1.0, ToothReading(logits, np.eye(3), outline, pose, *[None] * 5, 1.0))

    whole = mean_outline(model, 13)
    bitten = whole.copy()
    bitten[18:32] += 0.8 * (whole[82:68:-1] - whole[18:32])
    mended, neighbour = repair([numbered(13, bitten), numbered(12, mean_outline(model, 12))], model, FRAME)
    assert overlap(mended.reading.outline, whole) > overlap(bitten, whole) + 0.05
    assert np.array_equal(neighbour.reading.outline, mean_outline(model, 12))
