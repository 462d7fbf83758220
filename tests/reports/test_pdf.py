import re
import subprocess
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from dicomnode import fdi
from dicomnode.reports.pdf.lettering import shape
from dicomnode.reports.pdf.page import BOTTOM, RIGHT, Page
from tests.reports import examples
from tests.support.needs import needs_tool

NAMES = {
    "polish": "Łukasz Żółć",
    "vietnamese": "Nguyễn Thị Hằng",
    "cyrillic": "Иванов Пётр",
    "greek": "Παπαδόπουλος",
    "chinese": "王小东 張偉",
    "japanese": "山田 たろう ﾔﾏﾀﾞ",
    "korean": "홍길동",
    "arabic": "محمد عبد الله",
    "hebrew": "שרון דבורה",
    "thai": "สมศักดิ์ น้ำใจ",
    "devanagari": "क्षितिज शर्मा",
    "tamil": "கோவிந்தன்",
}


def poppler(tool, pdf, *arguments):
    return subprocess.run([needs_tool(tool), *arguments], input=pdf, capture_output=True, check=True).stdout


def text_of(pdf):
    return " ".join(poppler("pdftotext", pdf, "-layout", "-", "-").decode().split())


def pdf_of(findings, **attributes):
    picture = examples.picture_of(findings, SpecificCharacterSet="ISO_IR 192", **attributes)
    document = examples.results(findings, picture, objects=("pdf",))["pdf"]
    return document.EncapsulatedDocument[: document.EncapsulatedDocumentLength]


def test_the_summary_comes_first_then_the_sites_the_reasons_and_the_limits():
    text = text_of(pdf_of(examples.diseased()))
    in_order = [
        "UNVERIFIED AI OUTPUT, RESEARCH USE ONLY",
        "Test, Patient",
        "TEST-1 1974-03-15 F 2024-06-10 A0001",
        "Stage III/IV bone loss, localised, grade C",
        "Tooth 18 17 16",
        "Bone loss %, mesial 0.0 51.0 V",
        "11 (the apex cannot be seen)",
        "Rule bone-loss",
        "model example 1.0",
        "Not a medical device",
    ]
    assert re.search(".*".join(map(re.escape, in_order)), text), text


def test_comparisons_have_their_tables():
    progression, movement = (
        text_of(examples.compared(comparison, objects=("pdf",))[0]["pdf"].EncapsulatedDocument)
        for comparison in (examples.progression(), examples.movement())
    )
    assert "Bone lost at 1 tooth, bone gained at 1 tooth, 2 teeth no longer found" in progression
    assert "Change, points -8.8 +1.0 gone +18.7" in progression
    assert "Moved: 12 (6.8% and +7 degrees). Compared 11 teeth. Left out: 24." in movement
    assert "Shift % 0.0 0.0 0.0 0.0 6.8" in movement


def test_the_longest_report_stays_on_its_page():
    teeth = [
        examples.tooth(
            number, 40.0, 3, distal=None, not_measurable=f"distal: the crest is blurred, or hidden by {number}"
        )
        for number in fdi.PERMANENT
    ]
    findings = examples.mouth(teeth, 3, "generalised", "C", fdi.UPPER[:4], notes=("A long note. " * 30,))
    pdf = pdf_of(findings, PatientName="W" * 30 + "^" + "W" * 30, PatientID="W" * 64)
    assert re.search(rb"Pages: +1\n", poppler("pdfinfo", pdf, "-"))
    corners = re.findall(rb'xMax="([\d.]+)" yMax="([\d.]+)"', poppler("pdftotext", pdf, "-bbox", "-", "-"))
    assert (np.array(corners, float).max(0) < (RIGHT + 15, BOTTOM + 2)).all()


def test_header_text_stays_text():
    hostile = r"a) Tj (<b>&amp;</b>"
    assert hostile in text_of(pdf_of(examples.toothless(), PatientID=hostile))


def test_a_name_in_two_scripts_can_be_searched_for():
    assert "Yamada, Tarou = 山田, 太郎" in text_of(pdf_of(examples.toothless(), PatientName="Yamada^Tarou=山田^太郎"))


def test_names_in_any_script_have_real_glyphs_and_are_drawn():
    page = Page("Names", "test")
    for row, name in enumerate(NAMES.values()):
        page.write(name, 40, 30 * row + 22, 14)
    ink = np.asarray(Image.open(BytesIO(poppler("pdftoppm", page.finish(), "-r", "72", "-gray", "-")))) < 160
    for row, (script, name) in enumerate(NAMES.items()):
        glyphs, width = shape(name)
        assert all(glyph.id for glyph in glyphs), script
        columns = np.flatnonzero(ink[30 * row : 30 * row + 30].any(0))
        assert (columns.min(), columns.max()) == pytest.approx((40, 40 + 14 * width), abs=5), script


def test_right_to_left_names_are_reordered_and_joined():
    def visual(text):
        return "".join(glyph.cluster for glyph in shape(text)[0])

    assert visual("Cohen = כהן, דן 12") == "Cohen = 12 ןד ,ןהכ"
    assert visual("דן (12)") == ")12( ןד"  # HarfBuzz mirrors the brackets' glyphs.
    joined, alone = shape("مم")[0], shape("م")[0]
    assert len({glyph.id for glyph in joined + alone}) == 3


def test_devanagari_forms_its_conjuncts():
    assert len(shape("क्ष")[0]) == 1
