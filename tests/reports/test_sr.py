from dataclasses import replace

import highdicom as hd
import numpy as np
import pytest
from pydicom import Dataset
from pydicom.sr.codedict import codes

from dicomnode.geometry import translation
from dicomnode.reports.codes import PRIVATE, QUALITATIVE_EVALUATIONS, STAGE, tooth_code
from tests.reports import examples


def sr_of(findings, picture=None, **options):
    return examples.results(findings, picture, objects=("sr",), **options)["sr"]


def named(parent, name):
    """The children of a content item that have this concept name."""
    return [
        item
        for item in parent.ContentSequence
        if "ConceptNameCodeSequence" in item and item.ConceptNameCodeSequence[0].CodeValue == name.value
    ]


def value(parent, *path):
    for name in path:
        (parent,) = named(parent, PRIVATE[name] if isinstance(name, str) else name)
    if parent.ValueType == "NUM":
        return parent.MeasuredValueSequence[0].NumericValue
    if parent.ValueType == "CODE":
        return parent.ConceptCodeSequence[0].CodeMeaning
    return parent.get("TextValue") or parent.get("GraphicData") or parent.get("UID")


def groups(sr):
    (measurements,) = named(sr, codes.DCM.ImagingMeasurements)
    return {
        value(group, codes.DCM.TrackingIdentifier): group for group in named(measurements, codes.DCM.MeasurementGroup)
    }


def patient(sr):
    return named(sr, QUALITATIVE_EVALUATIONS)[0]


def test_a_group_is_what_highdicom_builds_the_plain_way():
    tooth = examples.tooth(14, 20.0, 2, distal=None)
    findings = examples.mouth([tooth], stage=None)
    picture = examples.picture_of(findings)
    ours = groups(sr_of(findings, picture))["Tooth 14"]

    def scoord(name, points, relationship="INFERRED FROM"):
        shape = "POINT" if points.ndim == 1 else "POLYLINE"
        item = hd.sr.ScoordContentItem(name, shape, points.reshape(-1, 2), relationship_type=relationship)
        item.ContentSequence = [hd.sr.SourceImageForRegion(picture.source.SOPClassUID, picture.source.SOPInstanceUID)]
        return item

    def num(name, number, relationship, *children):
        item = hd.sr.NumContentItem(name, number, codes.UCUM.Percent, relationship_type=relationship)
        if children:
            item.ContentSequence = children
        return item

    (plain,) = hd.sr.MeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(value(ours, codes.DCM.TrackingUniqueIdentifier), "Tooth 14"),
        finding_type=codes.SCT.Tooth,
        finding_sites=[hd.sr.FindingSite(tooth_code(14))],
    )
    plain.ContinuityOfContent = "SEPARATE"
    site = [
        num(PRIVATE["ERROR"], 2.1, "HAS PROPERTIES"),
        scoord(PRIVATE["CEJ"], tooth.mesial.cej),
        scoord(PRIVATE["BONE"], tooth.mesial.bone),
        scoord(PRIVATE["APEX"], tooth.apex),
    ]
    plain.ContentSequence.extend(
        [
            scoord(codes.DCM.Outline, np.vstack([tooth.outline, tooth.outline[:1]]), "CONTAINS"),
            num(PRIVATE["LOSS"], 20.0, "CONTAINS", num(PRIVATE["LOSS-MESIAL"], 20.0, "INFERRED FROM")),
            num(PRIVATE["CREST"], 32.0, "CONTAINS", num(PRIVATE["CREST-MESIAL"], 32.0, "INFERRED FROM", *site)),
            num(PRIVATE["CREST-AXIS"], 20.0, "CONTAINS", scoord(codes.SCT.LongAxis, tooth.axis)),
            *hd.sr.Measurement(codes.DCM.CertaintyOfFinding, 97.0, codes.UCUM.Percent),
            hd.sr.TextContentItem(codes.DCM.Summary, "14, stage II, 20%, mesial only", "CONTAINS"),
            *hd.sr.QualitativeEvaluation(STAGE, codes.SCT.Stage2),
            *hd.sr.QualitativeEvaluation(PRIVATE["KIND"], PRIVATE["NATURAL"]),
            *hd.sr.QualitativeEvaluation(PRIVATE["ANGULAR-MESIAL"], codes.SCT.No),
        ]
    )
    carrier = examples.sources.radiograph(ContentSequence=[plain])
    assert Dataset(ours).to_json_dict() == examples.reread(carrier).ContentSequence[0].to_json_dict()


