"""Every kind of object, before the validators that hospitals use."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from pydicom import dcmread
from pydicom.uid import generate_uid

from tests.reports import examples
from tests.support import sources
from tests.support.needs import needs_tool

_JAVA_OPTIONS = [f"-Djdk.xml.xpath{limit}Limit=0" for limit in ("TotalOp", "ExprOp", "ExprGrp")]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """From each case's name to its files by kind."""
    folder = tmp_path_factory.mktemp("objects")
    # PixelMed's time grows with the teeth, and these hold every kind of item.
    diseased = examples.diseased()
    diseased = replace(diseased, teeth=tuple(tooth for tooth in diseased.teeth if tooth.fdi in (11, 14, 25, 46, 75)))
    odd = examples.resized(diseased, (481, 241))
    made = {}
    for name, findings, size, options in [
        ("panoramic", diseased, examples.SIZE, {}),
        ("toothless", examples.toothless(), examples.SIZE, {}),
        ("photograph", examples.palate(), examples.SIZE, {"numbering": "universal"}),
        ("compressed", odd, (481, 241), {"overlay_encoding": "jpeg", "seg_geometry": False}),
        ("one-tooth", examples.mouth([examples.tooth(11, None)], stage=None), examples.SIZE, {}),
        ("corrected", diseased, examples.SIZE, {"predecessors": list(examples.results(diseased).values())}),
    ]:
        picture = examples.picture_of(findings, size)
        made[name] = examples.results(findings, picture, **options) | {"source": picture.source}
    for name, comparison in [("progression", examples.progression()), ("movement", examples.movement())]:
        results, before, after = examples.compared(comparison)
        made[name] = results | {"source": after.source, "prior": before.source}
    return {
        name: {kind: sources.saved(dataset, folder / f"{name}-{kind}.dcm") for kind, dataset in datasets.items()}
        for name, datasets in made.items()
    }


def run(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace").stdout


def errors(report):
    return [line for line in report.splitlines() if re.search("Error|Abort|Exception", line)]


def test_dciodvfy_finds_no_error(cases):
    classes = {"seg": "Segmentation", "sr": "ComprehensiveSR", "overlay": "SCImage", "pdf": "EncapsulatedPDF"}
    for files in cases.values():
        for kind in classes.keys() & files.keys():
            report = run(needs_tool("dciodvfy"), files[kind])
            assert classes[kind] in report.splitlines(), report
            assert errors(report) == [], files[kind].name


def test_dcentvfy_finds_results_consistent_with_their_source(cases, tmp_path):
    for files in cases.values():
        assert errors(run(needs_tool("dcentvfy"), *files.values())) == []
    stranger = dcmread(cases["panoramic"]["source"])
    sources.with_attributes(stranger, PatientBirthDate="19990101", SOPInstanceUID=generate_uid())
    assert errors(
        run(needs_tool("dcentvfy"), cases["panoramic"]["sr"], sources.saved(stranger, tmp_path / "other.dcm"))
    )


def test_dcmtk_reads_each_sr_as_text(cases):
    for files in cases.values():
        text = run(needs_tool("dsrdump"), "+Pl", files["sr"])
        assert "Unverified AI output, research use only" in text
        assert not re.search("^[EFW]: ", text, re.MULTILINE), text


def test_pixelmed_finds_no_error_in_any_kind_of_sr(cases, tmp_path):
    needs_tool("DicomSRValidator")
    broken = dcmread(cases["toothless"]["sr"])
    (procedure,) = (item for item in broken.ContentSequence if item.ConceptNameCodeSequence[0].CodeValue == "121058")
    procedure.ConceptCodeSequence[0].CodeValue = "0"
    kinds = ["panoramic", "toothless", "photograph", "progression", "movement"]
    paths = [*(cases[name]["sr"] for name in kinds), sources.saved(broken, tmp_path / "broken.dcm")]
    program = Path(__file__).with_name("ValidateReports.java")
    output = run(needs_tool("java"), *_JAVA_OPTIONS, "-cp", "/usr/share/java/pixelmed.jar", program, *paths)
    *reports, control = output.split("FILE ")[1:] or [output]
    assert len(reports) == len(kinds), output
    for report in reports:
        assert "Found Root Template TID_1500" in report, report
        assert errors(report) == []
    assert errors(control), control
