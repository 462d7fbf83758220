"""The SR document around its content: a Comprehensive SR that follows TID 1500."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import highdicom as hd
from pydicom import Dataset

from dicomnode.findings import ModelIdentity
from dicomnode.reports import codes
from dicomnode.reports import sr_items as items
from dicomnode.reports.codes import DCM
from dicomnode.reports.header import MANUFACTURER, Header, algorithm_version, device_uid, private_scheme
from dicomnode.reports.moulds import Item, Mould, set_items


@dataclass(frozen=True)
class Content:
    evaluations: Sequence[Item]
    """Of the patient, in codes."""
    groups: Sequence[Item]
    """One for each tooth. Each needs coordinates, or OHIF shows a blank viewport."""


def build_sr(content: Content, header: Header, prior: Dataset | None = None) -> Dataset:
    digest = header.digest
    evidence = [header.source] if prior is None else [header.source, prior]
    root = hd.sr.ContainerContentItem(DCM.ImagingMeasurementReport, is_content_continuous=False, template_id="1500")
    root.ContentSequence = hd.sr.ContentSequence()
    arguments = header.arguments("sr", "report" if prior is None else "comparison")
    sr = header.finish(
        hd.sr.ComprehensiveSR(evidence, root, is_complete=True, coding_schemes=[private_scheme()], **arguments)
    )
    library = [items.SourceImage(image).library_entry() for image in evidence]
    evaluations = [
        items.text(DCM.Summary, " ".join([f"{digest.warning}.", f"{digest.headline}.", *digest.details])),
        *content.evaluations,
        items.text(DCM.Comment, " ".join([digest.method, digest.limits, digest.provenance])),
    ]
    tree = [
        *_context(digest.model),
        items.container(DCM.ImageLibrary, [items.container(DCM.ImageLibraryGroup, library)]),
        items.container(codes.QUALITATIVE_EVALUATIONS, evaluations),  # The summary reads best ahead of 32 teeth.
    ]
    if content.groups:
        tree.append(items.container(DCM.ImagingMeasurements, [*_algorithm(digest.model), *content.groups]))
    set_items(sr, "ContentSequence", tree)
    return sr


def _cast_all(template: Iterable[Dataset]) -> list[Item]:
    return [Mould(item).cast() for item in template]


@lru_cache(8)
def _context(model: ModelIdentity) -> list[Item]:
    device = hd.sr.DeviceObserverIdentifyingAttributes(
        device_uid(model), name=MANUFACTURER, manufacturer_name=MANUFACTURER, model_name=model.name
    )
    return [
        *_cast_all(hd.sr.LanguageOfContentItemAndDescendants(hd.sr.templates.DEFAULT_LANGUAGE)),
        *_cast_all(hd.sr.ObserverContext(DCM.Device, device)),
        items.code(DCM.ProcedureReported, codes.PROCEDURE, items.MODIFIER),
    ]


@lru_cache(8)
def _algorithm(model: ModelIdentity) -> list[Item]:
    """TID 4019."""
    return _cast_all(hd.sr.AlgorithmIdentification(model.name, algorithm_version(model)))
