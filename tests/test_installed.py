"""The product as a site gets it: a wheel that pip built from a git URL, run outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pydicom
import pytest

from tests.node.harness import Node, peer, results_for
from tests.support.needs import needs_tool
from tests.support.network import free_port
from tests.support.orthanc import running_orthanc
from tests.support.real import real_panoramic, real_paths
from tests.support.sources import radiograph, saved

ROOT = Path(__file__).parents[1]
PACKAGES = {"dicomnode": "dicomnode", "models": "dicomnode_models"}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site-packages")
    for folder in PACKAGES:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in (ROOT / "pyproject.toml", ROOT / ".gitignore", *ROOT.glob("README*"), *ROOT.glob("LICENSE*")):
        shutil.copy(file, source)
    git = [needs_tool("git"), "-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    outside_any_repository = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    for command in (
        [*git, "init", "-q"],
        [*git, "-c", "core.compression=0", "add", "."],
        [*git, "commit", "-qm", "Test"],
        [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-deps", "--no-build-isolation",
         "--no-cache-dir", "--target", target, f"git+{source.as_uri()}"],
    ):  # fmt: skip
        subprocess.run(command, cwd=source, env=outside_any_repository, check=True)
    return target


def environment(installed):
    return os.environ | {"PYTHONPATH": str(installed)}


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_every_file_ships_and_is_the_one_used(installed, tmp_path):
    for folder, package in PACKAGES.items():
        assert files_in(installed / package) == files_in(ROOT / folder)
    where = "import dicomnode, dicomnode_models; print(dicomnode.__file__); print(dicomnode_models.__file__)"
    found = subprocess.check_output([sys.executable, "-c", where], env=environment(installed), cwd=tmp_path, text=True)
    assert [Path(line).parents[1] for line in found.splitlines()] == [installed, installed]


def test_the_weights_keep_to_their_budget():
    sizes = [path.stat().st_size for path in (ROOT / "models").rglob("*.safetensors")]
    assert max(sizes) < 15e6
    assert sum(sizes) < 50e6


def test_the_demo_runs_on_the_phantom(installed, tmp_path):
    command = [installed / "bin" / "dicomnode", "demo"]
    output = subprocess.check_output(command, env=environment(installed), cwd=tmp_path, text=True)
    assert "SYNTHETIC" in output
    assert ["Tooth", "35", "II"] in [line.split()[:3] for line in output.splitlines()]
    assert "Tooth 46" not in output
    assert pydicom.dcmread(tmp_path / "out" / "demo" / "seg.dcm").PatientID == "PHANTOM"
    assert (tmp_path / "out" / "demo" / "overlay.png").is_file()


def test_analyze_takes_a_radiograph_and_a_photograph(installed, tmp_path):
    images = real_paths("panoramic/hitl")[0], real_paths("photo/sbbrasil")[0]
    command = [installed / "bin" / "dicomnode", "analyze", *images, "--out", "results"]
    subprocess.run(command, env=environment(installed), cwd=tmp_path, check=True)
    found = [json.loads((tmp_path / "results" / image.stem / "findings.json").read_text()) for image in images]
    assert [document["kind"] for document in found] == ["panoramic", "upper-occlusal"]
    assert all(len(document["teeth"]) >= 8 for document in found)


def test_real_radiographs_from_orthanc_and_storescu_get_valid_results_in_orthanc(installed, tmp_path):
    port, dciodvfy, storescu = free_port(), needs_tool("dciodvfy"), needs_tool("storescu")
    forwarded = radiograph(real_panoramic(0, (2000, 1000)))
    pushed = radiograph(
        real_panoramic(1, (2000, 1000)),
        SpecificCharacterSet="\\ISO 2022 IR 149",
        PatientName="Hong^Gildong=洪^吉洞=홍^길동",
        PatientID="K-2",
        PatientSex="U",
        PatientBirthDate="1970-01-01",
    )
    with running_orthanc(tmp_path / "orthanc", {"DENTAL_AI": port}) as orthanc:
        node = Node(tmp_path, [peer(orthanc, results={})], real=True, port=port)
        node.env = environment(installed)
        with node:
            orthanc.forward(orthanc.upload(forwarded))
            orthanc.upload(pushed)
            address = "-aet", "PACS", "-aec", "DENTAL_AI", "127.0.0.1", str(port)
            subprocess.run([storescu, *address, saved(pushed, tmp_path / "pushed.dcm")], check=True)
            node.wait_for("delivered", 2, timeout=240)
        stored = orthanc.wait_for(8)
        assert len(orthanc.rest("/patients")) == len(orthanc.rest("/studies")) == 2

    for source in (forwarded, pushed):
        results = {dataset.Modality: dataset for dataset in results_for(source, stored) if dataset.Modality != "PX"}
        assert len(results["SEG"].SegmentSequence) > 15
        assert results["SR"].VerificationFlag == "UNVERIFIED"
        for result in results.values():
            assert (result.PatientID, result.PatientName) == (source.PatientID, source.PatientName)
            verdict = subprocess.run([dciodvfy, saved(result, tmp_path / "result.dcm")], capture_output=True)
            assert b"Error" not in verdict.stderr
