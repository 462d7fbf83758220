"""`dicomnode check` finds what is wrong, and says what to do."""

import subprocess
import sys

import pytest

from dicomnode.config import load_settings
from dicomnode.errors import DicomnodeError
from dicomnode.node.checks import check_all
from dicomnode.node.ledger.database import Ledger
from tests.node.harness import Node, peer
from tests.support.network import free_port


def verdicts(node):
    found = check_all(load_settings(node.config), node.config)
    return {verdict.subject: verdict.words for verdict in found if not verdict.passed}


def test_a_sound_site_passes(tmp_path, pacs):
    result = Node(tmp_path, [peer(pacs)]).run("check")
    assert result.exit_code == 0, result.output
    assert "ok    weights and device: the models load on " in result.output


def test_each_fault_is_named_with_its_fix(tmp_path, pacs):
    pacs.ae.require_called_aet = True
    peers = [
        peer(pacs, commitment=True),
        peer(pacs, ae_title="MISNAMED"),
        peer(pacs, ae_title="DOWN", port=free_port()),
    ]
    tables = {"limits": {"free_disk_megabytes": 10**9}, "analysis": {"device": "cuda:99"}, "http": {"token": "x" * 20}}
    node = Node(tmp_path, peers, port=pacs.port, **tables)
    node.config.chmod(0o644)
    expected = {
        "configuration": "chmod o-r",
        "disk": "Make room",
        "ports": "node.port",
        "peer PACS": "does not offer Storage Commitment",
        "peer MISNAMED": "Called AE title not recognised",
        "peer DOWN": "Check that the peer is running",
        "weights and device": 'set the device to "auto"',
    }
    found = verdicts(node)
    assert found.keys() == expected.keys()
    assert {subject: found[subject] for subject, words in expected.items() if words not in found[subject]} == {}


def test_serve_ends_with_the_reason_when_no_worker_can_start(tmp_path, pacs):
    node = Node(tmp_path, [peer(pacs)])
    del node.env["STAND_IN_DIR"]
    with node:
        assert node.process.wait(120) == 1
    assert "KeyError at" in node.lines[-1]


def test_jobs_imports_nothing_heavy(tmp_path, pacs):
    node = Node(tmp_path, [peer(pacs)], node={"data_dir": "data"})
    with pytest.raises(DicomnodeError, match="once `dicomnode serve` has run"):
        raise node.run("jobs").exception
    node.data.mkdir()
    Ledger(node.data).close()
    command = [sys.executable, "-X", "importtime", "-m", "dicomnode", "jobs", "--config", node.config]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout == "No job matches.\n"
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "sqlite3" in imported
    assert not imported & {"torch", "numpy", "pydicom", "dicomnode.config", "sqlite_utils", "rich"}
