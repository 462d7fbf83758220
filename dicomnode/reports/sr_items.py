"""SR content items, each cast from a mould that highdicom's class for its value type made."""

from collections.abc import Sequence
from functools import cache

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code

from dicomnode.geometry import Array
from dicomnode.reports import codes
from dicomnode.reports.moulds import Item, Mould, coded

CONTAINS, MODIFIER, CONTEXT = "CONTAINS", "HAS CONCEPT MOD", "HAS OBS CONTEXT"
PROPERTY, INFERRED_FROM = "HAS PROPERTIES", "INFERRED FROM"
PERCENT: Code = codes.UCUM.Percent
_MOST_POINTS = 400

_ANY = codes.DCM.Finding
_CONTAINER = Mould(hd.sr.ContainerContentItem(_ANY, is_content_continuous=False, relationship_type=CONTAINS))
_GROUP = Mould(
    hd.sr.ContainerContentItem(
        codes.DCM.MeasurementGroup, is_content_continuous=False, template_id="1501", relationship_type=CONTAINS
    )
)
_CODE = Mould(hd.sr.CodeContentItem(_ANY, _ANY, CONTAINS))
_TEXT = Mould(hd.sr.TextContentItem(_ANY, "text", CONTAINS))
_UID = Mould(hd.sr.UIDRefContentItem(codes.DCM.TrackingUniqueIdentifier, "2.25.1", CONTEXT))
_NUM = Mould(hd.sr.NumContentItem(_ANY, 0.5, PERCENT, relationship_type=CONTAINS))
_SCOORD = Mould(hd.sr.ScoordContentItem(_ANY, "POINT", np.zeros((1, 2)), relationship_type=CONTAINS))


def _cast(mould: Mould, name: Code, relationship: str, children: Sequence[Item] = (), **values: object) -> Item:
    if children:
        values["ContentSequence"] = children
    return mould.cast(ConceptNameCodeSequence=coded(name), RelationshipType=relationship, **values)


def container(name: Code, children: Sequence[Item]) -> Item:
    return _cast(_CONTAINER, name, CONTAINS, children)


def group(tracking: tuple[str, str], children: Sequence[Item]) -> Item:
    """TID 1501."""
    name, uid = tracking
    return _GROUP.cast(
        ContentSequence=[text(codes.DCM.TrackingIdentifier, name, CONTEXT), _UID.cast(UID=uid), *children]
    )


@cache
def code(name: Code, value: Code, relationship: str = CONTAINS) -> Item:
    return _cast(_CODE, name, relationship, ConceptCodeSequence=coded(value))


def yes_or_no(name: Code, answer: bool) -> Item:
    return code(name, codes.SCT.Yes if answer else codes.SCT.No)


def text(name: Code, value: str, relationship: str = CONTAINS) -> Item:
    return _cast(_TEXT, name, relationship, TextValue=value)


@cache
def _value_mould(unit: Code) -> Mould:
    return Mould(hd.sr.NumContentItem(_ANY, 0.5, unit).MeasuredValueSequence[0])


def number(
    name: Code, value: float, unit: Code = PERCENT, relationship: str = CONTAINS, children: Sequence[Item] = ()
) -> Item:
    rounded = round(float(value), 2)
    measured = _value_mould(unit).cast(NumericValue=rounded, FloatingPointValue=rounded)
    return _cast(_NUM, name, relationship, children, MeasuredValueSequence=[measured])


class SourceImage:
    """Makes the items that point into one image."""

    def __init__(self, source: Dataset) -> None:
        self.reference = hd.sr.SourceImageForRegion(source.SOPClassUID, source.SOPInstanceUID)
        self._selected_from = [Mould(self.reference).cast()]
        self._size = source.Columns, source.Rows

    def library_entry(self) -> Item:
        entry = Dataset(dict(self.reference.items()))
        del entry.ConceptNameCodeSequence
        return Mould(entry).cast(RelationshipType=CONTAINS)

    def coordinates(self, name: Code, points: Array, relationship: str = INFERRED_FROM) -> Item:
        """Coordinates must lie within the image (PS3.3 C.18.6.1.1)."""
        shape = "POINT" if points.ndim == 1 else "POLYLINE"
        inside = points.clip(0, self._size)
        return _cast(_SCOORD, name, relationship, self._selected_from, GraphicType=shape, GraphicData=inside)

    def outline(self, points: Array) -> Item:
        kept = points[:: -(-len(points) // _MOST_POINTS)]
        return self.coordinates(codes.DCM.Outline, np.vstack([kept, kept[:1]]), CONTAINS)
