"""What the SR of each kind of result holds. All points are in stored pixels."""

from collections.abc import Iterable, Iterator

import numpy as np
from pydicom.sr.coding import Code

from dicomnode.findings import (
    BoneChange,
    Comparison,
    Findings,
    OcclusalComparison,
    PanoramicComparison,
    PanoramicFindings,
    Summary,
    Tooth,
    ToothMovement,
)
from dicomnode.reports import codes
from dicomnode.reports import sr_items as items
from dicomnode.reports.codes import DCM, PRIVATE, SCT, UCUM
from dicomnode.reports.header import Header
from dicomnode.reports.moulds import Item
from dicomnode.reports.sr import Content
from dicomnode.reports.sr_items import INFERRED_FROM, MODIFIER, PROPERTY, SourceImage

_KINDS = {
    "tooth": PRIVATE["NATURAL"],
    "crowned": PRIVATE["CROWNED"],
    "implant": SCT.Implant,
    "root": PRIVATE["ROOT"],
    "unerupted": PRIVATE["UNERUPTED"],
}
_PATIENT_STAGES = {None: SCT.Undetermined, 0: SCT.Stage0, 1: SCT.Stage1, 2: SCT.Stage2, 3: PRIVATE["STAGE-3-4"]}
_EXTENTS = {
    "localised": PRIVATE["LOCALISED"],
    "generalised": SCT.Generalized,
    "molar-incisor": PRIVATE["MOLAR-INCISOR"],
}
_SITES = {"mesial": PRIVATE["MESIAL"], "distal": SCT.Distal}


def findings_content(findings: Findings, header: Header) -> Content:
    image, wording = SourceImage(header.source), header.digest.wording
    groups = []
    for tooth in findings.teeth:
        results = [
            *_bone_levels(tooth, image),
            items.number(DCM.CertaintyOfFinding, round(100 * tooth.confidence)),
            items.text(DCM.Summary, wording.label(tooth)),
        ]
        if wording.rule:
            results += _evaluations(tooth)
        if tooth.not_measurable:
            results.append(items.text(PRIVATE["NOT-MEASURABLE"], wording.renumbered(tooth.not_measurable)))
        groups.append(_tooth_group(tooth, header, image, results))
    if isinstance(findings, PanoramicFindings):
        return Content(list(_patient(findings.summary)), groups)
    if findings.rugae is not None:
        rugae = [items.code(DCM.Finding, PRIVATE["RUGAE"]), image.outline(findings.rugae)]
        groups.append(items.group(header.tracking("rugae"), rugae))
    return Content([_side(header)], groups)


def comparison_content(comparison: Comparison, header: Header) -> Content:
    """The later findings and the movements must be in the later image's stored pixels."""
    image, later = SourceImage(header.source), {tooth.fdi: tooth for tooth in comparison.after.teeth}
    if isinstance(comparison, PanoramicComparison):
        results = {change.fdi: _change(change) for change in comparison.teeth}
        evaluations = [
            items.yes_or_no(PRIVATE["CHANGED"], any(change.changed for change in comparison.teeth)),
            *_tooth_list(PRIVATE["LOST"], comparison.lost_teeth),
        ]
    else:
        results = {movement.fdi: _movement(movement, image) for movement in comparison.teeth}
        evaluations = [_any_moved(comparison), _side(header)]
    return Content(evaluations, [_tooth_group(later[fdi], header, image, found) for fdi, found in results.items()])


def _tooth_group(tooth: Tooth, header: Header, image: SourceImage, results: Iterable[Item]) -> Item:
    implant = tooth.kind == "implant"
    method = [items.code(SCT.MeasurementMethod, PRIVATE["PERI-IMPLANT"], MODIFIER)] if implant else []
    place = items.code(SCT.FindingSite, codes.tooth_code(tooth.fdi), MODIFIER)
    finding = items.code(DCM.Finding, SCT.Implant if implant else SCT.Tooth)
    return items.group(header.tracking(tooth.fdi), [finding, *method, place, image.outline(tooth.outline), *results])


