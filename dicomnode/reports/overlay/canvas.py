"""An RGB page that remembers where its text is, so that labels can keep clear of each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from dicomnode.geometry import Array
from dicomnode.reports import fonts
from dicomnode.reports.palette import BLACK, WHITE, Colour

WIDTH = 1920
MARGIN = 24
_SUBPIXEL_BITS = 3
_LINE_HEIGHT, _BASELINE = 1.24, 0.97
_STEPS_ASIDE = sorted(product(range(-12, 13), repeat=2), key=lambda step: 2 * step[0] ** 2 + step[1] ** 2)


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    def touches(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


@dataclass(frozen=True)
class Style:
    size: int
    bold: bool = False

    @property
    def height(self) -> int:
        return round(self.size * _LINE_HEIGHT)

    def mask(self, text: str) -> Array:
        first, *others = text.split(" ")
        return np.hstack([_word_mask(first, self), *(_word_mask(f" {word}", self) for word in others)])

    def width(self, text: str) -> int:
        return int(self.mask(text).shape[1])

    def wrap(self, text: str, width: int) -> list[str]:
        lines: list[list[str]] = []
        room = 0
        for word in text.split():
            needed = self.width(f" {word}")
            if needed > room:
                lines.append([])
                room = width
            lines[-1].append(word)
            room -= needed
        return [" ".join(words) for words in lines]


@cache
def _font(style: Style) -> ImageFont.FreeTypeFont:
    font = ImageFont.truetype(fonts.LATIN, style.size, layout_engine=ImageFont.Layout.BASIC)
    font.set_variation_by_axes([700 if style.bold else 450])
    return font


@lru_cache(8192)
def _word_mask(word: str, style: Style) -> Array:
    """Drawing glyphs is the slow part of an overlay, and the vocabulary is small."""
    font = _font(style)
    image = Image.new("L", (round(font.getlength(word)), style.height))
    ImageDraw.Draw(image).text((0, round(style.size * _BASELINE)), word, 255, font, anchor="ls")
    return np.asarray(image)


def _fixed(points: ArrayLike) -> Array:
    """OpenCV counts from the first pixel's centre."""
    return np.array(np.round((np.asarray(points) - 0.5) * 2**_SUBPIXEL_BITS), np.int32)


@dataclass
class Canvas:
    pixels: Array
    texts: list[tuple[str, Box]] = field(default_factory=list)

    @classmethod
    def blank(cls, height: int) -> "Canvas":
        return cls(np.zeros((height, WIDTH, 3), np.uint8))

    @classmethod
    def stacked(cls, *parts: "Canvas") -> "Canvas":
        whole, top = cls(np.vstack([part.pixels for part in parts])), 0
        for part in parts:
            whole.texts += [
                (text, box._replace(top=box.top + top, bottom=box.bottom + top)) for text, box in part.texts
            ]
            top += len(part.pixels)
        return whole

    def line(self, points: ArrayLike, colour: Colour, thickness: int = 1, closed: bool = False) -> None:
        cv2.polylines(self.pixels, [_fixed(points)], closed, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)

    def fill(self, box: Box, colour: Colour) -> None:
        cv2.rectangle(self.pixels, box[:2], (box.right - 1, box.bottom - 1), colour, cv2.FILLED)

    def dot(self, centre: ArrayLike, colour: Colour, radius: int = 4) -> None:
        for size, paint in ((radius + 1, BLACK), (radius, colour)):
            at, scaled = _fixed(centre).tolist(), size << _SUBPIXEL_BITS
            cv2.circle(self.pixels, at, scaled, paint, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)

    def triangle(self, centre: ArrayLike, colour: Colour, size: int = 9) -> None:
        corners = np.add(centre, np.multiply([(-1, -0.7), (1, -0.7), (0, 1)], size))
        cv2.fillConvexPoly(self.pixels, _fixed(corners), colour, cv2.LINE_AA, _SUBPIXEL_BITS)
        self.line(corners, BLACK, closed=True)

    def arrow(self, start: Array, end: Array, colour: Colour) -> None:
        head = 14 / max(float(np.linalg.norm(end - start)), 24.0)
        tail, tip = _fixed([start, end]).tolist()
        for thickness, paint in ((7, BLACK), (3, colour)):
            cv2.arrowedLine(self.pixels, tail, tip, paint, thickness, cv2.LINE_AA, _SUBPIXEL_BITS, head)

    def write(self, text: str, x: float, top: float, style: Style, colour: Colour = WHITE, align: float = 0) -> Box:
        """`align` is 0 for text that starts at `x`, 0.5 for centred text, and 1 for text that ends there."""
        mask = style.mask(text)
        left, top = max(round(x - align * mask.shape[1]), 0), round(top)
        box = Box(left, top, left + mask.shape[1], top + len(mask))
        under = self.pixels[top : box.bottom, left : box.right]
        cover = mask[: len(under), : under.shape[1]].astype(np.float32) / 255
        ink = cv2.merge([np.full(cover.shape, channel, np.uint8) for channel in colour])
        under[:] = cv2.blendLinear(ink, under, cover, 1 - cover)
        self.texts.append((text, box))
        return box

    def tag(self, text: str, near: Sequence[float] | Array, style: Style, colour: Colour = WHITE) -> None:
        """Text on a dark plate, at the free place nearest to `near`."""
        width, height = style.width(text) + 6, style.height
        for across, down in _STEPS_ASIDE:
            left = min(max(round(near[0] - width / 2 + across * height / 3), 0), WIDTH - width)
            top = min(max(round(near[1] - height / 2 + down * height / 3), 0), len(self.pixels) - height)
            plate = Box(left, top, left + width, top + height)
            if not any(plate.touches(box) for _, box in self.texts):
                break
        self.pixels[top : plate.bottom, left : plate.right] //= 3
        self.write(text, left + 3, top, style, colour)
