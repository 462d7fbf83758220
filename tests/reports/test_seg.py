from dataclasses import replace

import highdicom as hd
import numpy as np
import openjpeg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.sr.codedict import codes

from dicomnode.findings import mapped
from dicomnode.geometry import rasterise, scaling, translation
from dicomnode.reports import palette
from dicomnode.reports.codes import tooth_code
from dicomnode.reports.seg_frames import any_overlap, jpeg2000_frames, pack_frames, trimmed
from dicomnode.reports.segments import segment_numbers
from dicomnode.reports.transcode import decompress
from tests.reports import examples

ODD_SIZE = (481, 243)


def seg_of(findings, picture=None, **options):
    return examples.results(findings, picture, objects=("seg",), **options)["seg"]


def masks_of(findings, size):
    return np.stack([rasterise(tooth.outline, size) for tooth in findings.teeth])


@pytest.mark.parametrize(("size", "count"), [(examples.SIZE, 30), (ODD_SIZE, 30), (ODD_SIZE, 2), (ODD_SIZE, 1)])
def test_it_is_the_object_that_highdicom_builds_the_plain_way(size, count):
    findings = examples.resized(examples.diseased(), size)
    findings = replace(examples.mouth(findings.teeth[:count]), lines=())
    picture = examples.picture_of(findings, size)
    ours = seg_of(findings, picture, seg_encoding="uncompressed", seg_geometry=False)

    algorithm = hd.AlgorithmIdentificationSequence("example", codes.DCM.ArtificialIntelligence, "1.0+abababababab")
    descriptions = [
        hd.seg.SegmentDescription(
            number,
            described.SegmentLabel,
            codes.SCT.PhysicalObject if tooth.kind == "implant" else codes.SCT.AnatomicalStructure,
            codes.SCT.Implant if tooth.kind == "implant" else tooth_code(tooth.fdi),
            "AUTOMATIC",
            algorithm,
            tracking_uid=described.TrackingUID,
            tracking_id=f"Tooth {tooth.fdi}",
            anatomic_regions=[tooth_code(tooth.fdi)] if tooth.kind == "implant" else None,
            display_color=hd.color.CIELabColor.from_rgb(*palette.tooth_colour(tooth, "bone-loss")),
        )
        for number, (tooth, described) in enumerate(zip(findings.teeth, ours.SegmentSequence, strict=True), 1)
    ]
    plain = hd.seg.Segmentation(
        [picture.source],
        np.moveaxis(masks_of(findings, size), 0, -1)[None],
        "BINARY",
        descriptions,
        ours.SeriesInstanceUID,
        ours.SeriesNumber,
        ours.SOPInstanceUID,
        1,
        "dicomnode",
        "dicomnode",
        ours.SoftwareVersions,
        "abababababab",
        content_label="TEETH",
    )
    for item in (*plain.DimensionOrganizationSequence, *plain.DimensionIndexSequence):
        item.DimensionOrganizationUID = ours.DimensionOrganizationSequence[0].DimensionOrganizationUID
    plain = examples.reread(plain)
    plain.PixelData = plain.PixelData.removesuffix(b"0").ljust(len(plain.PixelData), b"\0")  # It pads with a digit.

    added = {"CodingSchemeIdentificationSequence", "ContentDescription", "ContributingEquipmentSequence"}
    added |= {"PatientOrientation", "SeriesDate", "SeriesDescription"}
    clock = {"ContentTime", "InstanceCreationTime", "SeriesTime"}
    assert {key for key in {*ours.dir(), *plain.dir()} if ours.get(key) != plain.get(key)} - clock == added


def test_labels_and_colours_carry_the_result():
    findings = examples.diseased()
    seg, numbers = seg_of(findings), segment_numbers(findings)
    described = {key: seg.SegmentSequence[number - 1] for key, number in numbers.items()}
    assert {key: described[key].SegmentLabel for key in (36, 31, 46, 25, 14, 11, 48, 75, "bone", "cej")} == {
        36: "36, stage II, 22%",
        31: "31, stage I, 14.7%",
        46: "46, stage III, 51%, angular defect",
        25: "25, implant, 12%",
        14: "14, stage II, 20%, mesial only",
        11: "11, not measurable",
        48: "48, unerupted",
        75: "75, primary",
        "bone": "Alveolar bone level",
        "cej": "Cementoenamel junction",
    }
    colours = [tuple(described[number].RecommendedDisplayCIELabValue) for number in (12, 31, 36, 46, 25, 11, 14)]
    assert len(set(colours)) == 6 and colours[-1] == colours[2]