def _bone_levels(tooth: Tooth, image: SourceImage) -> Iterator[Item]:
    """A tooth's figures are inferred from its sites'. Viewers then label a tooth with four numbers and not ten."""
    if tooth.crest_percent is None or tooth.bone_loss_percent is None:
        return
    apex = [] if tooth.apex is None else [image.coordinates(PRIVATE["APEX"], tooth.apex)]
    crests, losses = [], []
    for side, site in tooth.sites.items():
        evidence = [
            items.number(PRIVATE["ERROR"], site.uncertainty, relationship=PROPERTY),
            image.coordinates(PRIVATE["CEJ"], site.cej),
            image.coordinates(PRIVATE["BONE"], site.bone),
            *apex,
        ]
        crest, loss = PRIVATE[f"CREST-{side.upper()}"], PRIVATE[f"LOSS-{side.upper()}"]
        crests.append(items.number(crest, site.crest_percent, relationship=INFERRED_FROM, children=evidence))
        losses.append(items.number(loss, site.bone_loss_percent, relationship=INFERRED_FROM))
    yield items.number(PRIVATE["LOSS"], tooth.bone_loss_percent, children=losses)
    yield items.number(PRIVATE["CREST"], tooth.crest_percent, children=crests)
    if tooth.axis is not None and tooth.axis_percent is not None:
        axis = image.coordinates(SCT.LongAxis, tooth.axis)
        yield items.number(PRIVATE["CREST-AXIS"], tooth.axis_percent, children=[axis])


def _evaluations(tooth: Tooth) -> Iterator[Item]:
    if tooth.stage is not None:
        yield items.code(codes.STAGE, codes.TOOTH_STAGES[tooth.stage])
    yield items.code(PRIVATE["KIND"], _KINDS[tooth.kind])
    for side, site in tooth.sites.items():
        yield items.yes_or_no(PRIVATE[f"ANGULAR-{side.upper()}"], site.angular_defect)


def _tooth_list(name: Code, numbers: Iterable[int]) -> list[Item]:
    return [items.code(name, codes.tooth_code(number)) for number in numbers]


def _patient(summary: Summary) -> Iterator[Item]:
    yield items.code(PRIVATE["PATIENT-STAGE"], _PATIENT_STAGES[summary.stage])
    if summary.extent:
        yield items.code(PRIVATE["EXTENT"], _EXTENTS[summary.extent])
    if summary.grade:
        yield items.code(PRIVATE["GRADE"], PRIVATE[f"GRADE-{summary.grade}"])
    yield items.code(PRIVATE["RULE"], PRIVATE[f"RULE-{summary.rule.upper()}"])
    yield items.yes_or_no(PRIVATE["MIXED"], summary.mixed_dentition)
    yield from _tooth_list(PRIVATE["WORST"], summary.worst_teeth)
    yield from _tooth_list(PRIVATE["MISSING"], summary.missing_teeth)


def _side(header: Header) -> Item:
    return items.yes_or_no(PRIVATE["SIDE-ASSUMED"], header.digest.wording.side_assumed)


def _any_moved(comparison: OcclusalComparison) -> Item:
    return items.yes_or_no(PRIVATE["MOVED"], any(movement.moved for movement in comparison.teeth))


def _change(change: BoneChange) -> Iterator[Item]:
    readings = [
        items.number(PRIVATE["CREST-BEFORE"], change.before_percent, relationship=INFERRED_FROM),
        items.number(PRIVATE["CREST-AFTER"], change.after_percent, relationship=INFERRED_FROM),
    ]
    yield items.number(PRIVATE["CHANGE"], change.after_percent - change.before_percent, children=readings)
    if change.change_per_year is not None:
        yield items.number(PRIVATE["CHANGE-PER-YEAR"], change.change_per_year, codes.PERCENT_PER_YEAR)
    yield items.code(PRIVATE["SITE"], _SITES[change.site])
    yield items.yes_or_no(PRIVATE["CHANGED"], change.changed)


def _movement(movement: ToothMovement, image: SourceImage) -> Iterator[Item]:
    path = image.coordinates(PRIVATE["SHIFT-PATH"], np.array([movement.start, movement.end]))
    yield items.number(PRIVATE["SHIFT"], movement.shift_percent, children=[path])
    if movement.shift_mm is not None:
        yield items.number(PRIVATE["SHIFT-MM"], movement.shift_mm, UCUM.Millimeter)
    yield items.number(PRIVATE["ROTATION"], movement.rotation_degrees, UCUM.Degree)
    yield items.yes_or_no(PRIVATE["MOVED"], movement.moved)
