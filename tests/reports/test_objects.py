from copy import deepcopy
from dataclasses import replace
from io import BytesIO

import highdicom as hd
import numpy as np
import pydicom
import pytest
from pydicom import uid

from dicomnode.imaging import load_picture
from dicomnode.imaging.triage import skip_reason
from dicomnode.reports.objects import result_objects
from dicomnode.reports.options import ALL_KINDS, ReportOptions
from dicomnode.reports.transcode import decompress
from tests.reports import examples
from tests.support import sources

FEW_TEETH = examples.mouth([examples.tooth(11), examples.tooth(36, 22.0, 2)])


def kinds(findings, **options):
    return [made.kind for made in result_objects(findings, examples.picture_of(findings), ReportOptions(**options))]


def test_the_seg_and_sr_come_first_and_the_pdf_only_when_asked():
    assert kinds(FEW_TEETH) == ["seg", "sr", "overlay"]
    assert kinds(FEW_TEETH, objects=("pdf", "sr")) == ["sr", "pdf"]


def test_a_mouth_with_no_teeth_gets_no_seg_and_an_sr_that_says_so():
    made = examples.results(examples.toothless())
    assert list(made) == ["sr", "overlay", "pdf"]
    assert b"No teeth found" in sources.encoded(made["sr"])


def test_results_join_the_study_in_new_series_and_leave_the_source_alone():
    picture = examples.picture_of(FEW_TEETH, IssuerOfPatientID="NORTH", FrameOfReferenceUID=uid.generate_uid())
    source, pixels = deepcopy(picture.source), picture.pixels.copy()
    made = examples.results(FEW_TEETH, picture).values()
    assert picture.source == source and np.array_equal(picture.pixels, pixels)
    for keyword in ("PatientID", "IssuerOfPatientID", "PatientName", "StudyInstanceUID", "AccessionNumber"):
        assert [result.get(keyword) for result in made] == [source.get(keyword)] * 4
    for keyword in ("SeriesInstanceUID", "SOPInstanceUID", "SeriesNumber"):
        assert len({dataset.get(keyword) for dataset in (source, *made)}) == 5
    assert all("own results" in skip_reason(result) for result in made)


@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        ("ISO_IR 100", "Müller^Jörg"),
        ("ISO_IR 144", "Иванов^Пётр"),
        (["", "ISO 2022 IR 149"], "Hong^Gildong=洪^吉洞=홍^길동"),
    ],
)
@pytest.mark.parametrize("model_name", ["example", "Zähne\\клиника " * 9])
def test_names_survive_any_character_set_and_an_implicit_peer(character_set, name, model_name, tmp_path):
    findings = replace(FEW_TEETH, model=replace(examples.MODEL, name=model_name))
    pixels = examples.picture_of(findings).pixels
    source = sources.radiograph(pixels, SpecificCharacterSet=character_set, PatientName=name)
    picture = load_picture(sources.saved(source, tmp_path / "source.dcm"))
    for made in result_objects(findings, picture, ReportOptions(objects=ALL_KINDS)):
        explicit = examples.reread(made.dataset)
        made.dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
        implicit = pydicom.dcmread(BytesIO(sources.encoded(made.dataset)))
        assert explicit.PatientName == implicit.PatientName == name
        assert explicit.get("ContentSequence") == implicit.get("ContentSequence")
        assert explicit.ContributingEquipmentSequence[-1].ManufacturerModelName[:5] == model_name[:5]
        if made.kind == "seg":
            assert explicit.SegmentSequence[0].SegmentAlgorithmName[:5] == model_name[:5]


