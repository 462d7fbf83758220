"""The one-page report: whose it is, the summary, the chart or table, the figure, then the small print."""

from pydicom import Dataset
from pydicom.valuerep import PersonName

from dicomnode import fdi
from dicomnode.findings import Comparison, Findings, OcclusalComparison, PanoramicComparison, PanoramicFindings
from dicomnode.geometry import Array
from dicomnode.reports.digest import Digest
from dicomnode.reports.header import MANUFACTURER, Header
from dicomnode.reports.palette import WHITE
from dicomnode.reports.pdf.chart import draw_chart
from dicomnode.reports.pdf.page import BOTTOM, GREY, LEFT, RIGHT, RULE, TOP, Page, wrap
from dicomnode.reports.pdf.tables import change_rows, draw_table, movement_rows, names_row
from dicomnode.reports.wording import Wording
from dicomnode.reports.wrappers import as_jpeg

_BODY, _SMALL, _LEADING = 9.5, 7.5, 1.28
_HEADINGS = 66
_GAP = 9
_SMALLEST_FIGURE = 70
_LONGEST_NAME, _LONGEST_FIELD = 200, 64


def write_pdf(result: Findings | Comparison, figure: Array, header: Header) -> bytes:
    digest = header.digest
    page = Page(digest.title, MANUFACTURER)
    top = _heading(page, header)
    top = _summary(page, digest, top)
    top = _teeth(page, result, digest.wording, top + _GAP) + _GAP
    small_print = _small_print(digest)
    small_print_height = sum(len(lines) * _SMALL * _LEADING + 3 for lines in small_print.values())
    # The figure takes what is left, which keeps the report to one page.
    zoom = min((RIGHT - LEFT) / figure.shape[1], (BOTTOM - small_print_height - _GAP - top) / len(figure))
    if (height := zoom * len(figure)) >= _SMALLEST_FIGURE:
        width = zoom * figure.shape[1]
        page.picture(as_jpeg(figure), (LEFT + RIGHT - width) / 2, top, width, height)
        top += height + _GAP
    for heading, lines in small_print.items():
        page.write(heading, LEFT, top + _SMALL, _SMALL, bold=True)
        top = _lines(page, lines, LEFT + _HEADINGS, top, _SMALL) + 3
    return page.finish()


def _lines(page: Page, lines: list[str], left: float, top: float, size: float) -> float:
    for line in lines:
        page.write(line, left, top + size, size, room=RIGHT - left)
        top += size * _LEADING
    return top


def patient_name(source: Dataset) -> str:
    """The family name first, in each script that the name is given in."""
    groups = []
    for group in PersonName(str(source.PatientName or "")[:_LONGEST_NAME]).components:
        family, given, middle, prefix, suffix = [*group.split("^"), "", "", "", ""][:5]
        groups.append(", ".join(filter(None, [family, " ".join(filter(None, [prefix, given, middle])), suffix])))
    return " ".join(" = ".join(filter(None, groups)).split()) or "No name"


def _field(source: Dataset, keyword: str) -> str:
    text = " ".join(str(source.get(keyword) or "").split())[:_LONGEST_FIELD]
    return f"{text[:4]}-{text[4:6]}-{text[6:]}" if text and keyword.endswith("Date") else text or "unknown"


def _heading(page: Page, header: Header) -> float:
    digest, source = header.digest, header.source
    page.box(LEFT, TOP, RIGHT - LEFT, 18, (40, 40, 40))
    page.write(digest.warning.upper(), LEFT + 6, TOP + 12.5, 9.5, bold=True, colour=WHITE)
    page.write(digest.title, RIGHT - 6, TOP + 12.5, 9.5, bold=True, colour=WHITE, align=1)
    page.write(patient_name(source), LEFT, TOP + 36, 12)
    fields = {
        "Patient ID": ("PatientID", 170),
        "Born": ("PatientBirthDate", 75),
        "Sex": ("PatientSex", 55),
        "Study date": ("StudyDate", 75),
        "Accession number": ("AccessionNumber", 150),
    }
    left = LEFT
    for heading, (keyword, width) in fields.items():
        page.write(heading, left, TOP + 49, 6.5, colour=GREY)
        page.write(_field(source, keyword), left, TOP + 59, 9, room=width - 6)
        left += width
    page.shape([(LEFT, TOP + 65), (RIGHT, TOP + 65)], edge=RULE)
    return TOP + 65


def _summary(page: Page, digest: Digest, top: float) -> float:
    page.write(digest.headline, LEFT, top + 22, 16, bold=True)
    return _lines(page, [line for detail in digest.details for line in wrap(detail, _BODY)], LEFT, top + 29, _BODY)


def _teeth(page: Page, result: Findings | Comparison, wording: Wording, top: float) -> float:
    if isinstance(result, PanoramicFindings):
        return draw_chart(page, result, wording, top)
    if isinstance(result, PanoramicComparison):
        for jaw in (fdi.UPPER, fdi.LOWER):
            top = draw_table(page, names_row(jaw, wording) | change_rows(result), jaw, top) + _GAP
    elif isinstance(result, OcclusalComparison):
        numbers = sorted((movement.fdi for movement in result.teeth), key=fdi.slot)
        return draw_table(page, names_row(numbers, wording) | movement_rows(result), numbers, top)
    return top - _GAP


def _small_print(digest: Digest) -> dict[str, list[str]]:
    sections = {
        "Not measured": "; ".join(digest.unmeasured),
        "Method": digest.method,
        "Model": digest.provenance,
        "Limits": digest.limits,
    }
    return {heading: wrap(text, _SMALL, RIGHT - LEFT - _HEADINGS) for heading, text in sections.items() if text}
