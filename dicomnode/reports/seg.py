"""The Segmentation: a full frame for each tooth, then for the level lines or the rugae."""

from dataclasses import dataclass
from functools import cache, lru_cache

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.dataelem import DataElement
from pydicom.encaps import encapsulate
from pydicom.sr.coding import Code
from pydicom.uid import (
    UID,
    DeflatedExplicitVRLittleEndian,
    ExplicitVRLittleEndian,
    JPEG2000Lossless,
    SecondaryCaptureImageStorage,
)
from pydicom.valuerep import format_number_as_ds

from dicomnode.findings import Findings, ModelIdentity, PanoramicFindings
from dicomnode.geometry import rasterise_patch
from dicomnode.reports import codes, palette
from dicomnode.reports.header import Header, algorithm_version, long_string, private_scheme
from dicomnode.reports.moulds import Item, Mould, coded, set_items
from dicomnode.reports.options import ReportOptions, SegEncoding
from dicomnode.reports.seg_frames import Patch, any_overlap, jpeg2000_frames, line_patch, pack_frames
from dicomnode.reports.segments import segment_numbers

_SYNTAXES = {
    "uncompressed": ExplicitVRLittleEndian,
    "deflate": DeflatedExplicitVRLittleEndian,
    "jpeg2000": JPEG2000Lossless,
}
_FACING_THE_VIEWER = [1, 0, 0, 0, 1, 0]
_GEOMETRY = ("FrameOfReferenceUID", "ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")
"""Kept from highdicom: a projection or a photograph lies in no plane of the patient."""


@dataclass(frozen=True)
class Segment:
    key: int | str
    label: str
    colour: palette.Colour
    type: Code
    patch: Patch
    place: Code | None = None
    """The tooth that an implant stands in for."""


def segments_of(findings: Findings, header: Header) -> list[Segment]:
    """`findings` are in the source's stored pixels."""
    size, wording = (header.source.Columns, header.source.Rows), header.digest.wording
    segments = []
    for tooth in findings.teeth:
        place = codes.tooth_code(tooth.fdi)
        kind, stands_for = (codes.SCT.Implant, place) if tooth.kind == "implant" else (place, None)
        colour, patch = palette.tooth_colour(tooth, wording.rule), rasterise_patch(tooth.outline, size)
        segments.append(Segment(tooth.fdi, wording.label(tooth), colour, kind, patch, stands_for))
    for key in map(str, list(segment_numbers(findings))[len(segments) :]):
        code = codes.PRIVATE[key.upper()]
        if isinstance(findings, PanoramicFindings):
            lines = [line.points for line in findings.lines if line.level == key]
            segments.append(Segment(key, code.meaning, palette.LEVELS[key], code, line_patch(lines, size)))
        elif findings.rugae is not None:
            segments.append(Segment(key, code.meaning, palette.RUGAE, code, rasterise_patch(findings.rugae, size)))
    return segments


def build_seg(segments: list[Segment], header: Header, options: ReportOptions) -> Dataset:
    source = header.source
    seg = header.finish(_skeleton(header, min(len(segments), 2)))
    seg.Rows, seg.Columns, seg.NumberOfFrames = source.Rows, source.Columns, len(segments)
    seg.PatientOrientation = source.get("PatientOrientation")
    patches = [segment.patch for segment in segments]
    seg.SegmentsOverlap = "YES" if any_overlap(patches) else "NO"
    if options.seg_geometry:
        _add_geometry(seg.SharedFunctionalGroupsSequence[0], source)
    _set_pixels(seg, patches, _transfer_syntax(options.seg_encoding, source))
    if len(segments) > 1:
        frames = _frames(seg.PerFrameFunctionalGroupsSequence[0], len(segments))
        set_items(seg, "PerFrameFunctionalGroupsSequence", frames)
    set_items(seg, "SegmentSequence", (_describe(*numbered, header) for numbered in enumerate(segments, 1)))
    return seg


