"""What can be checked of deploy/ without a container engine or a running systemd."""

import json
import subprocess
import sys

import yaml

from dicomnode.config import load_settings
from tests.node.harness import ROOT
from tests.support.needs import needs_tool

DEPLOY = ROOT / "deploy"


def test_systemd_accepts_the_unit_and_rates_it_hardened(tmp_path):
    analyze, unit = needs_tool("systemd-analyze"), tmp_path / "dicomnode.service"
    unit.write_text((DEPLOY / unit.name).read_text().replace("/opt/dicomnode/bin/dicomnode", sys.executable))
    verdict = subprocess.run([analyze, "verify", unit], capture_output=True, text=True, check=True)
    assert unit.name not in verdict.stderr
    subprocess.run([analyze, "security", "--offline=true", "--threshold=20", unit], capture_output=True, check=True)


def test_the_compose_files_peers_name_each_other_and_publish_on_loopback_only():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    orthanc, settings = (
        json.loads(services["orthanc"]["environment"]["ORTHANC_JSON"]),
        load_settings(DEPLOY / "compose.toml"),
    )
    assert orthanc["DicomModalities"]["DENTAL_AI"] == [settings.node.ae_title, "dicomnode", settings.node.port]
    assert settings.peer(orthanc["DicomAet"]).host in services
    for service in services.values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
        assert all((DEPLOY / mount.partition(":")[0]).exists() for mount in service["volumes"] if mount[0] == ".")
