"""`dicomnode demo`: one study from a PACS through the node and back."""

import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

from pydicom import Dataset

from dicomnode.demo.pacs import LOOPBACK, EmbeddedPacs
from dicomnode.demo.showing import show_report
from dicomnode.demo.study import phantom_image, user_image
from dicomnode.errors import DicomnodeError
from dicomnode.files import folders, terminal
from dicomnode.node.ledger.reading import read_ledger
from dicomnode.node.ledger.records import Job, JobState
from dicomnode.reports.objects import ResultObject
from dicomnode.reports.options import ObjectKind
from dicomnode.text import printable

_PATIENCE_SECONDS = 300
_CONFIG = """\
node = {{ port = {port}, data_dir = "data" }}
http = {{ port = {http_port} }}
analysis = {{ workers = 1 }}
limits = {{ free_disk_megabytes = 100 }}

[[peers]]
ae_title = "PACS"
host = "127.0.0.1"
port = {pacs_port}
results = {{ objects = ["seg", "sr", "overlay", "pdf"] }}
"""
_KINDS: dict[str, ObjectKind] = {"SEG": "seg", "SR": "sr"}


def run_demo(path: Path | None, out: Path) -> None:
    console = terminal.plain_console()
    if path is None:
        console.print("No image was given, so this is a SYNTHETIC phantom: a drawing, read by the real networks.")
    image = user_image(path) if path else phantom_image()
    with EmbeddedPacs() as pacs, _running_node(pacs.port) as node:
        console.print(f"Started a PACS on {LOOPBACK}:{pacs.port} and the node on {LOOPBACK}:{node.port}.")
        with console.status("The node is loading its networks"):
            node.wait_until(node.is_ready)
        start = time.monotonic()
        if pacs.push(node.port, image) != [0]:
            raise DicomnodeError(f"The node did not take the image. Its log:\n{node.log.read_text()}")
        node.wait_until(lambda: node.job().state not in (JobState.QUEUED, JobState.SENDING))
        seconds, job = time.monotonic() - start, node.job()
    if job.state != JobState.DELIVERED:
        raise DicomnodeError(f'The node\'s verdict is "{job.state}". {job.reason or ""}')

    console.print(f"The PACS pushed the image and had {len(pacs.received)} objects back after {seconds:.1f} s.")
    show_report(console, next(dataset for dataset in pacs.received if dataset.Modality == "SR"))
    folder = folders.ImageFolders(out, overwrite=False).new(Path("demo"))
    folders.write_objects(folder, map(_with_preview, pacs.received))
    with folders.writing_to(folder):
        image.save_as(folder / "image.dcm", enforce_file_format=True)
    names = ", ".join(sorted(file.name for file in folder.iterdir()))
    console.print(f"\nResults are in {printable(folder)}: {names}. Open overlay.png first.")


def _with_preview(dataset: Dataset) -> ResultObject:
    if dataset.Modality == "DOC":
        return ResultObject("pdf", dataset, dataset.EncapsulatedDocument)
    if dataset.Modality in _KINDS:
        return ResultObject(_KINDS[dataset.Modality], dataset)
    return ResultObject("overlay", dataset, dataset.pixel_array)


class _Node:
    """`dicomnode serve` in a process of its own, as a site runs it."""

    def __init__(self, folder: Path, pacs_port: int) -> None:
        with socket.create_server((LOOPBACK, 0)) as first, socket.create_server((LOOPBACK, 0)) as second:
            self.port, self._http_port = first.getsockname()[1], second.getsockname()[1]
        config, self._data, self.log = folder / "node.toml", folder / "data", folder / "node.log"
        config.write_text(_CONFIG.format(port=self.port, http_port=self._http_port, pacs_port=pacs_port))
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "dicomnode", "serve", "--config", config], stderr=log
            )

    def is_ready(self) -> bool:
        connection = HTTPConnection(LOOPBACK, self._http_port, timeout=_PATIENCE_SECONDS)
        try:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
        except ConnectionError:
            return False
        finally:
            connection.close()

    def job(self) -> Job:
        with read_ledger(self._data) as ledger:
            return ledger.latest(1)[0]

    def wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise DicomnodeError(f"The node stopped or hangs. Its log:\n{self.log.read_text()}")
            time.sleep(0.05)


@contextmanager
def _running_node(pacs_port: int) -> Iterator[_Node]:
    with tempfile.TemporaryDirectory(prefix="dicomnode-demo-") as folder:
        node = _Node(Path(folder), pacs_port)
        with node.process:
            try:
                yield node
            finally:
                node.process.terminate()
