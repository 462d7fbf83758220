"""Findings made by hand, so that the reports are tested apart from the networks."""

from dataclasses import replace
from datetime import date
from io import BytesIO

import numpy as np
import pydicom

from dicomnode import fdi
from dicomnode.findings import (
    BoneChange,
    LevelLine,
    ModelIdentity,
    OcclusalComparison,
    OcclusalFindings,
    PanoramicComparison,
    PanoramicFindings,
    Site,
    Summary,
    Tooth,
    ToothMovement,
    mapped,
)
from dicomnode.geometry import rasterise, scaling, translation
from dicomnode.picture import Picture
from dicomnode.reports.objects import comparison_objects, result_objects
from dicomnode.reports.options import ALL_KINDS, ReportOptions
from tests.support import sources

MODEL = ModelIdentity("example", "1.0", "ab" * 32, research_use_only=True)
SIZE = (480, 240)


def ellipse(centre, radii):
    angles = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)]) * radii + centre


def tooth(number, loss=0.0, stage=0, kind="tooth", **changes):
    """In a picture of SIZE. Its mesial site has `loss`, and its distal site half of that."""
    apical, mesial = -1 if fdi.is_upper(number) else 1, 1 if fdi.is_right(number) else -1
    x = 90.3 + 20 * (fdi.slot(number) % 16)

    def at(across, along):
        return np.array([x + mesial * across, 130 + apical * along])

    def site(across, lost):
        crest = round(15 + 0.85 * lost, 1)
        return Site(at(across, 18), at(across, 18 + 0.4 * crest), crest, lost, uncertainty=2.1)

    found = Tooth(number, kind, ellipse(at(0, 30), (9, 28)), 0.97, np.array([at(0, 2), at(0, 58)]))
    if loss is not None:
        sites = {"mesial": site(8, loss), "distal": site(-8, loss / 2)}
        found = replace(found, apex=at(0, 58), axis_percent=20.0, stage=stage, **sites)
    return replace(found, **changes)


def mouth(teeth, stage=0, extent=None, grade=None, worst=(), rule="bone-loss", notes=()):
    teeth = tuple(sorted(teeth, key=lambda tooth: tooth.fdi))
    natural = {tooth.fdi for tooth in teeth if tooth.kind != "implant"}
    missing, mixed = tuple(sorted(set(fdi.PERMANENT) - natural)), any(map(fdi.is_primary, natural))
    lines = []
    for jaw in ("upper", "lower"):
        sites = [s for tooth in teeth if fdi.is_upper(tooth.fdi) == (jaw == "upper") for s in tooth.sites.values()]
        for level in ("bone", "cej") if sites else ():
            lines.append(LevelLine(level, jaw, np.array(sorted(getattr(site, level).tolist() for site in sites))))
    summary = Summary(stage, extent, grade, worst, missing, mixed, rule)
    return PanoramicFindings(MODEL, teeth, tuple(lines), summary, 0.9 if teeth else None, notes)


def sound():
    return mouth(map(tooth, fdi.PERMANENT))


def diseased():
    """One of everything that a panoramic's findings can hold."""
    angular = tooth(46, 51.0, 3)
    special = [
        tooth(36, 22.0, 2),
        tooth(31, 14.7, 1, kind="crowned"),
        replace(angular, mesial=replace(angular.mesial, angular_defect=True)),
        tooth(25, 12.0, None, kind="implant"),
        tooth(14, 20.0, 2, distal=None, not_measurable="distal: overlapped by 15"),
        tooth(11, None, not_measurable="the apex cannot be seen"),
        tooth(48, None, kind="unerupted", not_measurable="the tooth has not erupted"),
        tooth(27, None, kind="root", not_measurable="a root remnant has no CEJ"),
        tooth(75, None, not_measurable="a primary tooth is not staged"),
    ]
    others = set(fdi.PERMANENT) - {tooth.fdi for tooth in special} - {18, 28, 35}
    notes = ("Left out, with no sure number: what may be a tooth near 28.",)
    return mouth([*special, *map(tooth, others)], 3, "localised", "C", (46,), notes=notes)


