"""The shipped networks, end to end."""

from copy import copy

import cv2
import numpy as np
import pytest
from pydicom import examples
from scipy.special import logit

from dicomnode import fdi
from dicomnode.errors import RefusedError
from dicomnode.imaging import load_picture
from dicomnode.panoramic.film import develop
from dicomnode.panoramic.progression import compare_panoramics
from dicomnode.phantom import draw_phantom
from tests.support.needs import needs_shared

SIZE = (1600, 800)
LEVELS = {36: (45, 14), 45: (14, 40), 24: (42, 42)}


def real(name):
    folder = {"aku": "akudental", "cat": "ufba"}.get(name[:3], name.split("-")[0])
    return load_picture(needs_shared(f"data/panoramic/{folder}/images/{name}.jpg")).pixels


def crests(findings):
    return {tooth.fdi: tooth.crest_percent for tooth in findings.teeth if tooth.sites}


@pytest.fixture(scope="module")
def analyse(pipeline):
    return pipeline.panoramic.analyse


@pytest.fixture(scope="module")
def diseased(analyse):
    phantom = draw_phantom(1, crest_percent=LEVELS, missing=(15, 46), size=SIZE)
    return phantom, analyse(phantom.pixels, age_years=40)


@pytest.fixture(scope="module")
def sound(analyse):
    return analyse(draw_phantom(1, missing=(15,), size=SIZE).pixels)


def test_each_phantom_tooth_gets_its_own_number(diseased):
    phantom, findings = diseased
    assert [tooth.fdi for tooth in findings.teeth] == sorted(phantom.teeth)
    assert findings.summary.missing_teeth == (15, 46)
    for tooth in findings.teeth:
        assert np.linalg.norm(tooth.outline.mean(0) - phantom.teeth[tooth.fdi].outline.mean(0)) < 25


def test_known_bone_levels_are_read_on_the_right_side_of_the_right_tooth(diseased):
    phantom, findings = diseased
    teeth = {tooth.fdi: tooth for tooth in findings.teeth}
    for number, levels in LEVELS.items():
        assert (teeth[number].mesial.crest_percent, teeth[number].distal.crest_percent) == pytest.approx(levels, abs=8)
    assert np.mean([abs(crest - phantom.teeth[n].crest_percent) for n, crest in crests(findings).items()]) < 3
    assert findings.summary.stage >= 2


def test_a_sound_phantom_is_clear(sound):
    assert sound.summary.stage == 0


def test_comparing_finds_the_loss_and_the_lost_tooth_and_nothing_else(sound, diseased):
    comparison = compare_panoramics(sound, diseased[1], 4.0)
    changed = {change.fdi: change for change in comparison.teeth if change.changed}
    assert LEVELS.keys() <= changed.keys() <= {*LEVELS, 35, 23, 25}
    assert changed[36].change_per_year == pytest.approx(
        (changed[36].after_percent - changed[36].before_percent) / 4, abs=0.06
    )
    assert comparison.lost_teeth == (46,)


def test_a_mouth_with_no_teeth_is_analysed(analyse):
    findings = analyse(draw_phantom(2, missing=fdi.PERMANENT, size=SIZE).pixels)
    assert (findings.teeth, findings.summary.stage, len(findings.summary.missing_teeth)) == ((), None, 32)


def test_a_tooth_whose_apex_is_cut_off_is_not_measured(analyse, diseased):
    phantom, _ = diseased
    findings = analyse(phantom.pixels[: int(phantom.teeth[33].apex[1]) - 12])
    canine = next(tooth for tooth in findings.teeth if tooth.fdi == 33)
    assert (canine.stage, canine.crest_percent) == (None, None)
    assert "apex" in canine.not_measurable


@pytest.mark.parametrize("sample", ["ct", "mr", "overlay"])
def test_other_modalities_are_refused_by_content(analyse, sample):
    pixels = getattr(examples, sample).pixel_array
    with pytest.raises(RefusedError):
        analyse((pixels - pixels.min()).astype(np.uint16))


@pytest.mark.parametrize(
    "spoil",
    [np.zeros_like, lambda p: p[::-1], np.rot90, lambda p: p[330:620, 880:1180]],
    ids=["blank", "upside down", "on its side", "a few teeth"],
)
def test_what_is_no_upright_panoramic_is_refused(analyse, diseased, spoil):
    with pytest.raises(RefusedError):
        analyse(np.ascontiguousarray(spoil(diseased[0].pixels)))


def with_gate(analyser, *chances):
    """An analyser whose arch network takes each film in turn for a panoramic with these chances."""
    logits, changed = iter(np.repeat(logit(chances), 2)), copy(analyser)
    changed.arch = lambda views: (analyser.arch(views)[0], np.array([[next(logits)]]))
    return changed


def test_a_doubtful_picture_is_refused_if_it_is_likelier_upside_down(pipeline, diseased):
    assert with_gate(pipeline.panoramic, 0.7, 0.6).analyse(diseased[0].pixels).teeth
    with pytest.raises(RefusedError, match="upright"):
        with_gate(pipeline.panoramic, 0.7, 0.8).analyse(diseased[0].pixels)


def test_front_teeth_alone_are_refused_even_if_the_network_is_fooled(pipeline, diseased):
    with pytest.raises(RefusedError, match="part of a dentition"):
        with_gate(pipeline.panoramic, 0.999).analyse(diseased[0].pixels[220:600, 580:1020].copy())


def test_the_film_ignores_gamma_and_bit_depth(diseased):
    pixels = diseased[0].pixels
    other = (65535 * (pixels / 4095) ** 0.6).astype(np.uint16)
    assert np.abs(develop(pixels).astype(int) - develop(other)).mean() < 0.5


def test_a_real_radiograph_mirrored_gives_the_mirrored_result(analyse):
    pixels = real("aku-164")
    plain, mirrored = analyse(pixels), crests(analyse(cv2.flip(pixels, 1)))
    moves = [
        abs(crest - mirrored[fdi.mirrored(n)]) for n, crest in crests(plain).items() if fdi.mirrored(n) in mirrored
    ]
    assert len(moves) >= 0.85 * len(mirrored)
    assert np.mean(moves) < 1.5
    assert plain.summary.stage == 3


def test_two_real_mouths_are_not_compared(analyse):
    with pytest.raises(RefusedError, match="two mouths"):
        compare_panoramics(analyse(real("abdi-006")), analyse(real("abdi-025")), 1.0)


def test_a_childs_primary_molars_get_primary_numbers_and_no_stage(analyse):
    findings = analyse(real("cate6-00003"))
    primary = [tooth for tooth in findings.teeth if fdi.is_primary(tooth.fdi)]
    assert (findings.summary.mixed_dentition, findings.summary.stage) == (True, None)
    assert len(primary) >= 3
    assert all(tooth.stage is None for tooth in primary)