def test_level_lines_follow_the_teeth_as_segments():
    findings = examples.diseased()
    frames, numbers = seg_of(findings).pixel_array, segment_numbers(findings)
    assert (numbers["bone"], numbers["cej"]) == (len(findings.teeth) + 1, len(findings.teeth) + 2)
    for line in findings.lines:
        columns, rows = line.points.astype(int).T
        assert frames[numbers[line.level] - 1, rows, columns].all()
    assert frames[-2:].mean() < 0.03


def test_frames_are_in_the_stored_pixels_of_a_mirrored_source():
    findings = examples.diseased()
    mirror = translation(examples.SIZE[0], 0) @ scaling(-1, 1)
    frames = seg_of(findings, replace(examples.picture_of(findings), to_stored=mirror)).pixel_array
    assert np.array_equal(frames[:-2], masks_of(mapped(findings, mirror), examples.SIZE))
    assert np.nonzero(frames[segment_numbers(findings)[16] - 1])[1].min() > examples.SIZE[0] / 2


@pytest.mark.parametrize(
    ("size", "encoding", "syntax"),
    [
        (examples.SIZE, "auto", uid.ExplicitVRLittleEndian),
        (ODD_SIZE, "auto", uid.JPEG2000Lossless),
        (examples.SIZE, "jpeg2000", uid.JPEG2000Lossless),
        (ODD_SIZE, "deflate", uid.DeflatedExplicitVRLittleEndian),
    ],
)
def test_every_encoding_holds_the_same_masks_and_can_be_undone(size, encoding, syntax):
    findings = examples.resized(examples.diseased(), size)
    picture = examples.picture_of(findings, size)
    seg = seg_of(findings, picture, seg_encoding=encoding)
    assert seg.file_meta.TransferSyntaxUID == syntax
    read = hd.seg.Segmentation.from_dataset(seg).get_pixels_by_source_instance([picture.source.SOPInstanceUID])
    assert np.array_equal(np.moveaxis(read[0], -1, 0)[:-2], masks_of(findings, size))

    name = seg.SOPInstanceUID
    decompress(seg)
    seg = examples.reread(seg)
    assert (seg.file_meta.TransferSyntaxUID, seg.SOPInstanceUID) == (uid.ExplicitVRLittleEndian, name)
    assert seg.PixelData == seg_of(findings, picture, seg_encoding="uncompressed").PixelData


def test_jpeg2000_frames_say_that_they_have_one_bit():
    seg = seg_of(examples.diseased(), seg_encoding="jpeg2000")
    for frame in generate_frames(seg.PixelData, number_of_frames=seg.NumberOfFrames):
        parameters = openjpeg.get_parameters(frame)
        assert (parameters["precision"], parameters["columns"], parameters["rows"]) == (1, *examples.SIZE)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(1, 300), st.integers(1, 300), st.integers(1, 4), st.integers(0, 1000))
def test_frames_of_any_size_match_full_masks(width, height, count, seed):
    random, masks = np.random.default_rng(seed), np.zeros((count, height, width), np.uint8)
    for mask in masks:
        part = mask[slice(*sorted(random.integers(0, height + 1, 2))), slice(*sorted(random.integers(0, width + 1, 2)))]
        part[:] = random.integers(0, 2, part.shape)
    patches, size = [trimmed(mask) for mask in masks], (width, height)
    bits = np.unpackbits(np.frombuffer(pack_frames(patches, size), np.uint8), bitorder="little")
    assert np.array_equal(bits[: masks.size], masks.ravel()) and len(bits) % 16 == 0 and len(bits) - masks.size < 16
    assert np.array_equal(
        [openjpeg.decode(frame).reshape(height, width) for frame in jpeg2000_frames(patches, size)], masks
    )
    assert any_overlap(patches) == (masks.sum(0) > 1).any()


def test_the_geometry_that_ohif_needs_can_be_turned_off():
    (shared,) = seg_of(examples.sound()).SharedFunctionalGroupsSequence
    assert shared.PixelMeasuresSequence[0].SliceThickness == 1
    assert shared.PixelMeasuresSequence[0].PixelSpacing == [0.5833, 0.5833]
    assert shared.PlaneOrientationSequence[0].ImageOrientationPatient == [1, 0, 0, 0, 1, 0]
    (shared,) = seg_of(examples.sound(), seg_geometry=False).SharedFunctionalGroupsSequence
    assert "PixelMeasuresSequence" not in shared and "PlaneOrientationSequence" not in shared


def test_a_photograph_has_its_rugae_last():
    findings = examples.palate()
    seg = seg_of(findings)
    assert segment_numbers(findings)["rugae"] == seg.NumberOfFrames
    assert np.array_equal(seg.pixel_array[-1], rasterise(findings.rugae, examples.SIZE))
