from dataclasses import replace
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
import pytest

from dicomnode import fdi
from dicomnode.reports import palette
from dicomnode.reports.codes import PRIVATE, tooth_code
from dicomnode.reports.digest import digest_findings
from dicomnode.reports.wording import Wording
from tests.reports import examples

# Machado, Oliveira and Fernandes 2009, at full severity, on linear RGB.
_VISIONS = {
    "normal": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def test_every_tooth_has_its_own_standard_code():
    assert len({tooth_code(number).value for number in fdi.PERMANENT + fdi.PRIMARY}) == 52
    assert [tooth_code(number).meaning for number in (11, 28, 32, 44, 64, 85)] == [
        "Permanent maxillary right central incisor tooth",
        "Permanent maxillary left third molar tooth",
        "Mandibular left lateral tooth",
        "Mandibular right first premolar tooth",
        "Deciduous maxillary left first molar tooth",
        "Deciduous mandibular right second molar tooth",
    ]


def test_every_private_code_is_in_the_conformance_statement():
    statement = (Path(__file__).parents[2] / "docs" / "conformance.md").read_text()
    assert [code for code in PRIVATE.values() if f"| `{code.value}` | {code.meaning} |" not in statement] == []


def test_universal_numbers_run_round_the_mouth():
    wording = Wording("universal", "bone-loss", side_assumed=False)
    assert wording.names([18, 11, 28, 38, 36, 41, 48]) == "#1, #8, #16, #17, #19, #25, #32"
    assert wording.names([55, 65, 75, 85]) == "#A, #J, #K, #T"


def test_no_fdi_number_is_left_in_universal_reasons_and_notes():
    digest = digest_findings(examples.diseased(), "universal")
    assert "#5 (distal: overlapped by #4)" in digest.unmeasured
    assert digest.details[-1].endswith("near #16.")
    assert digest.wording.renumbered("12 teeth, 15% or 13.5 mm") == "12 teeth, 15% or 13.5 mm"


@pytest.mark.parametrize(
    ("loss", "stage", "label"),
    [(7.6, 0, "0, 8%"), (8.3, 1, "I, 8.3%"), (14.6, 1, "I, 14.6%"), (15.2, 2, "II, 15%"), (33.3, 3, "III, 33.3%")],
)
def test_a_rounded_figure_never_contradicts_its_stage(loss, stage, label):
    assert Wording("fdi", "bone-loss", False).label(examples.tooth(36, loss, stage)) == f"36, stage {label}"


def test_the_paper_rule_shows_the_figure_that_it_stages_and_is_named():
    tooth = examples.tooth(36, 10.0, 2)
    digest = digest_findings(examples.mouth([tooth], rule="paper"), "fdi")
    assert digest.wording.label(tooth) == "36, stage II, 24%"
    assert digest.method.startswith("Rule paper")


def test_one_bad_tooth_is_not_hidden_behind_stage_0():
    assert digest_findings(examples.sound(), "fdi").headline == "Stage 0: no definite bone loss"
    digest = digest_findings(examples.mouth([examples.tooth(11), examples.tooth(36, 60.0, 3)]), "fdi")
    assert digest.headline == "Stage 0: isolated bone loss only"
    assert "36 (60%)" in digest.details[0]


def test_a_mouth_with_no_stage_says_why():
    implant, hidden = examples.tooth(36, 5.0, None, kind="implant"), examples.tooth(11, None)
    headlines = [digest_findings(examples.mouth(teeth, None), "fdi").headline for teeth in ([], [implant], [hidden])]
    assert headlines == ["No teeth found", "No natural teeth found", "No stage: too few teeth could be measured"]


def test_a_few_teeth_are_named_in_place_of_many_missing_ones():
    digest = digest_findings(examples.mouth([examples.tooth(33), examples.tooth(43)]), "fdi")
    assert digest.details[0] == "Missing teeth: all but 33, 43."


def test_a_missing_grade_is_explained():
    findings = examples.diseased()
    digest = digest_findings(replace(findings, summary=replace(findings.summary, grade=None)), "fdi")
    assert "No grade: the patient's age is unknown." in digest.details


@pytest.mark.parametrize("vision", _VISIONS)
def test_colours_stay_apart_for_colour_blind_readers(vision):
    colours = np.array([*palette.STAGE_COLOURS, palette.IMPLANT, palette.UNSTAGED]) / 255
    seen = (colours**2.2 @ np.transpose(_VISIONS[vision])).clip(0, 1)
    lab = cv2.cvtColor(seen[None].astype(np.float32), cv2.COLOR_LRGB2Lab)[0]
    assert min(np.linalg.norm(one - other) for one, other in combinations(lab, 2)) > 20
