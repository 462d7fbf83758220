"""One-bit frames from small masks, without ever holding a full-size mask."""

import struct
from collections.abc import Iterator, Sequence
from functools import lru_cache
from io import BytesIO
from itertools import combinations

import cv2
import numpy as np
from PIL import Image

from dicomnode.geometry import Array

Patch = tuple[tuple[slice, slice], Array]
"""The rows and columns that a segment touches, and its mask there."""

_TILE = 128
_START_OF_TILE, _END_OF_CODESTREAM = b"\xff\x90\x00\x0a", b"\xff\xd9"
_SIZE_OFFSET, _DEPTH_OFFSET = 8, 42
_SUBPIXEL_BITS = 4


def line_patch(lines: Sequence[Array], size: tuple[int, int]) -> Patch:
    thickness = max(round(max(size) / 700), 2)
    points = np.vstack(lines)
    first = np.clip(points.min(0) - thickness, 0, np.subtract(size, 1)).astype(int)
    last = np.clip(points.max(0) + thickness + 1, first + 1, size).astype(int)
    mask = np.zeros((last - first)[::-1], np.uint8)
    fixed = [np.round((line - first - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32) for line in lines]
    cv2.polylines(mask, fixed, False, 1, thickness, shift=_SUBPIXEL_BITS)
    return (slice(first[1], last[1]), slice(first[0], last[0])), mask


def trimmed(mask: Array) -> Patch:
    left, top, width, height = cv2.boundingRect(mask)
    spans = slice(top, top + height), slice(left, left + width)
    return spans, mask[spans].copy()


def any_overlap(patches: Sequence[Patch]) -> bool:
    for pair in combinations(patches, 2):
        (first, _), (second, _) = pair
        shared = [(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(first, second, strict=True)]
        if all(start < stop for start, stop in shared):
            (top, bottom), (left, right) = shared
            one, other = (
                mask[top - rows.start : bottom - rows.start, left - columns.start : right - columns.start]
                for (rows, columns), mask in pair
            )
            if (one & other).any():
                return True
    return False


def pack_frames(patches: Sequence[Patch], size: tuple[int, int]) -> bytes:
    """Frames follow each other with no padding, so one may start inside a byte (PS3.5 8.1.1)."""
    width, height = size
    # A stream gives up its bytes without a copy, and the blank pages among them take no memory.
    stream = BytesIO(bytes(-(-len(patches) * width * height // 16) * 2))
    packed = np.frombuffer(stream.getbuffer(), np.uint8)
    for frame, ((rows, columns), mask) in enumerate(patches):
        start, lead = divmod(int((frame * height + rows.start) * width), 8)
        band = np.zeros(lead + len(mask) * width, np.uint8)
        band[lead:].reshape(-1, width)[:, columns] = mask
        bits = np.packbits(band, bitorder="little")
        packed[start : start + len(bits)] |= bits
    del packed
    return stream.getvalue()


def jpeg2000_frames(patches: Sequence[Patch], size: tuple[int, int]) -> Iterator[bytes]:
    """Lossless codestreams (ITU-T T.800 annex A). Tiles are coded apart, so the empty ones are coded once."""
    main_header, blank = _blank_frame(size)
    across = -(-size[0] // _TILE)
    for (rows, columns), mask in patches:
        top, left = rows.start // _TILE * _TILE, columns.start // _TILE * _TILE
        bottom, right = (
            min(-(-span.stop // _TILE) * _TILE, end) for span, end in ((rows, size[1]), (columns, size[0]))
        )
        area = np.pad(mask, ((rows.start - top, bottom - rows.stop), (columns.start - left, right - columns.stop)))
        tiles = list(blank)
        for y in range(top, bottom, _TILE):
            for x in range(left, right, _TILE):
                tile = area[y - top : y - top + _TILE, x - left : x - left + _TILE]
                if tile.any():
                    index = y // _TILE * across + x // _TILE
                    tiles[index] = _numbered(_code_tile(tile)[1], index)
        yield b"".join([main_header, *tiles, _END_OF_CODESTREAM])


@lru_cache(8)
def _blank_frame(size: tuple[int, int]) -> tuple[bytes, tuple[bytes, ...]]:
    width, height = size
    shapes = [
        (min(_TILE, height - y), min(_TILE, width - x)) for y in range(0, height, _TILE) for x in range(0, width, _TILE)
    ]
    coded = {shape: _code_tile(np.zeros(shape, np.uint8)) for shape in set(shapes)}
    header = bytearray(coded[shapes[0]][0])
    struct.pack_into(">II", header, _SIZE_OFFSET, width, height)
    header[_DEPTH_OFFSET] = 0  # The depth less one.
    return bytes(header), tuple(_numbered(coded[shape][1], index) for index, shape in enumerate(shapes))


def _code_tile(tile: Array) -> tuple[bytes, bytes]:
    """The main header and the tile. The coder subtracts half the range: 128 at Pillow's 8 bits, and 1 at 1 bit."""
    stream = BytesIO()
    Image.fromarray(tile + 127).save(stream, "JPEG2000", no_jp2=True, num_resolutions=1, tile_size=(_TILE, _TILE))
    header, _, rest = stream.getvalue().partition(_START_OF_TILE)
    return header, rest[2 : -len(_END_OF_CODESTREAM)]


def _numbered(tile: bytes, index: int) -> bytes:
    return _START_OF_TILE + struct.pack(">H", index) + tile
