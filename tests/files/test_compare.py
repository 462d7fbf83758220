import json

import numpy as np
import pytest

from dicomnode.errors import DicomnodeError
from dicomnode.files.documents import comparison_document
from dicomnode.findings import ModelIdentity, OcclusalComparison, OcclusalFindings, ToothMovement
from dicomnode.geometry import transform, translation
from dicomnode.imaging import load_picture
from dicomnode.phantom import draw_phantom
from tests.support.sources import photograph, radiograph, saved

RED = np.full((60, 100, 3), (200, 90, 90), np.uint8)


@pytest.fixture
def compare(run, tmp_path):
    def compare(before, after, *options):
        paths = saved(before, tmp_path / "before.dcm"), saved(after, tmp_path / "after.dcm")
        result = run("compare", *paths, "--out", tmp_path / "out", *options)
        document = json.loads((tmp_path / "out" / "comparison.json").read_text())
        assert result.exit_code == {"compared": 0, "refused": 1}[document["status"]]
        return document

    return compare


def test_bone_lost_between_two_dates(compare, tmp_path):
    before = radiograph(draw_phantom(size=(1400, 700)).pixels, StudyDate="20220610", PatientID="OLD")
    after = radiograph(draw_phantom(size=(1400, 700), crest_percent={35: 36, 36: 36}, missing=(48,)).pixels)
    document = compare(before, after, "--same-patient")
    teeth = {tooth["fdi"]: tooth for tooth in document["teeth"]}
    assert {35, 36} <= {number for number, tooth in teeth.items() if tooth["changed"]} <= {34, 35, 36, 37}
    assert teeth[36]["change_per_year"] == pytest.approx(teeth[36]["change"] / 2, abs=0.1)
    assert document["lost_teeth"] == [48]
    assert {"sr.dcm", "overlay.png", "report.pdf"} <= {file.name for file in (tmp_path / "out").iterdir()}


@pytest.mark.parametrize(
    ("after", "options", "words"),
    [
        (radiograph(PatientID="OTHER"), [], "different patients"),
        (radiograph(StudyDate="20200101"), [], "Swap them"),
        (radiograph(StudyDate="20200101"), ["--years", 2], "panoramic"),
        (radiograph(Modality="IO"), [], "AFTER: This is an intraoral"),
        (photograph(RED), [], "two of one kind"),
    ],
)
def test_refusals(after, options, words, compare):
    assert words in compare(radiograph(), after, *options)["reason"]


def test_earlier_results_are_replaced_only_when_asked(compare):
    compare(radiograph(), photograph(RED))
    with pytest.raises(DicomnodeError, match="--overwrite"):
        compare(radiograph(), radiograph(PatientID="OTHER"))
    assert "different patients" in compare(radiograph(), radiograph(PatientID="OTHER"), "--overwrite")["reason"]


def test_movement_of_mirrored_photographs_is_given_in_stored_pixels(tmp_path):
    picture = load_picture(saved(photograph(RED), tmp_path / "a"), mirrored=True)
    findings = OcclusalFindings(ModelIdentity("test", "1", "0", True), (), None, side_assumed=True)
    movement = ToothMovement(11, np.array([10.0, 20]), np.array([13.0, 24]), np.zeros((3, 2)), 7.0, 5.0, None, True)
    comparison = OcclusalComparison(findings, findings, translation(5, 2).tolist(), (movement,), "width", 1.0)
    document = comparison_document(comparison, picture, picture)
    assert transform(np.array(document["transform"]), [50, 30]).tolist() == [45, 32]
    assert (document["teeth"][0]["shift"], document["teeth"][0]["rotation_degrees"]) == ([-3, 4], -7)
