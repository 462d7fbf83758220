"""What the tags alone rule out. Whether the rest shows a dentition is for the analysis to say."""

from pydicom import Dataset, uid

_ANALYSED_CLASSES = {
    uid.DigitalXRayImageStorageForPresentation,
    uid.DigitalXRayImageStorageForProcessing,
    uid.ComputedRadiographyImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
    uid.VLPhotographicImageStorage,
    uid.VLEndoscopicImageStorage,
}
_INTRAORAL_CLASSES = {
    uid.DigitalIntraOralXRayImageStorageForPresentation,
    uid.DigitalIntraOralXRayImageStorageForProcessing,
}
# Devices invent modalities, so one that is not listed here is let through.
_OTHER_MODALITIES = {"CT", "MR", "US", "MG", "NM", "PT", "XA", "RF", "OP", "SM", "ECG", "DOC", "SR", "SEG", "PR", "KO"}
_ONLY = "Only panoramic radiographs and upper occlusal photographs are analysed."


def skip_reason(header: Dataset) -> str | None:
    """Why this object is not analysed. No text from the header gets into the answer."""
    sop_class = uid.UID(str(header.get("SOPClassUID") or uid.SecondaryCaptureImageStorage))
    modality = str(header.get("Modality", "")).strip().upper()
    if header.get("Manufacturer") == "dicomnode":
        return "This is one of dicomnode's own results."
    if modality == "IO" or (sop_class in _INTRAORAL_CLASSES and modality != "PX"):
        return f"This is an intraoral radiograph, such as a periapical or a bitewing. {_ONLY}"
    if sop_class not in _ANALYSED_CLASSES | _INTRAORAL_CLASSES:
        return f"This object's class is {sop_class.name if sop_class.keyword else 'unknown'}. {_ONLY}"
    if modality in _OTHER_MODALITIES:
        return f"This object's modality is {modality}. {_ONLY}"
    frames = header.get("NumberOfFrames")
    if isinstance(frames, int) and frames > 1:
        return f"This object has {int(frames)} frames, and the limit is one. {_ONLY}"
    return None
