"""A source's header, mended so that results can be built on it and still file under its patient and study."""

import hashlib
import re
from collections.abc import Iterator
from datetime import date
from uuid import UUID

from pydicom import DataElement, Dataset, FileMetaDataset, uid
from pydicom.datadict import dictionary_has_tag, dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.tag import BaseTag
from pydicom.valuerep import STR_VR, PersonName

from dicomnode.errors import RefusedError
from dicomnode.imaging import limits
from dicomnode.imaging.dicom_file import TOO_DEEP, TOO_MANY

DAYS_A_YEAR = 365.25

_MAY_BE_EMPTY = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "StudyID", "StudyDate", "StudyTime",
    "AccessionNumber", "ReferringPhysicianName",
)  # fmt: skip
_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
_SEXES = {"M": "M", "MALE": "M", "F": "F", "FEMALE": "F", "O": "O", "OTHER": "O"}
# Text in these is written back byte for byte, which suits a PACS that compares bytes. The rest becomes UTF-8.
_KEPT_CHARACTER_SETS = {
    "", "GB18030", "GBK", *(f"ISO_IR {number}" for number in (100, 101, 109, 110, 126, 127, 138, 144, 148, 166, 203))
}  # fmt: skip
_LARGEST_KEPT_VALUE = 2**20
_FIRST_GROUP, _CURVES_GROUP = 0x0008, 0x5000
_YEARS_IN = {"D": 1 / DAYS_A_YEAR, "W": 7 / DAYS_A_YEAR, "M": 1 / 12, "Y": 1.0}


def mended_header(dataset: Dataset, content: bytes) -> Dataset:
    """The standard attributes of `dataset` but for its pixels. UIDs that it lacks are derived from `content`."""
    header = _mended(dataset, 0, iter(range(limits.MAX_ATTRIBUTES)))
    for keyword in _MAY_BE_EMPTY:
        header.setdefault(keyword, "")
    header.PatientSex = _SEXES.get(str(header.PatientSex).strip().upper(), "")
    if str(header.get("SpecificCharacterSet") or "") not in _KEPT_CHARACTER_SETS:
        header.SpecificCharacterSet = "ISO_IR 192"
    elif not header.get("SpecificCharacterSet"):
        header.pop("SpecificCharacterSet", None)

    # An invalid UID stays as it is: the PACS knows the study by it.
    for keyword in _UIDS:
        if not header.get(keyword):
            setattr(
                header,
                keyword,
                f"2.25.{UUID(bytes=hashlib.sha256(keyword.encode() + content).digest()[:16], version=4).int}",
            )
        elif header[keyword].VM > 1:
            raise RefusedError(f"The header is damaged: {keyword} has several values.")
    header.SOPClassUID = header.get("SOPClassUID") or uid.SecondaryCaptureImageStorage
    header.Modality = header.get("Modality") or "OT"
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return header


def taken(header: Dataset) -> date | None:
    """Content Date comes last, because an export often sets it to its own day."""
    dates = (header.get(keyword) for keyword in ("AcquisitionDate", "StudyDate", "SeriesDate", "ContentDate"))
    return next((date.fromisoformat(text) for text in dates if text), None)


def age_years(header: Dataset) -> float | None:
    """None too for what placeholders give, such as a birth in 1900 or on the day of the study."""
    ages = []
    if header.PatientBirthDate and (day := taken(header)):
        ages.append((day - date.fromisoformat(header.PatientBirthDate)).days / DAYS_A_YEAR)
    if stated := header.get("PatientAge"):
        ages.append(int(stated[:3]) * _YEARS_IN[stated[3]])
    return next((age for age in ages if 1 <= age <= 110), None)


def different_patients(first: Dataset, second: Dataset) -> bool:
    """By ID and issuer. Without two IDs, by name and birth date. What is empty decides nothing."""
    with_ids = first.PatientID and second.PatientID
    keywords = ("PatientID", "IssuerOfPatientID") if with_ids else ("PatientName", "PatientBirthDate")
    pairs = ([str(header.get(keyword) or "").strip(" ^") for header in (first, second)] for keyword in keywords)
    return any(one and other and one != other for one, other in pairs)


def _mended(dataset: Dataset, depth: int, allowance: Iterator[int]) -> Dataset:
    if depth > limits.MAX_NESTING:
        raise RefusedError(TOO_DEEP)
    copy = Dataset()
    for tag in [None, *dataset.keys()]:
        if next(allowance, None) is None:
            raise RefusedError(TOO_MANY)
        if tag is None or (element := _decoded(dataset, tag)) is None:
            continue
        if element.VR == "SQ":
            copy.add_new(tag, "SQ", [_mended(item, depth + 1, allowance) for item in element.value])
        elif element.VR in _MENDERS and not element.is_empty:
            copy.add_new(tag, element.VR, _MENDERS[element.VR](str(element.value).strip()))
        elif element.keyword == "PatientName" and element.VM > 1:
            copy.PatientName = PersonName("\\".join(map(str, element.value)))  # One name, typed with a backslash.
        elif element.VR in ("DS", "IS") and not _all_numbers(element):
            copy.add_new(tag, element.VR, None)
        elif not (depth and element.keyword == "SpecificCharacterSet"):
            copy.add(element)
    return copy


def _decoded(dataset: Dataset, tag: BaseTag) -> DataElement | None:
    """None for what no result needs (private, command and bulk data) and for what cannot be read."""
    if not (_FIRST_GROUP <= tag.group < _CURVES_GROUP and dictionary_has_tag(tag)):
        return None
    raw, expected = dataset.get_item(tag, keep_deferred=True), dictionary_VR(tag)
    if isinstance(raw, RawDataElement):
        if len(raw.value or b"") > _LARGEST_KEPT_VALUE:
            return None
        if expected in STR_VR:
            dataset[tag] = raw._replace(VR=expected)
    try:
        element = dataset[tag]
    except (RecursionError, MemoryError):
        raise
    except Exception:
        return None
    if (
        element.keyword in ("PatientID", "PatientName")
        and isinstance(raw, RawDataElement)
        and "\ufffd" in str(element.value)
    ):
        element.value = raw.value  # Not in the character set that it claims, so only its bytes name the patient.
    return element if element.VR in expected else None


def _all_numbers(element: DataElement) -> bool:
    values = element.value if element.VM > 1 else [element.value]
    return all(isinstance(value, int | float) and abs(value) < 1e30 for value in values)


def _date(text: str) -> str:
    """Only year first: 01/02/1970 is two different days."""
    match = re.match(r"([12]\d{3})[-./]?(\d\d)[-./]?(\d\d)", text, re.ASCII)
    try:
        return date.fromisoformat("".join(match.groups())).strftime("%Y%m%d") if match else ""
    except ValueError:
        return ""


def _time(text: str) -> str:
    text = re.sub(r"^(\d):", r"0\1", text).replace(":", "")
    match = re.fullmatch(r"(([01]\d|2[0-3])([0-5]\d([0-5]\d(\.\d{1,6})?)?)?)((?<=\.\d{6})\d+)?", text, re.ASCII)
    return match[1] if match else ""


def _age(text: str) -> str:
    match = re.fullmatch(r"(\d{1,3}) ?([DWMY]?)", text.upper(), re.ASCII)
    return f"{int(match[1]):03}{match[2] or 'Y'}" if match else ""


_MENDERS = {"DA": _date, "TM": _time, "AS": _age}
