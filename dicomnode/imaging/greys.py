"""Stored values to a radiograph's greys at full depth, with bone bright. No window is applied: it would clip."""

import cv2
import numpy as np
from pydicom import Dataset

from dicomnode.geometry import Array

_RED_MARGIN, _RED_SHARE = 24 / 255, 0.05


def is_photograph(pixels: Array) -> bool:
    """A mouth is red. A radiograph saved in colour is not, even with a tint or with coloured marks on it."""
    if pixels.ndim == 2:
        return False
    step = max(min(pixels.shape[:2]) // 64, 1)
    sample = pixels[::step, ::step].astype(np.float32)
    return bool(np.mean(sample[..., 0] - sample[..., 1] > _RED_MARGIN * sample.max()) > _RED_SHARE)


def as_bytes(pixels: Array) -> Array:
    return pixels if pixels.dtype == np.uint8 else cv2.convertScaleAbs(pixels, alpha=255 / max(int(pixels.max()), 1))


def as_greys(pixels: Array) -> Array:
    """One unsigned channel of 8 or 16 bits, in the same order."""
    if pixels.ndim == 3:
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    if pixels.dtype in (np.uint8, np.uint16):
        return pixels
    values = np.nan_to_num(pixels.astype(np.float32), copy=False, posinf=0, neginf=0).clip(-1e30, 1e30)
    values -= values.min()
    if pixels.dtype.kind == "f" or values.max() > 65535:
        values *= 65535 / (values.max() or 1)
    return values.astype(np.uint16)


def modality_values(stored: Array, header: Dataset) -> Array:
    """Through the Modality LUT if there is one, and on a logarithmic scale if they are raw intensities."""
    if stored.ndim == 2 and (lut := _first_table(header, "ModalityLUTSequence")):
        first, table = lut
        # Entries for every value in the order of its bits, so that a negative one finds its own from the end.
        every_value = np.arange(256**stored.itemsize).astype(stored.dtype).astype(int)
        stored = table.take(every_value - first, mode="clip")[stored]
    greys = as_greys(stored)
    if _for_processing(header) and header.get("PixelIntensityRelationship") == "LIN" and _intensity_sign(header) != -1:
        logarithms = np.log1p(np.arange(int(greys.max()) + 2))
        return np.asarray((logarithms * 65535 / logarithms[-1]).astype(np.uint16)[greys])
    return greys


def bone_bright(upright: Array, header: Dataset) -> Array:
    inverted = _inverted_by_tags(header)
    if inverted is None:
        inverted = _looks_inverted(upright)
    return upright.max() - upright if inverted else upright


def _inverted_by_tags(header: Dataset) -> bool | None:
    """None where the tags contradict each other, which viewers resolve in different ways."""
    # MONOCHROME1 and INVERSE come together in a DX object, and mean one inversion.
    claims = {header.get("PhotometricInterpretation") == "MONOCHROME1"}
    if shape := header.get("PresentationLUTShape"):
        claims.add(shape == "INVERSE")
    if _for_processing(header):
        if not _intensity_sign(header):
            return None
        claims.add(_intensity_sign(header) == 1)
    if len(claims) > 1:
        return None
    voi = _first_table(header, "VOILUTSequence")
    falling_voi = bool(voi and voi[1][-1] < voi[1][0])
    slope = header.get("RescaleSlope")
    falling_rescale = isinstance(slope, float) and slope < 0 and not header.get("ModalityLUTSequence")
    return bool(claims.pop() ^ falling_voi ^ falling_rescale)


def _looks_inverted(upright: Array) -> bool:
    """Below the angles of the jaw a panoramic shows air and neck, which are darker than the jaws."""
    cells = cv2.resize(upright, (64, 64), interpolation=cv2.INTER_NEAREST)
    below_angles = np.hstack([cells[54:62, 6:18], cells[54:62, 46:58]])
    return bool(np.median(below_angles) > np.median(cells[20:44, 10:54]))


def _for_processing(header: Dataset) -> bool:
    return bool(header.get("PresentationIntentType") == "FOR PROCESSING")


def _intensity_sign(header: Dataset) -> object:
    """1 where higher values mean more X-rays, so that bone is dark (PS3.3 C.8.11.3)."""
    return header.get("PixelIntensityRelationshipSign")


def _first_table(header: Dataset, keyword: str) -> tuple[int, Array] | None:
    """The first stored value that a lookup table maps, and its entries (PS3.3 C.11.1.1)."""
    item = (header.get(keyword) or [Dataset()])[0]
    if not item.get("LUTData") or not item.get("LUTDescriptor"):
        return None
    count, first, _ = item.LUTDescriptor
    if not isinstance(item.LUTData, bytes):
        return first, np.array(item.LUTData, np.uint16, ndmin=1)
    packed_bytes = len(item.LUTData) < 2 * (count or 65536)
    return first, np.frombuffer(item.LUTData, np.uint8 if packed_bytes else "<u2")
