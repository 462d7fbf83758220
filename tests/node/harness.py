"""A node in a process of its own, watched as its operator would: by its log, its commands and its HTTP port."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

from dicomnode.cli.node import commands
from dicomnode.node.ledger.reading import read_ledger
from tests.node.stand_in import SERVE
from tests.support import sources
from tests.support.needs import needs_tool
from tests.support.network import free_port, wait_until

ROOT = Path(__file__).resolve().parents[2]
PIXELS = (np.add.outer(np.arange(240) * 5, np.arange(480) * 5) + 100).astype(np.uint16)
TOKENS = {title: f"the-token-that-names-{title}" for title in ("PACS", "ELSEWHERE")}


def image(**attributes):
    return sources.radiograph(PIXELS, **attributes)


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return json.dumps(str(value) if isinstance(value, Path) else value)


def peer(pacs, **settings):
    """A peer that gets SEG and SR alone, which is quickest."""
    address = {"ae_title": pacs.ae_title, "host": "127.0.0.1", "port": pacs.port}
    return address | {"results": {"objects": ["seg", "sr"]}} | settings


def environment(folder):
    own = {"STAND_IN_DIR": str(folder), "PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"}
    # Without cached bytecode, each of the many starts takes three times as long.
    return os.environ | own | {"PYTHONDONTWRITEBYTECODE": ""}


def run_command(config, *arguments):
    return CliRunner().invoke(commands, [*map(str, arguments), "--config", str(config)])


class Node:
    """Runs inside a `with` block, which can be entered again after a stop or a kill."""

    def __init__(self, folder, peers, real=False, port=None, **tables):
        self.folder, self.port, self.http_port = folder, port or free_port(), free_port()
        self.config, self.data = folder / "node.toml", folder / "data"
        self.command = [*([sys.executable, "-m", "dicomnode", "serve", "--config"] if real else SERVE), self.config]
        self.env, self.lines, self._news = environment(folder), [], threading.Condition()
        self.configure(peers, **tables)

    def configure(self, peers, **tables):
        defaults = {
            "node": {"port": self.port},
            "http": {"port": self.http_port},
            "log": {"format": "json"},
            "analysis": {"workers": 1},
            "limits": {"free_disk_megabytes": 1},
        }
        tables |= {name: table | tables.get(name, {}) for name, table in defaults.items()}
        self.config.write_text("".join(f"{name} = {toml(v)}\n" for name, v in (tables | {"peers": peers}).items()))

    def __enter__(self):
        starts = len(self.events("started"))
        self.process = subprocess.Popen(
            self.command, env=self.env, cwd=self.folder, stderr=subprocess.PIPE, text=True, start_new_session=True
        )
        self._reader = threading.Thread(target=self._read, args=[self.process.stderr])
        self._reader.start()
        try:
            self.wait_for("started", starts + 1)
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def _read(self, stream):
        with stream:
            for line in stream:
                with self._news:
                    self.lines.append(line)
                    self._news.notify_all()

    def kill(self):
        """The node and its workers, at once."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._reader.join()

    def events(self, name, **fields):
        found = (json.loads(line) for line in self.lines if f'"event": "{name}"' in line)
        return [event for event in found if fields.items() <= event.items()]

    def wait_for(self, name, count=1, timeout=90, **fields):
        with self._news:
            if not self._news.wait_for(lambda: len(self.events(name, **fields)) >= count, timeout):
                raise TimeoutError(f"No {count} of {name} {fields} in the log:\n{''.join(self.lines[-30:])}")
        return self.events(name, **fields)[count - 1]

    def job_of(self, source):
        """The latest job of an image."""
        with read_ledger(self.data) as reader:
            return reader.jobs("sop_instance_uid = ? ORDER BY id DESC", source.SOPInstanceUID)[0]

    def finish(self, pacs, source, event="delivered"):
        """Push an image, and give its job once that has come to `event`."""
        assert pacs.push(self.port, source) == [0]
        self.wait_for(event, job=self.job_of(source).id)
        return self.job_of(source)

    def run(self, *arguments):
        return run_command(self.config, *arguments)

    def get(self, path, **headers):
        connection = HTTPConnection("127.0.0.1", self.http_port, timeout=30)
        try:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def spooled(self):
        return set((self.data / "spool").iterdir())

    def notes(self, name, count=1):
        """The stand-in's (process ID, value) pairs, once there are `count`."""
        path = self.folder / name
        wait_until(lambda: path.exists() and path.read_text().count("\n") >= count, what=f"{count} {name}")
        return [tuple(map(int, line.split())) for line in path.read_text().splitlines()]


def results_for(source, datasets):
    return [dataset for dataset in datasets if dataset.StudyInstanceUID == source.StudyInstanceUID]


def modalities(source, datasets):
    return [dataset.Modality for dataset in results_for(source, datasets)]


def make_certificates(folder, name="site"):
    """A new authority, and a certificate of its for 127.0.0.1, as a configuration's table."""
    ca, ca_key, certificate, key = (folder / f"{name}-{part}.pem" for part in ("ca", "ca-key", "certificate", "key"))
    request = [needs_tool("openssl"), "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    signed = ["-CA", ca, "-CAkey", ca_key, "-addext", "subjectAltName=IP:127.0.0.1"]
    for arguments in (
        ["-subj", f"/CN={name} authority", "-out", ca, "-keyout", ca_key, "-addext", "keyUsage=keyCertSign"],
        ["-subj", f"/CN={name}", "-out", certificate, "-keyout", key, *signed, "-addext", "basicConstraints=CA:false"],
    ):
        subprocess.run([*request, *arguments], check=True, capture_output=True)
    return {"certificate": certificate, "key": key, "ca": ca}
