"""The overlay as a Secondary Capture and the report as an Encapsulated PDF."""

from io import BytesIO

import highdicom as hd
from PIL import Image
from pydicom import Dataset
from pydicom.encaps import encapsulate
from pydicom.uid import EncapsulatedPDFStorage, ExplicitVRLittleEndian, JPEGBaseline8Bit

from dicomnode.geometry import Array
from dicomnode.reports import codes
from dicomnode.reports.header import Header, instance_reference
from dicomnode.reports.options import OverlayEncoding

_JPEG_QUALITY = 92


def as_jpeg(rgb: Array) -> bytes:
    stream = BytesIO()
    Image.fromarray(rgb).save(stream, "JPEG", quality=_JPEG_QUALITY, subsampling="4:2:2")
    return stream.getvalue()


def build_capture(rgb: Array, header: Header, encoding: OverlayEncoding, prior: Dataset | None = None) -> Dataset:
    arguments = header.arguments("overlay", "overlay" if prior is None else "comparison")
    built = hd.sc.SCImage(
        rgb, "RGB", 8, "PATIENT", header.source.StudyInstanceUID, patient_orientation=("L", "F"), **arguments
    )
    built.copy_patient_and_study_information(header.source)
    capture = header.finish(built)
    # The page has its own R and L. A viewer's letters would claim more than is known.
    capture.PatientOrientation = None
    capture.BodyPartExamined = "JAW"
    capture.ConversionType = "WSD"
    capture.BurnedInAnnotation = "NO" if prior is None else "YES"  # A comparison shows its dates.
    capture.DerivationDescription = f"{header.digest.warning}. {header.digest.title}: {header.digest.headline}."
    capture.SourceImageSequence = _sources(header, prior)
    if header.source.get("LossyImageCompression") == "01":
        capture.LossyImageCompression = "01"
    if encoding == "jpeg":
        _compress(capture, as_jpeg(rgb))
    return capture


def _compress(capture: Dataset, jpeg: bytes) -> None:
    capture.LossyImageCompression, capture.LossyImageCompressionMethod = "01", "ISO_10918_1"
    capture.LossyImageCompressionRatio = f"{len(capture.PixelData) / len(jpeg):.1f}"
    capture.PhotometricInterpretation = "YBR_FULL_422"
    capture.add_new("PixelData", "OB", encapsulate([jpeg]))
    capture["PixelData"].is_undefined_length = True
    capture.file_meta.TransferSyntaxUID = JPEGBaseline8Bit


def build_document(pdf: bytes, header: Header, prior: Dataset | None = None) -> Dataset:
    """PS3.3 A.45.1. highdicom has no class for it."""
    built = hd.SOPClass(
        header.source.StudyInstanceUID,
        sop_class_uid=EncapsulatedPDFStorage,
        modality="DOC",
        transfer_syntax_uid=ExplicitVRLittleEndian,
        **header.arguments("pdf", "PDF"),
    )
    built.copy_patient_and_study_information(header.source)
    document = header.finish(built)
    document.ConversionType = "WSD"
    document.AcquisitionDateTime = None
    document.BurnedInAnnotation = "YES"
    document.DocumentTitle = f"{header.digest.title}. {header.digest.warning}"
    document.ConceptNameCodeSequence = [hd.sr.CodedConcept.from_code(codes.DCM.ImagingMeasurementReport)]
    document.VerificationFlag = "UNVERIFIED"
    document.SourceInstanceSequence = _sources(header, prior)
    document.MIMETypeOfEncapsulatedDocument = "application/pdf"
    document.EncapsulatedDocumentLength = len(pdf)
    document.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    return document


def _sources(header: Header, prior: Dataset | None) -> list[Dataset]:
    return [instance_reference(image) for image in (header.source, prior) if image is not None]
