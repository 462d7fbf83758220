"""Tables with a column for each tooth."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dicomnode import fdi
from dicomnode.findings import OcclusalComparison, PanoramicComparison, PanoramicFindings, Tooth
from dicomnode.reports import palette
from dicomnode.reports.pdf.page import GREY, LEFT, RIGHT, RULE, Page
from dicomnode.reports.wording import STAGES, Wording, signed, unstaged_kind

FIRST_COLUMN = LEFT + 66
ROW = 10.5
_SIZE = 7.2
_SIDES = ("mesial", "distal")


class Cell(NamedTuple):
    text: str
    colour: palette.Colour | None = None


Rows = dict[str, Mapping[int, Cell]]
"""From a row's heading to its cells, by FDI number."""


def draw_table(page: Page, rows: Rows, columns: Sequence[int], top: float) -> float:
    """Returns its bottom."""
    pitch = (RIGHT - FIRST_COLUMN) / max(len(columns), len(fdi.UPPER))
    for heading, cells in rows.items():
        if not any(number in cells for number in columns):
            continue
        baseline = top + ROW - 2.8
        page.write(heading, LEFT, baseline, _SIZE, colour=GREY, room=FIRST_COLUMN - LEFT - 2)
        for index, number in enumerate(columns):
            if cell := cells.get(number):
                left = FIRST_COLUMN + index * pitch
                if cell.colour:
                    page.box(left + 0.6, top + 0.5, pitch - 1.2, ROW - 1, cell.colour)
                ink = palette.ink_on(cell.colour or palette.WHITE)
                bold = bool(cell.colour) or heading == "Tooth"
                page.write(
                    cell.text, left + pitch / 2, baseline, _SIZE, bold=bold, colour=ink, align=0.5, room=pitch - 2
                )
        top += ROW
        page.shape([(LEFT, top), (RIGHT, top)], edge=RULE, thick=0.3)
    return top


def names_row(numbers: Sequence[int], wording: Wording) -> Rows:
    return {"Tooth": {number: Cell(wording.name(number)) for number in numbers}}


def site_rows(findings: PanoramicFindings, wording: Wording) -> Rows:
    rows: Rows = {"Stage": {tooth.fdi: _stage(tooth, wording) for tooth in findings.teeth}}
    sites = {side: {t.fdi: t.sites.get(side) for t in findings.teeth if t.sites} for side in _SIDES}
    for side in _SIDES:
        rows[f"Bone loss %, {side}"] = {
            number: Cell(f"{site.bone_loss_percent:.1f}{' V' * site.angular_defect}" if site else "n/m")
            for number, site in sites[side].items()
        }
    for side in _SIDES:
        rows[f"Crest %, {side}"] = {
            number: Cell(
                f"{site.crest_percent:.0f} \N{PLUS-MINUS SIGN}{max(site.uncertainty, 1):.0f}" if site else "n/m"
            )
            for number, site in sites[side].items()
        }
    if primary := [tooth.fdi for tooth in findings.teeth if fdi.is_primary(tooth.fdi)]:
        rows["Primary tooth"] = {fdi.successor(number): Cell(wording.name(number)) for number in primary}
    return rows


def _stage(tooth: Tooth, wording: Wording) -> Cell:
    if tooth.stage is not None:
        return Cell(STAGES[tooth.stage], palette.tooth_colour(tooth, wording.rule))
    short = {"root remnant": "root", "unerupted": "unerupt."}
    kind = unstaged_kind(tooth) or "n/m"
    return Cell(short.get(kind, kind), palette.tooth_colour(tooth, wording.rule))


def change_rows(comparison: PanoramicComparison) -> Rows:
    changes = {change.fdi: change for change in comparison.teeth}
    differences = {
        number: Cell(signed(change.after_percent - change.before_percent, 1), palette.change_colour(change))
        for number, change in changes.items()
    }
    return {
        "Change, points": differences | dict.fromkeys(comparison.lost_teeth, Cell("gone", palette.IMPLANT)),
        "Per year": {
            n: Cell(signed(c.change_per_year, 1)) for n, c in changes.items() if c.change_per_year is not None
        },
        "Site": {number: Cell(change.site) for number, change in changes.items()},
        "Crest %, earlier": {number: Cell(f"{change.before_percent:.1f}") for number, change in changes.items()},
        "Crest %, later": {number: Cell(f"{change.after_percent:.1f}") for number, change in changes.items()},
    }


def movement_rows(comparison: OcclusalComparison) -> Rows:
    teeth = comparison.teeth
    return {
        "Moved": {t.fdi: Cell("yes", palette.MOVED) if t.moved else Cell("no", palette.UNCHANGED) for t in teeth},
        "Shift %": {tooth.fdi: Cell(f"{tooth.shift_percent:.1f}") for tooth in teeth},
        "Shift, about mm": {tooth.fdi: Cell(f"{tooth.shift_mm:.1f}") for tooth in teeth if tooth.shift_mm is not None},
        "Rotation, degrees": {tooth.fdi: Cell(signed(tooth.rotation_degrees)) for tooth in teeth},
    }
