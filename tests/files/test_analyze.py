import json
from pathlib import Path

import cv2
import numpy as np
import pydicom
import pytest

from dicomnode.errors import DicomnodeError
from dicomnode.files.folders import FINDINGS, ImageFolders, input_files
from dicomnode.phantom import draw_phantom
from tests.support.sources import radiograph, saved

PHANTOM = draw_phantom(crest_percent=dict.fromkeys([16, 15, 35, 36, 37], 32), missing=(18, 46), size=(1401, 701))


def findings_in(folder):
    return json.loads((folder / FINDINGS).read_text())


def test_a_mixed_folder(run, tmp_path):
    (images := tmp_path / "[red]in").mkdir()
    mirrored = radiograph(PHANTOM.pixels[:, ::-1], PatientOrientation="R\\F", PatientID="../../escape")
    saved(mirrored, images / "scan.dcm")
    saved(periapical := radiograph(Modality="IO"), images / "periapical.dcm")
    saved(radiograph(), images / "blur.dcm")
    (images / "letter.txt").write_text("Dear colleague")

    result = run("analyze", images, tmp_path / "absent.dcm", "--out", out := tmp_path / "out")

    assert result.exit_code == 1
    assert "1 analysed, 4 refused" in result.output
    assert str(images / "scan.dcm") in result.output
    for name, words in {"periapical": "intraoral", "blur": "panoramic", "letter": "DICOM", "absent": "No such"}.items():
        assert [file.name for file in (out / name).iterdir()] == [FINDINGS]
        assert findings_in(out / name)["status"] == "refused"
        assert words in findings_in(out / name)["reason"]
    assert findings_in(out / "periapical")["sop_instance_uid"] == periapical.SOPInstanceUID

    names = {file.name for file in (out / "scan").iterdir()}
    assert names == {FINDINGS, "seg.dcm", "sr.dcm", "overlay.dcm", "pdf.dcm", "overlay.png", "report.pdf"}
    found, seg = findings_in(out / "scan"), pydicom.dcmread(out / "scan" / "seg.dcm")
    assert (found["format"], found["status"], found["kind"]) == (1, "analysed", "panoramic")
    assert found["sop_instance_uid"] == mirrored.SOPInstanceUID
    assert (found["summary"]["stage"], found["summary"]["grade"]) == (2, "B")
    assert seg.file_meta.TransferSyntaxUID == pydicom.uid.ExplicitVRLittleEndian
    assert [tooth["fdi"] for tooth in found["teeth"]] == sorted(PHANTOM.teeth)
    for tooth in found["teeth"]:
        true_apex = PHANTOM.teeth[tooth["fdi"]].apex * (-1, 1) + (1401, 0)
        assert np.linalg.norm(tooth["apex"] - true_apex) < 15
        assert seg.SegmentSequence[tooth["segment_number"] - 1].SegmentLabel.startswith(str(tooth["fdi"]))


def test_a_plain_picture_with_options(run, tmp_path):
    cv2.imwrite(str(picture := tmp_path / "scan.png"), PHANTOM.pixels)
    options = "--age", 25, "--numbering", "universal", "--rule", "paper"
    result = run("analyze", picture, "--out", tmp_path, *options)
    assert result.exit_code == 0
    assert "#19" in result.output
    summary = findings_in(tmp_path / "scan")["summary"]
    assert summary["rule"] == "paper"
    assert summary["grade"]


def test_a_fault_in_one_file_does_not_stop_the_next(run, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("dicomnode.pipeline.Pipeline.analyse", lambda _, picture: {}[picture.source.PatientID])
    result = run("analyze", *(saved(radiograph(), tmp_path / name) for name in "ab"), "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert "KeyError" in findings_in(tmp_path / "out" / "b")["reason"]
    assert "test_analyze.py" in caplog.text
    assert radiograph().PatientID not in caplog.text + result.output


@pytest.mark.parametrize("age", ["0", "nan", "1974"])
def test_an_impossible_age_is_a_usage_error(age, run, tmp_path):
    assert run("analyze", tmp_path, "--out", tmp_path, "--age", age).exit_code == 2


def test_an_empty_folder_and_an_unwritable_one_are_errors(run, tmp_path):
    with pytest.raises(DicomnodeError, match="no files"):
        run("analyze", tmp_path, "--out", tmp_path)
    with pytest.raises(DicomnodeError, match="Cannot write"):
        run("analyze", image := saved(radiograph(), tmp_path / "a"), "--out", image)


def test_folders_never_collide(tmp_path):
    sources = ["a/scan.dcm", "b/scan.png", "SCAN.jpg", "scan-2.dcm", "1.2.3", "..png", "\udcff\n.dcm", "é" * 120]
    folders = ImageFolders(tmp_path, overwrite=False)
    names = [folders.new(Path(source)).name for source in sources]
    assert names == ["scan", "scan-2", "SCAN-3", "scan-2-2", "1.2.3", "image", "_", "é" * 100]
    assert ImageFolders(tmp_path, overwrite=False).new(Path("1.2.3")).name == "1.2.3-2"


def test_overwrite_replaces_results_and_nothing_else(tmp_path):
    for name in (f"scan/{FINDINGS}", "scan/seg.dcm", "scan/notes.txt", "mine/seg.dcm"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    folders = ImageFolders(tmp_path, overwrite=True)
    assert [folders.new(Path(name)).name for name in ("scan", "mine")] == ["scan", "mine-2"]
    assert {str(path.relative_to(tmp_path)) for path in tmp_path.glob("*/*")} == {"scan/notes.txt", "mine/seg.dcm"}


def test_inputs_leave_out_clutter_results_and_repeats(tmp_path):
    for name in ("a", "DICOMDIR", ".DS_Store", "deep/b", f"out/{FINDINGS}", "out/overlay.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    assert input_files([tmp_path, tmp_path / "a"]) == [tmp_path / "a", tmp_path / "deep" / "b"]
