"""A real Orthanc with DICOMweb."""

import json
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

import pydicom

from tests.support.needs import needs_tool, unavailable
from tests.support.network import free_port, needs_loopback_only, wait_until
from tests.support.sources import encoded

_PLUGINS = [Path("/usr/share/orthanc/plugins") / name for name in ("libOrthancDicomWeb.so", "libOrthancGdcm.so")]


@dataclass
class Orthanc:
    ae_title: str
    port: int
    http_port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.http_port}"

    @property
    def dicomweb_url(self):
        return f"{self.url}/dicom-web"

    def rest(self, path, body=None):
        """GET, or POST with a body of bytes or JSON. JSON comes back parsed."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with build_opener(ProxyHandler({})).open(self.url + path, data, timeout=90) as reply:
            return json.load(reply) if reply.headers.get_content_type() == "application/json" else reply.read()

    def upload(self, dataset):
        """Orthanc's ID of the stored instance."""
        return self.rest("/instances", encoded(dataset))["ID"]

    def forward(self, instance, modality="DENTAL_AI"):
        self.rest(f"/modalities/{modality}/store", [instance])

    def wait_for(self, count, timeout=90):
        """Every stored object, uploads included, once there are at least `count`."""
        wait_until(lambda: len(self.rest("/instances")) >= count, timeout, f"{count} objects in Orthanc")
        return [pydicom.dcmread(BytesIO(self.rest(f"/instances/{name}/file"))) for name in self.rest("/instances")]

    def answers(self):
        try:
            return self.rest("/system")
        except (URLError, ConnectionError):
            return False


@contextmanager
def running_orthanc(folder, modalities=None, ae_title="PACS", **settings):
    """`modalities` maps AE titles to their ports on loopback, and `settings` go into orthanc.json."""
    program = needs_tool("Orthanc")
    if not all(plugin.exists() for plugin in _PLUGINS):
        unavailable("Orthanc's plugins are missing: sudo apt-get install orthanc-dicomweb orthanc-gdcm")
    needs_loopback_only()
    folder.mkdir(parents=True, exist_ok=True)
    settings = {
        "StorageDirectory": str(folder / "storage"),
        "IndexDirectory": str(folder / "storage"),
        "SyncStorageArea": False,
        "Plugins": [str(plugin) for plugin in _PLUGINS],
        "DicomAet": ae_title,
        "DicomPort": free_port(),
        "HttpPort": free_port(),
        "HttpCompressionEnabled": False,
        "DicomModalities": {title: [title, "127.0.0.1", port] for title, port in (modalities or {}).items()},
        **settings,
    }
    (folder / "orthanc.json").write_text(json.dumps(settings))
    orthanc = Orthanc(ae_title, settings["DicomPort"], settings["HttpPort"])
    log = folder / "orthanc.log"
    with log.open("ab") as output, subprocess.Popen([program, folder / "orthanc.json"], stderr=output) as process:
        try:
            wait_until(lambda: process.poll() is not None or orthanc.answers(), what="Orthanc to start")
            assert process.poll() is None, log.read_text()
            yield orthanc
        finally:
            process.kill()
