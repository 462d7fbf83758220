from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from dicomnode import fdi
from dicomnode.findings import mapped
from dicomnode.geometry import scaling, translation
from dicomnode.reports import palette
from dicomnode.reports.digest import digest_comparison, digest_findings
from dicomnode.reports.overlay import draw_comparison, draw_findings, frame
from tests.reports import examples


def overlay(findings, picture=None, numbering="fdi"):
    digest = digest_findings(findings, numbering)
    return frame(draw_findings(findings, picture or examples.picture_of(findings), digest.wording), digest)


def comparison_overlay(comparison):
    before, after = examples.picture_of(comparison.before), examples.picture_of(comparison.after)
    digest = digest_comparison(comparison, before, after, "fdi")
    return frame(draw_comparison(comparison, before, after, digest.wording), digest)


def centres(canvas, wanted):
    return [np.reshape(box, (2, 2)).mean(0) for text, box in canvas.texts if text == wanted]


def crowded():
    """Every permanent and primary tooth, with the longest labels, heaped in one corner."""
    teeth = [examples.tooth(number, 33.3, 3, distal=None) for number in fdi.PERMANENT]
    teeth += [examples.tooth(number, None) for number in fdi.PRIMARY]
    return mapped(examples.mouth(teeth, 3, "generalised", "C", (11, 12)), translation(-20, -20) @ scaling(0.3, 0.3))


@pytest.mark.parametrize(
    "draw",
    [
        lambda: overlay(examples.sound()),
        lambda: overlay(examples.diseased()),
        lambda: overlay(examples.toothless()),
        lambda: overlay(crowded(), numbering="universal"),
        lambda: overlay(examples.palate()),
        lambda: overlay(replace(examples.palate(), teeth=(), rugae=None)),
        lambda: comparison_overlay(examples.progression()),
        lambda: comparison_overlay(replace(examples.progression(), teeth=(), lost_teeth=())),
        lambda: comparison_overlay(examples.movement()),
        lambda: comparison_overlay(replace(examples.movement(), teeth=())),
    ],
)
def test_text_never_collides_or_leaves_the_page_and_the_warning_is_in_the_pixels(draw):
    canvas = draw()
    height, width = canvas.pixels.shape[:2]
    assert [(one, other) for (one, a), (other, b) in combinations(canvas.texts, 2) if a.touches(b)] == []
    assert all(min(box) >= 0 and box.right <= width and box.bottom <= height for _, box in canvas.texts)
    warning, box = canvas.texts[0]
    assert warning.startswith("UNVERIFIED AI OUTPUT, RESEARCH USE ONLY")
    assert canvas.pixels[box.top : box.bottom, box.left : box.right].std() > 50
    assert centres(canvas, "R")[0][0] < centres(canvas, "L")[0][0]


def test_each_tooth_has_its_number_on_its_crown_and_its_result_in_a_chip():
    canvas = overlay(examples.diseased())
    chip, crown = centres(canvas, "46")
    assert {round(centres(canvas, text)[0][0]) for text in ("stage III", "51%")} <= {
        round(chip[0]) + d for d in (-1, 0, 1)
    }
    assert crown[0] < centres(canvas, "36")[1][0] and centres(canvas, "16")[1][1] < crown[1]
    beside_the_number = canvas.pixels[int(crown[1]) + 20, int(crown[0])]
    assert beside_the_number.min() > 230  # The example's teeth are white.
    assert tuple(canvas.pixels[int(chip[1]), int(chip[0]) - 45]) == palette.STAGE_COLOURS[3]


def test_contrast_does_not_depend_on_the_range_that_a_device_uses():
    findings = examples.sound()
    picture = examples.picture_of(findings)
    usual = overlay(findings, picture).pixels
    narrow = overlay(findings, replace(picture, pixels=picture.pixels // 4 + 30000)).pixels
    assert np.abs(usual.astype(int) - narrow).mean() < 1


@pytest.mark.parametrize("turns", range(4))
def test_a_photograph_is_shown_with_the_incisors_up_and_the_right_on_the_left(turns):
    findings = examples.palate()
    picture = examples.picture_of(findings)
    for _ in range(turns):
        findings = mapped(findings, np.array([[0, 1, 0], [-1, 0, picture.pixels.shape[1]], [0, 0, 1.0]]))
        picture = replace(picture, pixels=np.ascontiguousarray(np.rot90(picture.pixels)))
    canvas = overlay(findings, picture)
    (right,), (front,), (left,) = (centres(canvas, number) for number in ("16", "11", "26"))
    assert right[0] < front[0] < left[0] and front[1] < min(right[1], left[1])
    assert canvas.pixels[int(right[1]) + 30, int(right[0]), 0] > 230
    assert canvas.texts[0][0].endswith("SIDE ASSUMED")


def test_only_a_tooth_that_moved_gets_an_arrow():
    def arrow_pixels(comparison):
        canvas = comparison_overlay(comparison)
        x, y = centres(canvas, "12")[0].astype(int)
        return (canvas.pixels[y - 50 : y, x - 40 : x] == palette.MOVED).all(-1).sum()

    moved = examples.movement()
    assert arrow_pixels(moved) > 30
    assert arrow_pixels(replace(moved, teeth=tuple(replace(tooth, moved=False) for tooth in moved.teeth))) == 0
