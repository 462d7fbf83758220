"""One A4 page, measured in points from its top left corner."""

import re
from io import BytesIO

from reportlab import rl_config
from reportlab.lib.pagesizes import A4
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas

from dicomnode.reports.palette import BLACK, Colour
from dicomnode.reports.pdf.lettering import draw_shaped, shape

rl_config.useA85 = 0  # Encoding the picture as text would take longer than all the rest.

LEFT, RIGHT, TOP, BOTTOM = 34.0, A4[0] - 34, 30.0, A4[1] - 30
GREY: Colour = (95, 95, 95)
RULE: Colour = (200, 200, 200)
_BEYOND_HELVETICA = re.compile(r"[^ -~\xa0-\xff]")


def _face(bold: bool) -> str:
    return "Helvetica-Bold" if bold else "Helvetica"


def width_of(text: str, size: float, bold: bool = False) -> float:
    return size * (shape(text)[1] if _BEYOND_HELVETICA.search(text) else float(stringWidth(text, _face(bold), 1)))


def wrap(text: str, size: float, width: float = RIGHT - LEFT) -> list[str]:
    lines: list[str] = []
    room = 0.0
    for word in text.split():
        needed = width_of(f" {word}", size)
        if needed > room:
            lines.append(word)
            room = width - needed
        else:
            lines[-1] += f" {word}"
            room -= needed
    return lines


class Page:
    def __init__(self, title: str, creator: str) -> None:
        self._stream = BytesIO()
        self._canvas = Canvas(self._stream, A4, lang="en")
        self._canvas.setTitle(title)
        self._canvas.setAuthor(creator)
        self._canvas.setCreator(creator)
        self._canvas.setSubject("")

    def write(
        self,
        text: str,
        x: float,
        baseline: float,
        size: float,
        *,
        bold: bool = False,
        colour: Colour = BLACK,
        align: float = 0,
        room: float = RIGHT - LEFT,
    ) -> None:
        """`align` is the share of the text that lies left of `x`. Text wider than `room` is set smaller."""
        width = width_of(text, size, bold)
        if width > room:
            size, width = size * room / width, room
        self._canvas.setFillColor(_shares(colour))
        if _BEYOND_HELVETICA.search(text):
            draw_shaped(self._canvas, text, x - align * width, A4[1] - baseline, size)
        else:
            self._canvas.setFont(_face(bold), size)
            self._canvas.drawString(x - align * width, A4[1] - baseline, text)

    def shape(
        self,
        points: list[tuple[float, float]],
        fill: Colour | None = None,
        edge: Colour | None = None,
        thick: float = 0.5,
    ) -> None:
        """A polygon if it has a fill, and else an open line."""
        path = self._canvas.beginPath()
        for index, (x, y) in enumerate(points):
            (path.lineTo if index else path.moveTo)(x, A4[1] - y)
        if fill:
            path.close()
            self._canvas.setFillColor(_shares(fill))
        if edge:
            self._canvas.setStrokeColor(_shares(edge))
            self._canvas.setLineWidth(thick)
        self._canvas.drawPath(path, stroke=bool(edge), fill=bool(fill))

    def box(self, left: float, top: float, width: float, height: float, fill: Colour) -> None:
        self._canvas.setFillColor(_shares(fill))
        self._canvas.rect(left, A4[1] - top - height, width, height, stroke=0, fill=1)

    def picture(self, jpeg: bytes, left: float, top: float, width: float, height: float) -> None:
        self._canvas.drawImage(ImageReader(BytesIO(jpeg)), left, A4[1] - top - height, width, height)

    def finish(self) -> bytes:
        self._canvas.save()
        return self._stream.getvalue()


def _shares(colour: Colour) -> tuple[float, float, float]:
    red, green, blue = colour
    return red / 255, green / 255, blue / 255
