"""What surrounds the image on every overlay: the warning, the summary, R and L, chips and the legend."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import isotonic_regression

from dicomnode.reports.digest import Digest
from dicomnode.reports.overlay.canvas import MARGIN, WIDTH, Box, Canvas, Style
from dicomnode.reports.palette import BLACK, STAGE_COLOURS, UNCHANGED, UNSTAGED, WHITE, Colour, ink_on

GUTTER = 64
"""Beside the image, for R and L."""
HEADROOM = 150
"""Above the warning. Viewers write their own text and controls there."""
CAPTION = Style(26, bold=True)

_WARNING, _HEADLINE, _BODY, _SMALL = Style(26, bold=True), Style(44, bold=True), Style(27), Style(21)
_SIDE, _CHIP_NAME, _CHIP_LINE = Style(48, bold=True), Style(28, bold=True), Style(22, bold=True)
_BANNER: Colour = (225, 225, 225)
_QUIET: Colour = (190, 190, 190)
_CHIP_PITCH, _CHIP_GAP = 112, 6
_UNREMARKABLE = {STAGE_COLOURS[0], UNCHANGED, UNSTAGED}
"""Their chips are hollow, so that the eye goes to the others."""

Key = tuple[Literal["swatch", "line", "triangle", "none"], Colour, str]


@dataclass(frozen=True)
class Chip:
    name: str
    lines: tuple[str, ...]
    colour: Colour
    x: float
    """Where it would like to be."""


def chip_height(lines: int) -> int:
    return _CHIP_NAME.height + lines * _CHIP_LINE.height + 8


def draw_chips(canvas: Canvas, chips: Sequence[Chip], top: int, height: int) -> list[float]:
    """A row in the given order, each chip as near its wish as its neighbours allow. Returns their centres."""
    if not chips:
        return []
    pitch = min(_CHIP_PITCH, WIDTH // len(chips))
    packed = np.arange(len(chips)) * pitch
    offsets = isotonic_regression([chip.x for chip in chips] - packed).x
    centres: list[float] = (packed + offsets.clip(pitch / 2, WIDTH - pitch / 2 - packed[-1])).tolist()
    half = (pitch - _CHIP_GAP) // 2
    for chip, x in zip(chips, centres, strict=True):
        left, right = round(x) - half, round(x) + half
        canvas.fill(Box(left, top, right, top + height), chip.colour)
        ink = ink_on(chip.colour)
        if chip.colour in _UNREMARKABLE:
            canvas.fill(Box(left + 2, top + 2, right - 2, top + height - 2), BLACK)
            ink = chip.colour
        y = canvas.write(chip.name, x, top, _CHIP_NAME, ink, align=0.5).bottom
        for line in chip.lines:
            size = min(_CHIP_LINE.size, _CHIP_LINE.size * (2 * half - 8) // _CHIP_LINE.width(line))
            y = canvas.write(line, x, y, Style(size, bold=True), ink, align=0.5).bottom
    return centres


def mark_sides(canvas: Canvas, image: Box) -> None:
    top = (image.top + image.bottom - _SIDE.height) / 2
    canvas.write("R", image.left - GUTTER / 2, top, _SIDE, align=0.5)
    canvas.write("L", image.right + GUTTER / 2, top, _SIDE, align=0.5)


def legend(*rows: Sequence[Key]) -> Canvas:
    pitch = _SMALL.height + 8
    canvas = Canvas.blank(len(rows) * pitch + 12)
    for index, row in enumerate(rows):
        x, top = MARGIN, 12 + index * pitch
        middle = top + _SMALL.height // 2
        for shape, colour, meaning in row:
            if shape == "swatch":
                canvas.fill(Box(x, middle - 10, x + 30, middle + 10), colour)
            elif shape == "line":
                canvas.line([(x, middle), (x + 30, middle)], colour, 2)
            elif shape == "triangle":
                canvas.triangle((x + 20, middle), colour)
            x = canvas.write(meaning, x + 38 * (shape != "none"), top, _SMALL).right + 30
    return canvas


def _paragraphs(*paragraphs: tuple[str, Style, Colour]) -> Canvas:
    lines = [(line, style, ink) for text, style, ink in paragraphs for line in style.wrap(text, WIDTH - 2 * MARGIN)]
    canvas, top = Canvas.blank(sum(style.height + 4 for _, style, _ in lines) + 20), 8
    for line, style, ink in lines:
        top = canvas.write(line, MARGIN, top, style, ink).bottom + 4
    return canvas


def frame(figure: Canvas, digest: Digest) -> Canvas:
    banner = Canvas.blank(_WARNING.height + 12)
    banner.pixels[:] = _BANNER[0]
    banner.write(digest.warning.upper(), MARGIN, 6, _WARNING, ink_on(_BANNER))
    banner.write(digest.title, WIDTH - MARGIN, 6, _WARNING, ink_on(_BANNER), align=1)
    summary = _paragraphs((digest.headline, _HEADLINE, WHITE), (" ".join(digest.details), _BODY, WHITE))
    unmeasured = f"Not measured: {'; '.join(digest.unmeasured)}." if digest.unmeasured else ""
    small_print = _paragraphs((unmeasured, _SMALL, WHITE), (f"{digest.method} {digest.provenance}", _SMALL, _QUIET))
    return Canvas.stacked(Canvas.blank(HEADROOM), banner, summary, figure, small_print)
