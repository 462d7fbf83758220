"""A PACS that keeps only the time of each arrival, and the two nodes that it talks to."""

import os
import socket
import socketserver
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import psutil
from pydicom import uid

from dicomnode.demo.pacs import EmbeddedPacs
from tests.node.harness import ROOT, Node, toml
from tests.support.network import free_port, wait_until

SEG_AND_SR = uid.SegmentationStorage, uid.ComprehensiveSRStorage
WITH_OVERLAY = (*SEG_AND_SR, uid.SecondaryCaptureImageStorage)
CPU_AS_CARD = "rehearsal"
# An installed package has its byte code, so a checkout is let to keep its own.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
ENVIRONMENT["TCP_NODELAY"] = "1"  # For DCMTK, which otherwise waits 40 ms at each object.


class TimingPacs(EmbeddedPacs):
    def __init__(self):
        super().__init__()
        self.times = defaultdict(list)

    def store(self, event):
        with self.arrival:
            self.times[event.request.AffectedSOPClassUID].append(time.perf_counter())
            self.arrival.notify_all()
        return 0

    def round_trip(self, port, images, classes):
        """Seconds from the start of the push to the last SEG and SR, and to the last object of all."""
        for image in images:
            image.SOPInstanceUID = image.file_meta.MediaStorageSOPInstanceUID = uid.generate_uid()
        self.times.clear()
        start = time.perf_counter()
        if self.push(port, *images) != [0] * len(images):
            raise RuntimeError("An image was turned away")
        with self.arrival:
            if not self.arrival.wait_for(
                lambda: all(len(self.times[kind]) == len(images) for kind in classes), 120 + 15 * len(images)
            ):
                raise TimeoutError("Not every result came")
        return [max(self.times[kind][-1] for kind in kinds) - start for kinds in (SEG_AND_SR, classes)]


@contextmanager
def product(folder, peer, device="auto"):
    """`dicomnode serve` with default settings, once its workers are ready."""
    folder.mkdir()
    node = Node(folder, [], real=device != CPU_AS_CARD)
    node.env = ENVIRONMENT | {"STAND_IN_CARDS": "1", "PYTHONPATH": str(ROOT)}
    tables = {"node": {"port": node.port}, "http": {"port": node.http_port}, "log": {"format": "json"}}
    tables["analysis"] = {"device": "cpu" if device == CPU_AS_CARD else device}
    tables["peers"] = [{"ae_title": "PACS", "host": "127.0.0.1", **peer}]
    node.config.write_text("".join(f"{name} = {toml(table)}\n" for name, table in tables.items()))
    with node:
        node.wait_for("worker-ready", timeout=300)
        wait_until(lambda: _is_idle(node.process.pid), 300, "the workers to load")
        yield node


@contextmanager
def stock(script, pacs):
    """The baseline's process, with its `port`."""
    port = free_port()
    with subprocess.Popen([sys.executable, script, str(port), str(pacs.port)], env=ENVIRONMENT) as process:
        try:
            wait_until(lambda: _listens(port), 300, "the stock node")
            process.port = port
            yield process
        finally:
            process.kill()


@contextmanager
def sink():
    """The port of a PACS that keeps nothing and never limits the rate: DCMTK, handed connections from loopback."""

    class Store(socketserver.BaseRequestHandler):
        def handle(self):
            command = ["storescp", "--inetd", "--ignore", "--max-pdu", "131072"]
            subprocess.run(command, stdin=self.request, env=ENVIRONMENT)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Store) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def peak_megabytes(pid):
    """The sum of each process's own peak, which counts shared libraries more than once."""
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in _family(pid))
    return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) // 1024


def _family(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def _is_idle(pid):
    def used():
        return sum(process.cpu_times().user for process in _family(pid))

    before = used()
    time.sleep(1)
    return used() - before < 0.03


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
