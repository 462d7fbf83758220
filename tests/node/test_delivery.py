"""From a push to results in the PACS, once and in the right chart."""

import json
import pickle
from copy import deepcopy

import numpy as np
import pytest
from pydicom import uid
from pynetdicom import AE

from tests.node.harness import Node, image, modalities, peer, results_for
from tests.support import sources
from tests.support.network import free_port
from tests.support.pacs import Pacs


def test_results_return_to_the_senders_study_with_the_seg_first(site):
    node, pacs = site
    source = image(PatientID="4711")
    job = node.finish(pacs, source)
    assert [(r.Modality, r.PatientID) for r in results_for(source, pacs.received)] == [("SEG", "4711"), ("SR", "4711")]
    timings = node.wait_for("received", job=job.id) | node.wait_for("analysed", job=job.id)
    assert {f"{stage}_ms" for stage in ("receive", "record", "wait", "decode", "analyse", "seg", "sr")} <= set(timings)


def test_the_image_is_stored_as_it_was_sent(site):
    node, pacs = site
    source = image()
    stored = (node.data / "spool" / node.finish(pacs, source).file).read_bytes()
    sent = sources.encoded(source)
    assert stored.endswith(sent[sent.index(b"\x08\x00\x05\x00CS") :])


def test_a_resend_in_another_transfer_syntax_makes_no_more_results(site):
    node, pacs = site
    source = image()
    job, files = node.finish(pacs, source), node.spooled()
    source.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    assert node.finish(pacs, source, "duplicate") == job
    assert node.spooled() == files


def test_a_corrected_image_gets_new_results_and_staff_see_the_old_ones(site):
    node, pacs = site
    source = image(PatientID="WRONG", AccessionNumber="MIXUP")
    first = node.finish(pacs, source)
    node.finish(pacs, sources.with_attributes(deepcopy(source), PatientID="RIGHT"))
    old_seg, old_sr, seg, sr = results_for(source, pacs.received)
    assert [result.PatientID for result in (old_seg, old_sr, seg, sr)] == ["WRONG", "WRONG", "RIGHT", "RIGHT"]
    assert len({result.SOPInstanceUID for result in (old_seg, old_sr, seg, sr)}) == 4
    predecessor = sr.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert predecessor.ReferencedSOPInstanceUID == old_sr.SOPInstanceUID
    assert seg.RelatedSeriesSequence[0].SeriesInstanceUID == old_seg.SeriesInstanceUID
    for shown in (node.run("jobs", "--state", "misfiled").output, node.get("/")[1]):
        assert old_seg.SOPInstanceUID in shown
        assert old_sr.SOPInstanceUID in shown
        assert sr.SOPInstanceUID not in shown

    assert node.run("dismiss", first.id).exit_code == 0
    assert old_sr.SOPInstanceUID not in node.get("/")[1]


def test_own_results_start_no_loop_even_with_their_tags_rewritten(site):
    node, pacs = site
    source = image()
    node.finish(pacs, source)
    seg, sr = results_for(source, pacs.received)
    for result in (seg, image(SOPInstanceUID=sr.SOPInstanceUID)):
        assert "own results" in node.finish(pacs, result, "skipped").reason


def test_a_busy_pacs_gets_the_same_uid_again_and_the_sr_meanwhile(site):
    node, pacs = site
    source, offered = image(), []

    def busy_once(dataset):
        offered.append(dataset.SOPInstanceUID)
        return 0xA700 if len(offered) == 1 else 0

    pacs.status = busy_once
    node.finish(pacs, source)
    assert sorted(modalities(source, pacs.received)) == ["SEG", "SR"]
    assert (len(offered), offered.count(offered[0])) == (3, 2)


