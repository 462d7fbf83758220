"""The node beside a real Orthanc: the networks' round trip, commitment, priors and DICOMweb."""

from pathlib import Path

import psutil
import pytest

from dicomnode.config import load_settings
from dicomnode.node.errors import PeerError
from dicomnode.node.sender import open_channel
from dicomnode.phantom import draw_phantom
from tests.node.harness import ROOT, TOKENS, Node, image, make_certificates, modalities, peer, results_for
from tests.node.tls_front import TlsFront
from tests.support import sources
from tests.support.network import free_port
from tests.support.orthanc import running_orthanc


def test_the_real_networks_answer_a_forwarded_panoramic_and_the_server_never_loads_torch(tmp_path):
    port, source = free_port(), sources.radiograph(draw_phantom().pixels)
    scripts = [str(ROOT / "deploy" / "forward.lua")]
    with running_orthanc(tmp_path / "orthanc", {"DENTAL_AI": port}, LuaScripts=scripts) as orthanc:
        with Node(tmp_path, [peer(orthanc, results={})], real=True, port=port, staging={"rule": "paper"}) as node:
            orthanc.upload(source)
            node.wait_for("delivered", timeout=240)
            worker = node.wait_for("worker-ready")
            maps = {pid: Path(f"/proc/{pid}/maps").read_text() for pid in (node.process.pid, worker["pid"])}
            assert ["libtorch" in libraries for libraries in maps.values()] == [False, True]
            assert psutil.Process(worker["pid"]).memory_info().rss < 900 * 2**20
        stored = {dataset.Modality: dataset for dataset in results_for(source, orthanc.wait_for(4))}
    assert len(stored["SEG"].SegmentSequence) > 20
    assert stored["SR"].PatientID == source.PatientID
    assert b"Rule paper" in sources.encoded(stored["SR"])


@pytest.mark.parametrize("retrieval", ["get", "move"])
def test_the_right_prior_is_compared_after_the_main_results_and_all_are_committed(tmp_path, retrieval):
    def visit(day, patient="P1", issuer="NORTH", **attributes):
        return image(PatientID=patient, IssuerOfPatientID=issuer, StudyDate=day, **attributes)

    port, current, prior = free_port(), visit("20240610"), visit("20200101")
    decoys = [
        visit("20250101"),
        visit("20230505", issuer="SOUTH"),
        visit("20230404", patient="p1"),
        visit("20230303", Modality="IO"),
        visit("20220202", StudyDescription="refuse"),
        visit("20100101"),
    ]
    with running_orthanc(tmp_path / "orthanc", {"DENTAL_AI": port}) as orthanc:
        for dataset in (prior, *decoys):
            orthanc.upload(dataset)
        settings = peer(orthanc, priors=retrieval, commitment=True, results={"objects": ["seg", "sr"]})
        with Node(tmp_path, [settings], port=port) as node:
            orthanc.forward(orthanc.upload(current))
            assert node.wait_for("prior", timeout=180)["outcome"] == f"Compared with {prior.SOPInstanceUID}."
            node.wait_for("committed", 3)
            assert [event["kind"] for event in node.events("sent")] == ["seg", "sr", "comparison-sr"]
            assert (len(node.events("received")), len(node.events("retrieved")), len(node.spooled())) == (1, 2, 4)

            for source, outcome in (
                (visit("20240101", "NEW"), "no earlier image"),
                (visit("20240101", "P*"), "wildcard"),
            ):
                orthanc.forward(orthanc.upload(source))
                assert outcome in node.wait_for("prior", job=node.job_of(source).id)["outcome"]
        assert node.job_of(current).state == "delivered"
        assert sorted(modalities(current, orthanc.wait_for(1))) == ["PX", "SEG", "SR", "SR"]


def test_dicomweb_goes_both_ways_with_orthanc_over_tls(tmp_path):
    certificates, source = make_certificates(tmp_path), image()
    node = Node(tmp_path, [])
    server = {
        "Url": f"https://127.0.0.1:{node.http_port}/dicom-web/",
        "HttpHeaders": {"Authorization": f"Bearer {TOKENS['PACS']}"},
    }
    sender = {"DicomWeb": {"Servers": {"node": server}}, "HttpsCACertificates": str(certificates["ca"])}
    with (
        running_orthanc(tmp_path / "sender", **sender) as orthanc,
        TlsFront(orthanc.http_port, certificates, "archive-token") as front,
    ):
        web = {"url": f"https://127.0.0.1:{front.port}/dicom-web", "ca": certificates["ca"], "token": "archive-token"}
        web["incoming_token"] = TOKENS["PACS"]
        http = {"certificate": certificates["certificate"], "key": certificates["key"]}
        node.configure([{"ae_title": "PACS", "host": "127.0.0.1", "dicomweb": web}], http=http)
        with node:
            orthanc.rest("/dicom-web/servers/node/stow", {"Resources": [orthanc.upload(source)]})
            node.wait_for("delivered")
        assert len(results_for(source, orthanc.wait_for(4))) == 4

        def probe(**changes):
            node.configure([{"ae_title": "PACS", "host": "127.0.0.1", "dicomweb": web | changes}])
            settings = load_settings(node.config)
            return open_channel(settings, settings.peers[0]).probe()

        assert probe() == "answers by DICOMweb"
        foreign = make_certificates(tmp_path, "foreign")["ca"]
        for mistake, words in (
            ({"token": "wrong"}, "401"),
            ({"ca": foreign}, "verify failed"),
            ({"url": web["url"] + "x"}, "404"),
        ):
            with pytest.raises(PeerError, match=words):
                probe(**mistake)
