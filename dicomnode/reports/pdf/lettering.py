"""Text in any script, shaped by HarfBuzz and drawn as outlines, so that it needs no font on the reader's side."""

import unicodedata
from dataclasses import dataclass
from functools import cache
from itertools import groupby

import uharfbuzz as hb
from reportlab.pdfgen.canvas import FILL_NON_ZERO, Canvas

from dicomnode.reports import fonts

_EM = 1000
_RIGHT_TO_LEFT = {"R", "AL"}
_NUMBERS = {"EN", "AN"}


@dataclass(frozen=True)
class Glyph:
    font: hb.Font
    id: int
    """0 where no font has the character."""
    cluster: str
    x: float
    y: float


@cache
def _fonts() -> list[hb.Font]:
    loaded = [hb.Font(hb.Face(hb.Blob.from_file_path(str(path)))) for path in fonts.all_scripts()]
    for font in loaded:
        font.scale = _EM, _EM
        font.set_variations({"wght": 400})
    return loaded


def _fonts_of(text: str) -> list[hb.Font]:
    """Marks, joiners and spaces stay with the letter before them."""
    chosen: list[hb.Font] = []
    for character in text:
        earlier = chosen[-1:] if unicodedata.category(character)[0] in "MCZ" else []
        having = (font for font in earlier + _fonts() if font.get_nominal_glyph(ord(character)))
        chosen.append(next(having, _fonts()[0]))
    return chosen


def _levels(text: str) -> list[int]:
    """Of UAX #9, as far as names need: 1 runs right to left, and 2 is a number within it."""
    classes = [unicodedata.bidirectional(character) for character in text]
    levels, in_right_to_left, undecided = [0] * len(text), False, 0
    for index, kind in enumerate(classes):
        if kind in _RIGHT_TO_LEFT or (in_right_to_left and kind in _NUMBERS):
            if in_right_to_left:
                levels[undecided:index] = [1] * (index - undecided)
            levels[index], in_right_to_left, undecided = 2 if kind in _NUMBERS else 1, True, index + 1
        elif kind == "NSM" and undecided == index and index:
            levels[index], undecided = levels[index - 1], index + 1
        elif kind == "L":
            in_right_to_left = False
    if in_right_to_left and "L" not in classes:
        levels[undecided:] = [1] * (len(text) - undecided)
    return levels


def shape(text: str) -> tuple[list[Glyph], float]:
    """The glyphs from left to right, and their width, in ems."""
    styled = groupby(zip(text, _levels(text), _fonts_of(text), strict=True), lambda letter: letter[1:])
    runs = [("".join(letter[0] for letter in letters), level, font) for (level, font), letters in styled]
    glyphs, x = [], 0.0
    for reverse, stretch in groupby(runs, lambda run: run[1] > 0):
        for run, level, font in list(stretch)[:: -1 if reverse else 1]:
            buffer = hb.Buffer()
            buffer.add_codepoints([ord(character) for character in run])
            buffer.direction = "rtl" if level == 1 else "ltr"
            buffer.guess_segment_properties()
            hb.shape(font, buffer)
            for info, at in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
                glyphs.append(Glyph(font, info.codepoint, run[info.cluster], x + at.x_offset / _EM, at.y_offset / _EM))
                x += at.x_advance / _EM
    return glyphs, x


class _Pen:
    """The segment pen that uharfbuzz draws a glyph with."""

    def __init__(self, canvas: Canvas) -> None:
        self.path = canvas.beginPath()
        self._at = (0.0, 0.0)

    def moveTo(self, point: tuple[float, float]) -> None:
        self.path.moveTo(*point)
        self._at = point

    def lineTo(self, point: tuple[float, float]) -> None:
        self.path.lineTo(*point)
        self._at = point

    def curveTo(self, *points: tuple[float, float]) -> None:
        self.path.curveTo(*(value for point in points for value in point))
        self._at = points[-1]

    def qCurveTo(self, control: tuple[float, float], end: tuple[float, float]) -> None:
        self.curveTo(*(((x + 2 * control[0]) / 3, (y + 2 * control[1]) / 3) for x, y in (self._at, end)), end)

    def closePath(self) -> None:
        self.path.close()


def draw_shaped(canvas: Canvas, text: str, x: float, y: float, size: float) -> None:
    glyphs, width = shape(text)
    for glyph in glyphs:
        pen = _Pen(canvas)
        glyph.font.draw_glyph_with_pen(glyph.id, pen)
        if pen.path.getCode():
            canvas.saveState()
            canvas.transform(size / _EM, 0, 0, size / _EM, x + glyph.x * size, y + glyph.y * size)
            canvas.drawPath(pen.path, stroke=0, fill=1, fillMode=FILL_NON_ZERO)
            canvas.restoreState()
    # An invisible stand-in lets readers search and copy the text (ISO 32000-1, 14.9.4).
    canvas.saveState()
    canvas.addLiteral(f"/Span <</ActualText <FEFF{text.encode('utf-16-be', 'replace').hex()}>>> BDC")
    stand_in = canvas.beginText(x, y)
    stand_in.setFont("Courier", size)
    stand_in.setTextRenderMode(3)
    stand_in.setHorizScale(100 * width / canvas.stringWidth("?", "Courier", 1))
    stand_in.textOut("?")
    canvas.drawText(stand_in)
    canvas.addLiteral("EMC")
    canvas.restoreState()