def toothless():
    return mouth([], stage=None)


def palate(side_assumed=True):
    """In a picture of SIZE, with the incisors up."""
    numbers = [16, 55, 14, 13, 12, 11, 21, 22, 23, 25, 26]
    angles = [(fdi.slot(number) - 7.5) / 4 for number in numbers]
    teeth = [
        Tooth(number, "tooth", ellipse((240 + 110 * np.sin(a), 190 - 150 * np.cos(a)), (13, 13)), 0.9)
        for number, a in sorted(zip(numbers, angles, strict=True))
    ]
    return OcclusalFindings(MODEL, tuple(teeth), ellipse((240, 105), (45, 25)), side_assumed)


def picture_of(findings, size=SIZE, **attributes):
    """Bright teeth on a ramp, with the header of a real device."""
    pixels = np.tile(np.linspace(400, 1400, size[0]), (size[1], 1))
    for found in findings.teeth:
        pixels[rasterise(found.outline, size) > 0] = 3000
    if isinstance(findings, PanoramicFindings):
        pixels = pixels.astype(np.uint16)
        source = sources.radiograph(pixels, **attributes)
    else:
        pixels = (pixels[..., None] / 3000 * (240, 200, 190)).astype(np.uint8)
        source = sources.photograph(pixels, **attributes)
    del source.PixelData
    return Picture(pixels, np.eye(3), source, taken=date(2024, 6, 10))


def resized(findings, size):
    return mapped(findings, scaling(*np.divide(size, SIZE)))


def progression():
    before, after = sound(), diseased()
    changes = (
        BoneChange(31, "distal", 30.0, 21.2, -2.2, True),
        BoneChange(32, "mesial", 14.0, 15.0, 0.25, False),
        BoneChange(36, "mesial", 15.0, 33.7, 4.7, True),
    )
    return PanoramicComparison(before, after, changes, (18, 35), 4.0, 5.5)


def movement():
    """The later photograph is shifted by (20, 10), and tooth 12 has moved besides."""
    before, to_after = palate(), translation(20, 10)
    steps = {found.fdi: np.array([-9.0, -12.0]) * (found.fdi == 12) for found in before.teeth}
    moved = tuple(replace(found, outline=found.outline + steps[found.fdi]) for found in before.teeth)
    teeth = tuple(
        ToothMovement(
            old.fdi, old.outline.mean(0), new.outline.mean(0), new.outline, 7.0 * far, 6.8 * far, 3.1 * far, far
        )
        for old, new, far in zip(before.teeth, moved, [found.fdi == 12 for found in moved], strict=True)
    )
    after = mapped(replace(before, teeth=moved), to_after)
    back = tuple(map(tuple, np.linalg.inv(to_after).tolist()))
    return OcclusalComparison(
        before, after, back, teeth, "the width between the first molars", 1.5, 5.0, ("Left out: 24.",)
    )


def reread(dataset):
    return pydicom.dcmread(BytesIO(sources.encoded(dataset)))


def results(findings, picture=None, objects=ALL_KINDS, predecessors=(), **options):
    """By kind, as a PACS reads them."""
    options = ReportOptions(objects=objects, **options)
    made = result_objects(findings, picture or picture_of(findings), options, predecessors)
    return {result.kind: reread(result.dataset) for result in made}


def compared(comparison, objects=ALL_KINDS, **options):
    """The results by kind, and the two pictures."""
    before = replace(picture_of(comparison.before, StudyDate="20200610"), taken=date(2020, 6, 10))
    after = picture_of(comparison.after)
    made = comparison_objects(comparison, before, after, ReportOptions(objects=objects, **options))
    return {result.kind: reread(result.dataset) for result in made}, before, after