def _skeleton(header: Header, count: int) -> Dataset:
    """highdicom's SEG on a one-pixel stand-in for the source. Two segments show how it lays out any more."""
    stand_in = Dataset(dict(header.source.items()))
    for keyword in _GEOMETRY:
        stand_in.pop(keyword, None)
    stand_in.add_new("Rows", "US", 1)
    stand_in.add_new("Columns", "US", 1)
    # highdicom would look for functional groups in a multi-frame Secondary Capture, which seldom has them.
    stand_in.add_new("SOPClassUID", "UI", SecondaryCaptureImageStorage)
    skeleton = hd.seg.Segmentation(
        [stand_in],
        np.ones((1, 1, 1, count), np.uint8),
        "BINARY",
        [_description(header.digest.model, number) for number in range(1, count + 1)],
        content_label="TEETH",
        content_description=header.digest.warning,
        coding_schemes=[private_scheme()],
        **header.arguments("seg", "teeth"),
    )
    for item in (item for element in skeleton.iterall() if element.VR == "SQ" for item in element.value):
        if item.get("ReferencedSOPInstanceUID") == stand_in.SOPInstanceUID:
            item.ReferencedSOPClassUID = header.source.SOPClassUID
    return skeleton


@lru_cache(8)
def _description(model: ModelIdentity, number: int) -> hd.seg.SegmentDescription:
    algorithm = hd.AlgorithmIdentificationSequence(
        long_string(model.name), codes.DCM.ArtificialIntelligence, algorithm_version(model)
    )
    return hd.seg.SegmentDescription(
        number, "Tooth", codes.SCT.AnatomicalStructure, codes.SCT.Tooth, "AUTOMATIC", algorithm
    )


@lru_cache(8)
def _description_mould(model: ModelIdentity) -> Mould:
    return Mould(_description(model, 1))


@cache
def _cielab(colour: palette.Colour) -> tuple[int, ...]:
    return tuple(hd.color.CIELabColor.from_rgb(*colour).value)


def _describe(number: int, segment: Segment, header: Header) -> Item:
    tracking_id, tracking_uid = header.tracking(segment.key)
    implant = {}
    if segment.place:
        implant["SegmentedPropertyCategoryCodeSequence"] = coded(codes.SCT.PhysicalObject)
        implant["AnatomicRegionSequence"] = coded(segment.place)
    return _description_mould(header.digest.model).cast(
        SegmentNumber=number,
        SegmentLabel=segment.label,
        SegmentedPropertyTypeCodeSequence=coded(segment.type),
        RecommendedDisplayCIELabValue=_cielab(segment.colour),
        TrackingID=tracking_id,
        TrackingUID=tracking_uid,
        **implant,
    )


def _frames(first: Dataset, count: int) -> list[Item]:
    frame = Mould(first)
    content, identification = Mould(first.FrameContentSequence[0]), Mould(first.SegmentIdentificationSequence[0])
    _, *other_indices = np.atleast_1d(first.FrameContentSequence[0].DimensionIndexValues)
    return [
        frame.cast(
            FrameContentSequence=[content.cast(DimensionIndexValues=[number, *other_indices])],
            SegmentIdentificationSequence=[identification.cast(ReferencedSegmentNumber=number)],
        )
        for number in range(1, count + 1)
    ]


def _add_geometry(shared: Dataset, source: Dataset) -> None:
    """Nominal where the source gives none. OHIF needs both items, and highdicom cannot read one with no spacing."""
    measures, orientation = Dataset(), Dataset()
    spacings = (np.ravel(source.get(keyword) or ()) for keyword in ("PixelSpacing", "ImagerPixelSpacing"))
    spacing = next((given for given in spacings if len(given) == 2 and given.min() > 0), (1, 1))
    measures.PixelSpacing, measures.SliceThickness = [format_number_as_ds(float(step)) for step in spacing], 1
    plane = source.get("ImageOrientationPatient") or ()
    orientation.ImageOrientationPatient = plane if np.size(plane) == 6 else _FACING_THE_VIEWER
    shared.PixelMeasuresSequence, shared.PlaneOrientationSequence = [measures], [orientation]


def _transfer_syntax(encoding: SegEncoding, source: Dataset) -> UID:
    if encoding == "auto":
        encoding = "jpeg2000" if source.Rows * source.Columns % 8 else "uncompressed"
    return _SYNTAXES[encoding]


def _set_pixels(seg: Dataset, patches: list[Patch], syntax: UID) -> None:
    size = seg.Columns, seg.Rows
    pixels = encapsulate(list(jpeg2000_frames(patches, size))) if syntax.is_compressed else pack_frames(patches, size)
    seg["PixelData"] = DataElement("PixelData", "OB", pixels, is_undefined_length=syntax.is_compressed)
    seg.file_meta.TransferSyntaxUID = syntax