@pytest.mark.parametrize(
    "attributes",
    [
        {"SOPClassUID": uid.ComputedRadiographyImageStorage, "PixelSpacing": 0, "ImageOrientationPatient": [1, 0]},
        {"SOPClassUID": uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage, "NumberOfFrames": 1},
        {"SOPClassUID": uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage},
        {
            "SOPClassUID": uid.SecondaryCaptureImageStorage,
            "FrameOfReferenceUID": "2.25.7",
            "ImagePositionPatient": [0, 0, 0],
            "ImageOrientationPatient": [1, 0, 0, 0, 0, -1],
        },
        dict.fromkeys(["PatientName", "PatientID", "StudyDate", "Manufacturer", "SpecificCharacterSet"]),
    ],
)
def test_any_source_that_is_analysed_gets_every_result(attributes, tmp_path):
    source = sources.radiograph(examples.picture_of(FEW_TEETH).pixels, **attributes)
    made = examples.results(FEW_TEETH, load_picture(sources.saved(source, tmp_path / "source.dcm")))
    assert tuple(made) == ALL_KINDS
    masks = hd.seg.Segmentation.from_dataset(made["seg"])
    assert masks.get_source_image_uids()[0][2] == source.SOPInstanceUID
    assert masks.SourceImageSequence[0].ReferencedSOPClassUID == source.SOPClassUID
    assert masks.pixel_array.shape == (4, source.Rows, source.Columns)


@pytest.mark.parametrize("research", [True, False])
def test_all_are_unverified_and_research_use_follows_the_weights(research):
    findings = replace(FEW_TEETH, model=replace(examples.MODEL, research_use_only=research))
    for result in examples.results(findings).values():
        assert result.SeriesDescription.startswith("Unverified AI")
        assert ("research use only" in result.SeriesDescription) == research
        assert (b"research use" in sources.encoded(result)) == research


def test_the_device_uid_changes_with_the_weights():
    def device_uids(digest):
        made = examples.results(replace(FEW_TEETH, model=replace(examples.MODEL, digest=digest)))
        algorithms = [result.ContributingEquipmentSequence[-1] for result in made.values()]
        assert {algorithm.PurposeOfReferenceCodeSequence[0].CodeValue for algorithm in algorithms} == {"109102"}
        return {algorithm.DeviceUID for algorithm in algorithms}

    assert len(device_uids("01" * 32) | device_uids("01" * 32)) == 1
    assert device_uids("01" * 32) != device_uids("02" * 32)


@pytest.mark.parametrize("assumed", [True, False])
def test_an_assumed_side_is_said(assumed):
    made = examples.results(examples.palate(side_assumed=assumed))
    assert {"side assumed" in result.SeriesDescription for result in made.values()} == {assumed}
    assert {"side assumed" in segment.SegmentLabel for segment in made["seg"].SegmentSequence[:-1]} == {assumed}


def test_results_for_a_corrected_image_name_their_predecessors():
    old = examples.results(FEW_TEETH)
    new = examples.results(FEW_TEETH, predecessors=list(old.values()))
    for kind in ("sr", "pdf"):
        (study,) = new[kind].PredecessorDocumentsSequence
        assert study.StudyInstanceUID == old[kind].StudyInstanceUID
        (instance,) = study.ReferencedSeriesSequence[0].ReferencedSOPSequence
        assert instance.ReferencedSOPInstanceUID == old[kind].SOPInstanceUID != new[kind].SOPInstanceUID
    for kind in ("seg", "overlay"):
        assert [series.SeriesInstanceUID for series in new[kind].RelatedSeriesSequence] == [old[kind].SeriesInstanceUID]
        assert old[kind].SOPInstanceUID in new[kind].ImageComments


def test_a_jpeg_overlay_is_small_and_can_be_decompressed():
    plain, jpeg = (
        examples.results(FEW_TEETH, objects=("overlay",), overlay_encoding=encoding)["overlay"]
        for encoding in ("uncompressed", "jpeg")
    )
    assert len(jpeg.PixelData) < len(plain.PixelData) / 8
    name = jpeg.SOPInstanceUID
    decompress(jpeg)
    jpeg = examples.reread(jpeg)
    assert (jpeg.SOPInstanceUID, jpeg.PhotometricInterpretation, jpeg.LossyImageCompression) == (name, "RGB", "01")
    assert np.abs(jpeg.pixel_array.astype(int) - plain.pixel_array).mean() < 2