def test_a_bug_is_a_visible_failure_that_retry_mends_and_the_log_names_no_patient(site):
    node, pacs = site
    source = image(StudyDescription="bug", PatientName="Secret^Name", PatientID="SECRET-ID", AccessionNumber="B-17")
    job = node.finish(pacs, source, "failed")
    (shown,) = json.loads(node.run("jobs", "--accession", "b-17", "--json").output)
    assert shown["state"] == "failed"
    assert "KeyError at stand_in.py" in shown["reason"]

    (node.folder / "mended").touch()
    assert node.run("retry", job.id).exit_code == 0
    node.wait_for("delivered", job=job.id)
    assert modalities(source, pacs.received) == ["SEG", "SR"]
    audit = "".join(path.read_text() for path in (node.data / "audit").iterdir())
    assert f'"event": "retry", "job": {job.id}' in audit
    for record in (audit, "".join(node.lines), node.get("/metrics")[1], node.get("/")[1]):
        assert "secret" not in record.lower()


def test_what_the_analysis_refuses_is_not_kept(site):
    node, pacs = site
    files = node.spooled()
    job = node.finish(pacs, image(StudyDescription="refuse"), "refused")
    assert "not an upright panoramic" in job.reason
    assert node.spooled() == files


def test_a_photograph_is_turned_around_for_a_peer_that_is_set_to_mirrored(site):
    node, _ = site
    pixels, seen = np.zeros((64, 96, 3), np.uint8), []
    pixels[:, :48] = (220, 90, 80)
    for title in ("PACS", "MIRRORS"):
        (node.folder / "spy").touch()
        node.finish(Pacs(title), sources.photograph(pixels, StudyDescription="refuse"), "refused")
        seen.append(pickle.loads((node.folder / "spy").read_bytes()).pixels)
        (node.folder / "spy").unlink()
    assert np.array_equal(seen, [pixels, pixels[:, ::-1]])


@pytest.fixture
def narrow_pacs():
    """An old PACS: implicit VR alone, and no SEG until `ae` is told otherwise."""
    pacs = Pacs("NARROW", free_port())
    pacs.ae = AE("NARROW")
    for sop_class in (uid.ComprehensiveSRStorage, uid.SecondaryCaptureImageStorage):
        pacs.ae.add_supported_context(sop_class, uid.ImplicitVRLittleEndian)
    return pacs


def test_a_peer_that_declines_a_kind_or_an_encoding_still_gets_all_that_it_can(tmp_path, narrow_pacs):
    pacs, source = narrow_pacs, image()
    options = {"objects": ["seg", "sr", "overlay"], "seg_encoding": "jpeg2000", "overlay_encoding": "jpeg"}
    with Node(tmp_path, [peer(pacs, results=options)]) as node:
        with pacs:
            assert pacs.push(node.port, source) == [0]
            assert [result.Modality == "SR" for result in pacs.wait_for(2)] == [True, False]
            assert "does not accept Segmentation Storage" in node.wait_for("not-stored", kind="seg")["reason"]
        pacs.ae.add_supported_context(uid.SegmentationStorage, uid.ImplicitVRLittleEndian)
        with pacs:
            node.wait_for("delivered")
    assert pacs.received[1].pixel_array.ndim == 3
    assert pacs.received[2].pixel_array.any(axis=(1, 2)).all()


def test_purge_forgets_the_patient_only_after_delivery_and_a_resend_stays_a_duplicate(tmp_path):
    pacs = Pacs(port=free_port())
    source = image(PatientName="Traced^Person", PatientID="TRACED-ID", AccessionNumber="TRACED-ACC")

    def traces():
        return [path for path in node.data.rglob("*") if path.is_file() and b"TRACED" in path.read_bytes().upper()]

    with Node(tmp_path, [peer(pacs)], node={"keep_days": 0}) as node:
        node.finish(pacs, source, "analysed")
        node.finish(pacs, image(Modality="IO"), "purged")
        assert len(node.spooled()) == 3
        with pacs:
            node.wait_for("purged", job=node.job_of(source).id)
            assert not traces()
            assert not node.spooled()
            assert "delivered" in node.run("jobs", "--accession", "TRACED-ACC").output
            node.finish(pacs, source, "duplicate")
    assert modalities(source, pacs.received) == ["SEG", "SR"]
