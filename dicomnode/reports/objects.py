"""Findings in, the objects that a PACS gets out. Each is built only when it is asked for, the SEG and SR first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydicom import Dataset

from dicomnode.findings import Comparison, Findings, OcclusalComparison, mapped
from dicomnode.geometry import Array
from dicomnode.picture import Picture
from dicomnode.reports.digest import digest_comparison, digest_findings
from dicomnode.reports.header import Header
from dicomnode.reports.options import ObjectKind, ReportOptions
from dicomnode.reports.overlay import Canvas, draw_comparison, draw_findings, frame
from dicomnode.reports.pdf import write_pdf
from dicomnode.reports.seg import build_seg, segments_of
from dicomnode.reports.sr import build_sr
from dicomnode.reports.sr_content import comparison_content, findings_content
from dicomnode.reports.wrappers import build_capture, build_document


@dataclass(frozen=True)
class ResultObject:
    kind: ObjectKind
    dataset: Dataset
    """With its file meta information, ready to save or send."""
    preview: Array | bytes | None = None
    """The overlay's RGB pixels, or the PDF."""


def result_objects(
    findings: Findings, picture: Picture, options: ReportOptions, predecessors: Sequence[Dataset] = ()
) -> Iterator[ResultObject]:
    """`findings` are in upright pixels. There is no SEG where there is nothing to outline.

    `predecessors` are the results that these replace. Each needs its SOP Class, SOP Instance, Series Instance
    and Study Instance UIDs, and is named by the new object of its class.
    """
    header = Header(picture.source, digest_findings(findings, options.numbering), predecessors)
    stored = mapped(findings, picture.to_stored)
    if "seg" in options.objects and (segments := segments_of(stored, header)):
        yield ResultObject("seg", build_seg(segments, header, options))
    if "sr" in options.objects:
        yield ResultObject("sr", build_sr(findings_content(stored, header), header))
    yield from _pages(findings, lambda: draw_findings(findings, picture, header.digest.wording), header, options)


def comparison_objects(
    comparison: Comparison, before: Picture, after: Picture, options: ReportOptions
) -> Iterator[ResultObject]:
    """They are filed with the later image. A comparison has no SEG."""
    header = Header(after.source, digest_comparison(comparison, before, after, options.numbering))
    if "sr" in options.objects:
        content = comparison_content(_in_later_stored_pixels(comparison, after), header)
        yield ResultObject("sr", build_sr(content, header, before.source))
    wording = header.digest.wording
    yield from _pages(
        comparison, lambda: draw_comparison(comparison, before, after, wording), header, options, before.source
    )


def _in_later_stored_pixels(comparison: Comparison, after: Picture) -> Comparison:
    if isinstance(comparison, OcclusalComparison):
        from_earlier = after.to_stored @ np.linalg.inv(comparison.after_to_before)
        movements = mapped(comparison.teeth, from_earlier)
        return replace(comparison, after=mapped(comparison.after, after.to_stored), teeth=movements)
    return replace(comparison, after=mapped(comparison.after, after.to_stored))


def _pages(
    result: Findings | Comparison,
    draw: Callable[[], Canvas],
    header: Header,
    options: ReportOptions,
    prior: Dataset | None = None,
) -> Iterator[ResultObject]:
    if not {"overlay", "pdf"} & set(options.objects):
        return
    figure = draw()
    if "overlay" in options.objects:
        rgb = frame(figure, header.digest).pixels
        yield ResultObject("overlay", build_capture(rgb, header, options.overlay_encoding, prior), rgb)
    if "pdf" in options.objects:
        pdf = write_pdf(result, figure.pixels, header)
        yield ResultObject("pdf", build_document(pdf, header, prior), pdf)
