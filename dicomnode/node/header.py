"""An arriving object's header, read from its first bytes within fixed limits. Pixels are left to the workers."""

import zlib

from pydicom import Dataset
from pydicom.filereader import read_dataset
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag
from pydicom.uid import (
    DeflatedExplicitVRLittleEndian,
    ExplicitVRBigEndian,
    ImplicitVRLittleEndian,
)

from dicomnode.errors import RefusedError
from dicomnode.imaging.dicom_file import Metered, refusing
from dicomnode.node.ledger.jobs import Image
from dicomnode.node.ledger.records import digest
from dicomnode.node.spool import MEGABYTE

MAX_HEADER_BYTES = 16 * MEGABYTE
DAMAGED = "The header is damaged."

_END_OF_HEADER = 0x5000_0000
"""Curves, per-frame groups, overlays and pixels follow."""

_DETAILS = (
    "PatientID",
    "IssuerOfPatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "StudyInstanceUID",
    "AccessionNumber",
    "PatientOrientation",
)


def read_header(head: bytes, syntax: str, whole: bool) -> Dataset | None:
    """The header in a data set's first bytes. None where it goes on past them and they are not the `whole`."""
    if syntax == DeflatedExplicitVRLittleEndian:
        with refusing(DAMAGED):
            head = zlib.decompressobj(-zlib.MAX_WBITS).decompress(head, MAX_HEADER_BYTES)
    stream, ended = Metered(head), False

    def at_end(tag: BaseTag, _vr: str | None, _length: int) -> bool:
        nonlocal ended
        ended = int(tag) >= _END_OF_HEADER
        return ended

    complete = whole and len(head) < MAX_HEADER_BYTES
    try:
        with refusing(DAMAGED):
            implicit, little = syntax == ImplicitVRLittleEndian, syntax != ExplicitVRBigEndian
            header = read_dataset(stream, implicit, little, stop_when=at_end)
        if ended or complete:
            return header
    except RefusedError as error:
        # A header that is cut short looks damaged.
        if complete or str(error) != DAMAGED:
            raise
    if len(head) >= MAX_HEADER_BYTES:
        raise RefusedError(f"The header is damaged, or larger than the limit of {MAX_HEADER_BYTES // MEGABYTE} MB.")
    return None


def texts(header: Dataset, keyword: str) -> list[str]:
    """An attribute's values. One that is absent or cannot be read counts as empty."""
    try:
        value = header.get(keyword)
        values = list(value) if isinstance(value, MultiValue) else [value]
        return ["" if item is None else str(item).strip(" \0") for item in values] or [""]
    except Exception:
        return [""]


def text(header: Dataset, keyword: str) -> str:
    return "\\".join(texts(header, keyword))


def identify(header: Dataset, sop_instance_uid: str) -> Image:
    """A resend differs in its digest when results made from it would be filed elsewhere, or change sides."""
    uid = text(header, "SOPInstanceUID")[:256] or sop_instance_uid
    details = digest(uid, *(text(header, keyword).rstrip("^=") for keyword in _DETAILS))
    return Image(uid, text(header, "StudyInstanceUID")[:256], text(header, "AccessionNumber")[:64], details)
