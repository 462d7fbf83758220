"""Health, metrics, the status page in a browser, and STOW-RS coming in."""

import os
import re
import subprocess
from html import unescape
from http.client import HTTPConnection

import pytest
from prometheus_client.parser import text_string_to_metric_families
from pydicom import Dataset

from tests.node.harness import ROOT, TOKENS, image, modalities
from tests.support import sources
from tests.support.needs import needs_tool

MULTIPART = 'multipart/related; type="application/dicom"; boundary=part'


def metrics(node):
    families = text_string_to_metric_families(node.get("/metrics")[1])
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def stow(node, parts, token=TOKENS["PACS"], path="/dicom-web/studies", kind=MULTIPART, end=b"--part--"):
    body = b"".join(b"--part\r\nContent-Type: application/dicom\r\n\r\n" + part + b"\r\n" for part in parts) + end
    connection = HTTPConnection("127.0.0.1", node.http_port)
    connection.request("POST", path, body, {"Content-Type": kind, "Authorization": f"Bearer {token}"})
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def test_health_and_metrics_follow_the_work(site):
    node, pacs = site
    node.finish(pacs, image())
    before = metrics(node)
    node.finish(pacs, image())
    after = metrics(node)
    assert [node.get(path) for path in ("/healthz", "/readyz")] == [(200, "ok"), (200, "ready")]
    assert after["dicomnode_events_total", "delivered"] > before["dicomnode_events_total", "delivered"]
    assert after["dicomnode_stage_seconds_count", "send"] >= before["dicomnode_stage_seconds_count", "send"] + 2
    assert after["dicomnode_peer_up", "PACS"] == 1


def test_the_alert_rules_and_the_docs_use_metrics_that_exist(site):
    node, pacs = site
    node.finish(pacs, image())
    offered = {key[0] for key in metrics(node)} | {"dicomnode_stage_seconds"}
    for path in ("deploy/alerts.yml", "docs/operating.md"):
        used = set(re.findall(r"\bdicomnode_\w+", (ROOT / path).read_text()))
        assert used
        assert used <= offered


def test_a_foreign_host_name_cannot_read_the_page(site):
    assert site[0].get("/", Host="pages.example.org")[0] == 403


def test_a_browser_shows_a_failure_with_its_reason_and_header_text_as_text(site, tmp_path):
    node, pacs = site
    (node.folder / "mended").unlink(missing_ok=True)
    job = node.finish(pacs, image(StudyDescription="bug", AccessionNumber="<h1>x</h1>"), "failed")
    options = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"
    browser = [needs_tool("chromium"), *options.split(), *["--no-sandbox"] * (os.geteuid() == 0)]
    page = [f"--user-data-dir={tmp_path}", "--dump-dom", f"http://127.0.0.1:{node.http_port}/"]
    dom = subprocess.run([*browser, *page], capture_output=True, text=True, check=True, timeout=120).stdout
    node.run("dismiss", job.id)
    sections = {re.search(r"<h2>(\w+)", part)[1]: unescape(part) for part in dom.split("<section>")[1:]}
    assert dom.count("<h1>") == 1
    assert "<td><h1>x</h1></td><td>failed</td><td>KeyError" in sections["Failures"]
    assert "<td>ARCHIVE</td>" in sections["Peers"]
    assert "Queue" in sections


def test_stow_answers_for_each_part(site):
    node, pacs = site
    source, bitewing = image(), image(Modality="IO")
    status, reply = stow(node, [sources.encoded(source), b"no DICOM", sources.encoded(bitewing)])
    answer = Dataset.from_json(reply)
    assert status == 202
    stored = [item.ReferencedSOPInstanceUID for item in answer.ReferencedSOPSequence]
    assert stored == [source.SOPInstanceUID, bitewing.SOPInstanceUID]
    assert [item.FailureReason for item in answer.FailedSOPSequence] == [0xC000]
    node.wait_for("delivered", job=node.job_of(source).id)
    node.finish(pacs, source, "duplicate")
    assert modalities(source, pacs.received) == ["SEG", "SR"]


@pytest.mark.parametrize(
    ("mistake", "status"),
    [
        ({"token": "unknown"}, 401),
        ({"token": TOKENS["ELSEWHERE"]}, 401),
        ({"kind": "application/dicom"}, 415),
        ({"path": "/dicom-web/studies/1.2.3"}, 409),
        ({"path": "/studies"}, 404),
        ({"end": b""}, 400),
    ],
)
def test_a_wrong_stow_request_stores_nothing(site, mistake, status):
    node, _ = site
    files = node.spooled()
    assert stow(node, [sources.encoded(image())], **mistake)[0] == status
    assert not node.spooled() - files
