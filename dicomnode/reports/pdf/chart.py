"""The dental chart: a drawing of each place, between the upper and the lower table of sites."""

from dicomnode import fdi
from dicomnode.findings import PanoramicFindings, Tooth
from dicomnode.reports import palette
from dicomnode.reports.pdf.page import GREY, LEFT, RIGHT, Page
from dicomnode.reports.pdf.tables import FIRST_COLUMN, draw_table, names_row, site_rows
from dicomnode.reports.wording import Wording

Points = list[tuple[float, float]]

_PITCH = (RIGHT - FIRST_COLUMN) / len(fdi.UPPER)
_CROWN, _ROOT, _BITE = 11.0, 23.0, 2.0
_HALF_WIDTHS = (7.0, 6.5, 7.0, 7.5, 7.5, 11.5, 11.0, 10.5)
_BONE: palette.Colour = (0, 130, 90)
_KEY = (
    "Cross: not found. ?: undecided. Green line: bone level. V: angular defect. n/m: not measurable. "
    "\N{PLUS-MINUS SIGN}: expected error in points."
)


def draw_chart(page: Page, findings: PanoramicFindings, wording: Wording, top: float) -> float:
    """Returns its bottom."""
    rows = names_row(fdi.PERMANENT, wording) | site_rows(findings, wording)
    bite = draw_table(page, dict(reversed(rows.items())), fdi.UPPER, top) + _ROOT + _CROWN + _BITE + 3
    teeth = {tooth.fdi: tooth for tooth in findings.teeth}
    for number in fdi.PERMANENT:
        if number in teeth:
            _draw_tooth(page, teeth[number], bite, wording)
        elif number in findings.summary.missing_teeth:
            for sign in (-1, 1):
                page.shape(_placed([(-6 * sign, -6), (6 * sign, 8)], number, bite), edge=GREY, thick=1)
        else:
            page.write("?", *_placed([(0, 1)], number, bite + 5)[0], 14, colour=GREY, align=0.5)
    middle = (FIRST_COLUMN + RIGHT) / 2
    page.shape([(middle, bite - _ROOT - _CROWN), (middle, bite + _ROOT + _CROWN)], edge=GREY)
    page.write("R", FIRST_COLUMN - 10, bite + 4, 12, bold=True, align=0.5)
    page.write("L", RIGHT + 8, bite + 4, 12, bold=True, align=0.5)
    bottom = draw_table(page, rows, fdi.LOWER, bite + _ROOT + _CROWN + _BITE + 3)
    page.write(_KEY, LEFT, bottom + 9, 7, colour=GREY)
    return bottom + 12


def _placed(points: Points, number: int, bite: float) -> Points:
    """From x toward mesial and y from the CEJ toward the apex, to the page."""
    centre = FIRST_COLUMN + (fdi.slot(number) % len(fdi.UPPER) + 0.5) * _PITCH
    mesial, apical = 1 if fdi.is_right(number) else -1, -1 if fdi.is_upper(number) else 1
    return [(centre + mesial * x, bite + apical * (_BITE + _CROWN + y)) for x, y in points]


def _half_outline(tooth: Tooth) -> Points:
    half = _HALF_WIDTHS[tooth.fdi % 10 - 1]
    if tooth.kind == "implant":
        threads = [(5.0 - 1.8 * (turn % 2), turn * _ROOT / 12) for turn in range(13)]
        return [(2.5, -_CROWN + 3), (2.5, 0), *threads]
    crown = [(half * 0.6, -_CROWN), (half * 0.92, -_CROWN + 1.2), (half, -_CROWN + 4), (half * 0.95, -3)]
    one_root = [(half * 0.55, _ROOT * 0.55), (half * 0.25, _ROOT * 0.93), (0, _ROOT)]
    two_roots = [(half * 0.8, _ROOT * 0.6), (half * 0.55, _ROOT), (half * 0.3, _ROOT * 0.9), (0, _ROOT * 0.35)]
    return [
        *(crown if tooth.kind != "root" else []),
        (half * 0.78, 0),
        *(two_roots if tooth.fdi % 10 > 5 else one_root),
    ]


def _draw_tooth(page: Page, tooth: Tooth, bite: float, wording: Wording) -> None:
    half = _half_outline(tooth)
    outline = half + [(-x, y) for x, y in reversed(half)]
    page.shape(_placed(outline, tooth.fdi, bite), palette.tooth_colour(tooth, wording.rule), GREY)
    reach = _PITCH / 2 - 1
    for side, site in tooth.sites.items():
        level = _ROOT * site.crest_percent / 100
        mean = sum(other.crest_percent for other in tooth.sites.values()) / len(tooth.sites) * _ROOT / 100
        line = [(reach if side == "mesial" else -reach, level), (0.0, mean)]
        page.shape(_placed(line, tooth.fdi, bite), edge=_BONE, thick=1.3)
