from dataclasses import replace

import numpy as np
import pytest

from dicomnode import fdi
from dicomnode.findings import Tooth
from dicomnode.panoramic.levels import with_levels
from dicomnode.panoramic.staging import healthy_distance, measure_site, site_stage, summarise

ROOT, HEALTHY = 120.0, 20.0


def site(depth, x=0.0):
    return measure_site(np.array([x, 0]), np.array([x, depth]), np.array([x, ROOT]), HEALTHY, 1.0)


def tooth(number, mesial=15, distal=15, kind="tooth"):
    x, towards_midline = 60.0 * fdi.slot(number), 25 if fdi.is_right(number) else -25
    sites = site(mesial, x + towards_midline), site(distal, x - towards_midline)
    stage = None if kind == "implant" else max(site_stage(one, "bone-loss") for one in sites)
    axis = np.array([[x, -70], [x, ROOT]])
    return Tooth(number, kind, axis, 1.0, axis, axis[1], *sites, stage=stage)


def mouth(*changed):
    return list(({n: tooth(n) for n in fdi.PERMANENT} | {t.fdi: t for t in changed}).values())


@pytest.mark.parametrize(
    ("depth", "crest", "loss", "stage", "paper"),
    [
        (-5, 0, 0, 0, 1),
        (18, 15, 0, 0, 2),
        (28, 23.3, 8, 0, 2),
        (29, 24.2, 9, 1, 2),
        (35, 29.2, 15, 2, 2),
        (53, 44.2, 33, 2, 3),
        (54, 45, 34, 3, 3),
        (130, 100, 100, 3, 3),
    ],
)
def test_percentages_and_stages(depth, crest, loss, stage, paper):
    found = site(depth)
    assert (found.crest_percent, found.bone_loss_percent) == (crest, loss)
    assert (site_stage(found, "bone-loss"), site_stage(found, "paper")) == (stage, paper)


def test_only_the_step_along_the_root_counts():
    assert measure_site(np.zeros(2), np.array([40, 30]), np.array([0, ROOT]), HEALTHY, 1).crest_percent == 25


@pytest.mark.parametrize(("spacing", "pixels"), [(0.08, 25), (None, 20), (1.0, 20), (0.01, 20)])
def test_an_implausible_spacing_gives_way_to_the_size_of_the_roots(spacing, pixels):
    assert healthy_distance([100, 135, 150], spacing) == pytest.approx(pixels)


@pytest.mark.parametrize(
    ("changed", "stage"),
    [
        ([tooth(36, 70)], 0),
        ([tooth(36, 70), tooth(37, 70)], 0),
        ([tooth(11, 70), tooth(21, 70)], 0),
        ([tooth(36, 70), tooth(34, 30)], 3),
        ([tooth(36, 40), tooth(18, 70), tooth(28, 70)], 0),
        ([tooth(36, 40), tooth(16, 70, kind="implant")], 0),
        ([tooth(36, 40), tooth(47, distal=70)], 3),
        ([tooth(36, 40), tooth(47, distal=70), Tooth(48, "unerupted", np.zeros((3, 2)), 1.0)], 0),
    ],
)
def test_a_patient_needs_two_teeth_apart_that_count(changed, stage):
    assert summarise(mouth(*changed), "bone-loss", None).stage == stage


@pytest.mark.parametrize(
    ("numbers", "extent"),
    [((34, 44), "localised"), (fdi.LOWER[3:12], "generalised"), ((16, 11, 36), "molar-incisor")],
)
def test_extent(numbers, extent):
    assert summarise(mouth(*(tooth(n, 40) for n in numbers)), "bone-loss", None).extent == extent


@pytest.mark.parametrize(("age", "grade"), [(None, None), (81, "A"), (80, "B"), (20, "B"), (19, "C")])
def test_grade(age, grade):
    assert summarise(mouth(tooth(34, 40), tooth(44, 30)), "bone-loss", age).grade == grade


def test_missing_teeth_include_implants_and_leave_out_the_undecided():
    teeth = [t for t in mouth(tooth(46, kind="implant")) if t.fdi not in (18, 25)]
    assert summarise(teeth, "bone-loss", None, undecided={25}).missing_teeth == (18, 46)


def test_a_mouth_with_nothing_measured_is_not_called_clear():
    teeth = [replace(t, mesial=None, distal=None, stage=None) for t in mouth()]
    assert summarise(teeth, "bone-loss", 50).stage is None


def test_lines_break_at_a_gap_and_only_a_one_sided_dip_is_angular():
    teeth, lines = with_levels([tooth(33), tooth(34, 15, 60), tooth(35), tooth(37, 60, 60), tooth(38, 60)], HEALTHY)
    assert [len(line.points) for line in lines if line.level == "bone"] == [6, 4]
    assert [(t.fdi, side) for t in teeth for side, s in t.sites.items() if s.angular_defect] == [(34, "distal")]
    assert teeth[1].axis_percent == pytest.approx(100 * 37.5 / ROOT, abs=0.1)
