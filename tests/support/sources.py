"""Source objects as devices write them. Keywords override attributes, and None removes one."""

import warnings
from io import BytesIO

import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate


def code(value, scheme, meaning):
    item = Dataset()
    item.CodeValue, item.CodingSchemeDesignator, item.CodeMeaning = value, scheme, meaning
    return item


def with_attributes(dataset, **attributes):
    with warnings.catch_warnings(action="ignore"):  # Invalid values are what many tests are about.
        for keyword, value in attributes.items():
            if value is None:
                dataset.pop(keyword, None)
            else:
                setattr(dataset, keyword, value)
    if "SOPClassUID" in dataset and "SOPInstanceUID" in dataset:
        dataset.file_meta.MediaStorageSOPClassUID = dataset.SOPClassUID
        dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    return dataset


def header(sop_class, modality, **attributes):
    """A new instance in a new study of one patient, with no pixels."""
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    defaults = {
        "SpecificCharacterSet": "ISO_IR 100",
        "SOPClassUID": sop_class,
        "SOPInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": uid.generate_uid(),
        "Modality": modality,
        "PatientName": "Test^Patient",
        "PatientID": "TEST-1",
        "PatientBirthDate": "19740315",
        "PatientSex": "F",
        "StudyDate": "20240610",
        "StudyTime": "101500",
        "ContentDate": "20240610",
        "ContentTime": "101700",
        "StudyID": "1",
        "AccessionNumber": "A0001",
        "ReferringPhysicianName": "",
        "Manufacturer": "Test",
        "SeriesNumber": 1,
        "InstanceNumber": 1,
        "ImageType": ["ORIGINAL", "PRIMARY"],
    }
    return with_attributes(dataset, **defaults | attributes)


def small_radiograph(rows=150, columns=300):
    """12-bit pixels with no teeth and no symmetry, dark at the bottom corners as a panoramic is."""
    y, x = np.mgrid[:rows, :columns] / np.array([rows, columns])[:, None, None]
    greys = 400 + 2400 * np.exp(-6 * (x - 0.45) ** 2 - 3 * (y - 0.4) ** 2) + 300 * np.sin(17 * x + 9 * y**2)
    return (greys + np.random.default_rng(0).normal(0, 15, greys.shape)).astype(np.uint16)


def radiograph(pixels=None, bits=None, **attributes):
    """A panoramic in a DX object. Its default pixels hold no teeth."""
    if pixels is None:
        pixels = small_radiograph()
    bits = bits or (12 if pixels.itemsize == 2 and pixels.max() < 4096 else 8 * pixels.itemsize)
    dataset = header(uid.DigitalXRayImageStorageForPresentation, "PX")
    dataset.set_pixel_data(np.ascontiguousarray(pixels), "MONOCHROME2", bits, generate_instance_uid=False)
    defaults = {
        "PresentationIntentType": "FOR PRESENTATION",
        "PresentationLUTShape": "INVERSE"
        if attributes.get("PhotometricInterpretation") == "MONOCHROME1"
        else "IDENTITY",
        "PatientOrientation": ["L", "F"],
        "ImageLaterality": "B",
        "AnatomicRegionSequence": [code("661005", "SCT", "Jaw region")],
        "PixelIntensityRelationship": "LOG",
        "PixelIntensityRelationshipSign": -1,
        "RescaleIntercept": 0,
        "RescaleSlope": 1,
        "RescaleType": "US",
        "WindowCenter": 2 ** (bits - 1),
        "WindowWidth": 2**bits,
        "LossyImageCompression": "00",
        "BurnedInAnnotation": "NO",
        "DetectorType": "SCINTILLATOR",
        "ImagerPixelSpacing": [round(280 / max(pixels.shape), 4)] * 2,
        "AcquisitionContextSequence": [],
    }
    return with_attributes(dataset, **defaults | attributes)


def photograph(pixels, jpeg=False, **attributes):
    """RGB bytes in a VL Photographic object, as they are or as YBR JPEG."""
    dataset = header(uid.VLPhotographicImageStorage, "XC")
    dataset.set_pixel_data(np.ascontiguousarray(pixels), "RGB", 8, generate_instance_uid=False)
    if jpeg:
        stream = BytesIO()
        Image.fromarray(pixels).save(stream, "JPEG", quality=95, subsampling="4:2:2")
        dataset.PixelData = encapsulate([stream.getvalue()])
        dataset["PixelData"].is_undefined_length = True
        dataset.PhotometricInterpretation = "YBR_FULL_422"
        dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    defaults = {
        "PatientOrientation": "",
        "ImageLaterality": "U",
        "LossyImageCompression": "01" if jpeg else "00",
        "AcquisitionContextSequence": [],
    }
    return with_attributes(dataset, **defaults | attributes)


def encoded(dataset):
    """The bytes of a DICOM file."""
    stream = BytesIO()
    with warnings.catch_warnings(action="ignore"):
        dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def saved(dataset, path):
    path.write_bytes(encoded(dataset))
    return path
