"""Seeded damage to small files in every form, for the tests and for benchmarks/mutations.py."""

import numpy as np

from dicomnode.errors import RefusedError
from dicomnode.imaging import load_picture
from tests.support.forms import EXACT, LOSSY
from tests.support.sources import small_radiograph

_EXTREMES = (b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\xfe\xff\x00\xe0", b"SQ\0\0", b"\\\\\\\\")


def originals(folder):
    pixels = small_radiograph(40, 64)
    forms = (EXACT | LOSSY).values()
    return [form(pixels, folder / f"original-{number}").read_bytes() for number, form in enumerate(forms)]


def mutated(files, seed):
    random = np.random.default_rng(seed)
    data = bytearray(files[seed % len(files)])
    for _ in range(random.integers(1, 5)):
        # Mostly in the header and at the start of the pixel data, where structure is.
        at = random.integers(min(len(data), 1500) if random.random() < 0.8 else len(data))
        match random.integers(10):
            case 0:
                del data[at + 1 :]
            case 1:
                data[at : at + random.integers(8)] = random.bytes(random.integers(1, 8))
            case 2 | 3:
                data[at : at + 4] = _EXTREMES[random.integers(len(_EXTREMES))]
            case _:
                data[at] = random.integers(256)
    return bytes(data)


def load_or_refuse(data, path):
    """The picture, or None if it is refused. Any other outcome raises."""
    path.write_bytes(data)
    try:
        picture = load_picture(path)
    except RefusedError:
        return None
    assert picture.pixels.dtype in (np.uint8, np.uint16)
    assert np.isfinite(picture.to_stored).all()
    return picture