def test_highdicom_parses_a_group_for_every_tooth_with_stage_0_too():
    sr = sr_of(examples.mouth(map(examples.tooth, (11, 36, 47))))
    assert (sr.PreliminaryFlag, sr.VerificationFlag) == ("PRELIMINARY", "UNVERIFIED")
    report = hd.sr.ComprehensiveSR.from_dataset(sr).content
    assert len(report.get_image_measurement_groups()) == 3
    (group,) = report.get_image_measurement_groups(finding_site=tooth_code(36))
    assert [m.value for m in group.get_measurements(PRIVATE["CREST"])] == [15.0]
    assert [e.value for e in group.get_qualitative_evaluations(codes.SCT.Stage)] == [codes.SCT.Stage0]


def test_sites_reasons_and_landmarks_in_stored_pixels():
    findings = examples.diseased()
    found = groups(sr_of(findings, replace(examples.picture_of(findings), to_stored=translation(7, 3))))
    molar = found["Tooth 46"]
    assert (value(molar, "LOSS"), value(molar, "LOSS", "LOSS-DISTAL")) == (51, 25.5)
    assert (value(molar, "ANGULAR-MESIAL"), value(molar, "ANGULAR-DISTAL")) == ("Yes", "No")
    bone = next(tooth for tooth in findings.teeth if tooth.fdi == 46).distal.bone
    assert value(molar, "CREST", "CREST-DISTAL", "BONE") == pytest.approx(np.add(bone, (7, 3)))
    assert value(found["Tooth 11"], "NOT-MEASURABLE") == "the apex cannot be seen"
    assert not named(found["Tooth 11"], PRIVATE["LOSS"])
    implant = found["Tooth 25"]
    assert value(implant, codes.SCT.MeasurementMethod) == "Peri-implant bone level"
    assert value(implant, "LOSS") == 12 and not named(implant, codes.SCT.Stage)


def test_the_summary_is_in_codes_and_in_words():
    summary = patient(sr_of(examples.diseased()))
    answers = [value(summary, name) for name in ("PATIENT-STAGE", "EXTENT", "GRADE", "RULE")]
    assert answers == ["Stage III/IV", "Localised", "Grade C", "Bone loss beyond the healthy 2 mm"]
    missing = [item.ConceptCodeSequence[0].CodeValue for item in named(summary, PRIVATE["MISSING"])]
    assert missing == [tooth_code(number).value for number in (18, 25, 28, 35)]
    assert "Stage III/IV bone loss, localised, grade C. Worst teeth: 46 (51%)." in value(summary, codes.DCM.Summary)


@pytest.mark.parametrize("findings", [examples.diseased(), examples.palate()], ids=["panoramic", "photograph"])
def test_groups_share_their_tracking_uids_with_the_seg_and_each_has_coordinates(findings):
    made = examples.results(findings, objects=("seg", "sr"))
    in_seg = {segment.TrackingID: segment.TrackingUID for segment in made["seg"].SegmentSequence}
    assert len(set(in_seg.values())) == len(in_seg)
    assert len(groups(made["sr"])) >= len(findings.teeth)
    for name, group in groups(made["sr"]).items():
        assert value(group, codes.DCM.TrackingUniqueIdentifier) == in_seg[name]
        assert named(group, codes.DCM.Outline)


def test_progression_gives_each_change_and_names_both_images():
    made, before, after = examples.compared(examples.progression(), objects=("sr",))
    sr, found = made["sr"], groups(made["sr"])
    answers = [value(found["Tooth 36"], name) for name in ("CHANGE", "CHANGE-PER-YEAR", "SITE", "CHANGED")]
    assert answers == [18.7, 4.7, "Mesial", "Yes"]
    assert value(found["Tooth 32"], "CHANGED") == "No"
    assert len(named(patient(sr), PRIVATE["LOST"])) == 2
    assert sr.CurrentRequestedProcedureEvidenceSequence[0].StudyInstanceUID == after.source.StudyInstanceUID
    assert sr.PertinentOtherEvidenceSequence[0].StudyInstanceUID == before.source.StudyInstanceUID


def test_a_shift_ends_on_the_tooth_in_the_later_photograph():
    comparison = examples.movement()
    found = groups(examples.compared(comparison, objects=("sr",))[0]["sr"])
    answers = [value(found["Tooth 12"], name) for name in ("SHIFT", "SHIFT-MM", "ROTATION", "MOVED")]
    assert answers == [6.8, 3.1, 7, "Yes"]
    later = next(tooth for tooth in comparison.after.teeth if tooth.fdi == 12)
    assert value(found["Tooth 12"], "SHIFT", "SHIFT-PATH")[2:] == pytest.approx(later.outline.mean(0))
