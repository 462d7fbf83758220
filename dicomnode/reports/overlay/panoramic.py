"""The figure for a panoramic: enlarged to the dentition, with each tooth's result in a row clear of the image."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dicomnode import fdi
from dicomnode.findings import PanoramicComparison, PanoramicFindings, Tooth, mapped
from dicomnode.geometry import Array
from dicomnode.picture import Picture
from dicomnode.reports import palette
from dicomnode.reports.overlay import view
from dicomnode.reports.overlay.canvas import MARGIN, WIDTH, Box, Canvas, Style
from dicomnode.reports.overlay.framing import CAPTION, GUTTER, Chip, Key, chip_height, draw_chips, legend, mark_sides
from dicomnode.reports.wording import STAGES, Wording, signed, unstaged_kind

_CONTEXT = (0.09, 0.05)
_TALLEST, _TALLEST_OF_TWO = 1000, 640
_ALWAYS_SHOWN = np.array([(0.27, 0.42), (0.73, 0.72)])
"""Corners, as shares of the image, so that a side or a jaw with no teeth is still shown."""
_FEWEST_TO_ENLARGE = 12
"""Fewer teeth give a reader no bearings in an enlargement."""
_NUMBER = Style(20, bold=True)
_GAP = 14
_LEVEL_KEYS: list[Key] = [("line", palette.LEVELS["cej"], "CEJ"), ("line", palette.LEVELS["bone"], "Bone level")]


class Verdict(NamedTuple):
    colour: palette.Colour
    lines: tuple[str, ...]
    """Under the number on its chip."""


def draw_levels(findings: PanoramicFindings, picture: Picture, wording: Wording) -> Canvas:
    verdicts = {
        tooth.fdi: Verdict(palette.tooth_colour(tooth, wording.rule), _result(tooth, wording))
        for tooth in findings.teeth
    }
    panel = _panel(findings, picture, verdicts, wording, _TALLEST)
    if not findings.teeth:
        return panel
    bands = ["0: up to 8%", "I: below 15%", "II: 15 to 33%", "III: above 33%"]
    stages: list[Key] = [("swatch", c, f"Stage {band}") for c, band in zip(palette.STAGE_COLOURS, bands, strict=True)]
    teeth: list[Key] = [("swatch", palette.IMPLANT, "Implant"), ("swatch", palette.UNSTAGED, "No stage")]
    marks: list[Key] = [
        ("triangle", palette.LEVELS["bone"], "Angular defect"),
        ("none", palette.WHITE, f"% is {wording.figure_name} on the worse side"),
        ("none", palette.WHITE, "* one side only"),
    ]
    return Canvas.stacked(panel, legend(stages[wording.rule == "paper" :] + teeth, _LEVEL_KEYS + marks))


def _result(tooth: Tooth, wording: Wording) -> tuple[str, ...]:
    figure = wording.percent(tooth, tooth.stage) + "*" * (len(tooth.sites) == 1)
    if tooth.stage is not None:
        return f"stage {STAGES[tooth.stage]}", figure
    if tooth.kind == "implant":
        return "implant", figure or "no figure"
    return tuple((unstaged_kind(tooth) or "not measured").split())


def draw_change(comparison: PanoramicComparison, before: Picture, after: Picture, wording: Wording) -> Canvas:
    earlier = dict.fromkeys(comparison.lost_teeth, Verdict(palette.IMPLANT, ("gone", "later")))
    later = {}
    for change in comparison.teeth:
        colour, side = palette.change_colour(change), change.site[0].upper()
        difference = signed(change.after_percent - change.before_percent)
        earlier[change.fdi] = Verdict(colour, (f"{side} {change.before_percent:.0f}%",))
        later[change.fdi] = Verdict(colour, (f"{side} {change.after_percent:.0f}%", difference))
    keys: list[Key] = [
        ("swatch", palette.CHANGED, "Bone lost"),
        ("swatch", palette.GAINED, "Bone gained"),
        ("swatch", palette.UNCHANGED, "Within repeatability"),
        ("swatch", palette.IMPLANT, "No longer found"),
        ("line", palette.UNSTAGED, "Not compared"),
    ]
    figures: Key = ("none", palette.WHITE, "Crest percentage at the mesial (M) or distal (D) site, and its change")
    return Canvas.stacked(
        _caption("Earlier", before),
        _panel(comparison.before, before, earlier, wording, _TALLEST_OF_TWO),
        _caption("Later", after),
        _panel(comparison.after, after, later, wording, _TALLEST_OF_TWO),
        legend(keys, [*_LEVEL_KEYS, figures]),
    )


def _caption(which: str, picture: Picture) -> Canvas:
    canvas = Canvas.blank(CAPTION.height + 16)
    canvas.write(f"{which}: {picture.taken or 'no date'}", MARGIN, 10, CAPTION)
    return canvas


def _panel(
    findings: PanoramicFindings, picture: Picture, verdicts: Mapping[int, Verdict], wording: Wording, tallest: int
) -> Canvas:
    crop = view.around(_dentition(findings, picture), _CONTEXT, picture.pixels.shape)
    width, height = view.fitted(crop, WIDTH - 2 * GUTTER, tallest)
    row = chip_height(max(len(verdict.lines) for verdict in verdicts.values())) if verdicts else 0
    canvas = Canvas.blank(height + 2 * (row + _GAP))
    place = Box((WIDTH - width) // 2, row + _GAP, (WIDTH - width) // 2 + width, row + _GAP + height)
    shown = mapped(findings, view.show(canvas, picture.pixels, crop, place))
    mark_sides(canvas, place)

    for line in shown.lines:
        canvas.line(line.points, palette.LEVELS[line.level], 2 if line.level == "bone" else 1)
    for tooth in shown.teeth:
        colour = verdicts[tooth.fdi].colour if tooth.fdi in verdicts else palette.UNSTAGED
        if colour == palette.UNSTAGED:  # Grey alone is lost on a radiograph.
            canvas.line(tooth.outline, palette.BLACK, 2, closed=True)
        canvas.line(tooth.outline, colour, 1 if colour == palette.UNSTAGED else 2, closed=True)
    # A primary tooth has no result, and its leader would cross its successor.
    with_chips = [tooth for tooth in shown.teeth if tooth.fdi in verdicts and not fdi.is_primary(tooth.fdi)]
    for upper in (True, False):
        jaw = [tooth for tooth in with_chips if fdi.is_upper(tooth.fdi) == upper]
        _chips_with_leaders(canvas, jaw, verdicts, wording, upper, row)
    for tooth in shown.teeth:
        _mark_sites(canvas, tooth)
    for tooth in shown.teeth:
        canvas.tag(wording.name(tooth.fdi), _crown(tooth), _NUMBER)
    return canvas


def _dentition(findings: PanoramicFindings, picture: Picture) -> Array:
    if len(findings.teeth) < _FEWEST_TO_ENLARGE:
        return np.empty((0, 2))
    return np.vstack([_ALWAYS_SHOWN * picture.pixels.shape[::-1], *(tooth.outline for tooth in findings.teeth)])


def _chips_with_leaders(
    canvas: Canvas, teeth: list[Tooth], verdicts: Mapping[int, Verdict], wording: Wording, upper: bool, row: int
) -> None:
    outward = -1 if upper else 1
    tips = {tooth.fdi: tooth.outline[np.argmax(outward * tooth.outline[:, 1])] for tooth in teeth}
    order = sorted(tips, key=fdi.slot)
    chips = [Chip(wording.name(n), verdicts[n].lines, verdicts[n].colour, tips[n][0]) for n in order]
    top = 0 if upper else len(canvas.pixels) - row
    for number, x in zip(order, draw_chips(canvas, chips, top, row), strict=True):
        canvas.line([(x, row if upper else top), tips[number]], verdicts[number].colour)


def _mark_sites(canvas: Canvas, tooth: Tooth) -> None:
    for site in tooth.sites.values():
        canvas.dot(site.cej, palette.LEVELS["cej"], 3)
        (canvas.triangle if site.angular_defect else canvas.dot)(site.bone, palette.LEVELS["bone"])


def _crown(tooth: Tooth) -> Array:
    centre: Array = tooth.outline.mean(0)
    return centre if tooth.axis is None else centre + 0.62 * (tooth.axis[0] - centre)
