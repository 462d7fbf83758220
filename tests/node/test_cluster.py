"""A real Dask scheduler and two workers, over mutual TLS."""

import pickle
import subprocess
import sys
from contextlib import ExitStack

from tests.node.harness import Node, environment, image, make_certificates, modalities, peer
from tests.support.network import free_port, wait_until


def test_a_dask_worker_dies_mid_job_and_nothing_is_lost_or_disclosed(tmp_path, pacs):
    certificates, port = make_certificates(tmp_path), free_port()
    address = f"tls://127.0.0.1:{port}"
    tls = [
        "--tls-ca-file",
        certificates["ca"],
        "--tls-cert",
        certificates["certificate"],
        "--tls-key",
        certificates["key"],
    ]
    first = image(PatientName="Secret^Name", PatientID="SECRET-ID", AccessionNumber="SECRET")
    node = Node(tmp_path, [peer(pacs)], cluster={"scheduler": address, "tls": certificates})
    with ExitStack() as stack:

        def start(part, *arguments):
            command = [sys.executable, "-m", f"distributed.cli.dask_{part}", *arguments, *tls, "--protocol", "tls"]
            command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(subprocess.Popen(command, env=environment(tmp_path), cwd=tmp_path))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", str(port))
        stack.enter_context(node)
        assert pacs.push(node.port, first) == [0]
        wait_until(lambda: "no workers" in "".join(node.lines), 120)
        assert node.job_of(first).state == "queued"

        (tmp_path / "hold").touch()
        (tmp_path / "spy").touch()
        workers = {w.pid: w for w in (start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(3))}
        ((busy, _),) = node.notes("analyses")
        workers[busy].kill()
        node.notes("analyses", 2)
        (tmp_path / "card-fails").touch()
        (tmp_path / "hold").unlink()
        node.wait_for("delivered")
        seen = (tmp_path / "spy").read_bytes()
        node.finish(pacs, image())

    assert modalities(first, pacs.received) == ["SEG", "SR"]
    assert sorted(pid for pid, _ in node.notes("loads")) == sorted(workers)
    picture = pickle.loads(seen)
    assert (len(picture.source), picture.taken, picture.pixels.ndim) == (0, None, 2)
    assert b"SECRET" not in seen.upper()
