"""Sequence items built once by highdicom, then cast as bytes with other values.

A report repeats a few shapes of item a thousand times. Building and encoding each through pydicom
would take longer than the networks do.
"""

import struct
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.charset import convert_encodings, default_encoding
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element
from pydicom.sr.coding import Code
from pydicom.tag import Tag
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32

Item = bytes
"""A sequence item with its tag and length, in explicit VR little endian. Text is ASCII or UTF-8."""

_ITEM_TAG = b"\xfe\xff\x00\xe0"
_NUMBER_TYPES = {"US": "<u2", "UL": "<u4", "FL": "<f4", "FD": "<f8"}


class Mould:
    def __init__(self, model: Dataset) -> None:
        self._elements: dict[int, bytes] = {}
        for element in model:
            encoded = DicomBytesIO()
            encoded.is_little_endian, encoded.is_implicit_VR = True, False
            write_data_element(encoded, element, "ISO_IR 192")
            self._elements[int(element.tag)] = encoded.getvalue()

    def cast(self, **values: Any) -> Item:
        """The item with these attributes set, by keyword. A sequence's value is its items."""
        elements = self._elements | dict(_encode(keyword, value) for keyword, value in values.items())
        body = b"".join([elements[tag] for tag in sorted(elements)])
        return _ITEM_TAG + struct.pack("<I", len(body)) + body


@cache
def _describe(keyword: str) -> tuple[int, str, bytes, str]:
    tag = Tag(keyword)
    vr = dictionary_VR(tag)
    return (
        int(tag),
        vr,
        struct.pack("<HH2s", tag.group, tag.element, vr.encode()),
        ("<xxI" if vr in EXPLICIT_VR_LENGTH_32 else "<H"),
    )


def _encode(keyword: str, value: Any) -> tuple[int, bytes]:
    tag, vr, head, length_format = _describe(keyword)
    if vr == "SQ":
        body = b"".join(value)
    elif vr in _NUMBER_TYPES:
        body = np.asarray(value, _NUMBER_TYPES[vr]).tobytes()
    else:
        body = str(value).encode()
        body += (b"\0" if vr == "UI" else b" ") * (len(body) % 2)
    return tag, head + struct.pack(length_format, len(body)) + body


@lru_cache(512)
def coded(code: Code) -> tuple[Item]:
    """The value of a code sequence."""
    return (Mould(hd.sr.CodedConcept.from_code(code)).cast(),)


def set_items(dataset: Dataset, keyword: str, items: Iterable[Item]) -> None:
    """pydicom writes the bytes as they are, and parses them only if they are read or transcoded."""
    tag, body = Tag(keyword), b"".join(items)
    dataset[tag] = RawDataElement(tag, "SQ", len(body), body, 0, is_implicit_VR=False, is_little_endian=True)
    character_set = dataset.get("SpecificCharacterSet")
    dataset.set_original_encoding(False, True, convert_encodings(character_set) if character_set else default_encoding)
