"""The node put together: starting its parts, and stopping them in order."""

import os
import signal
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from dicomnode import __version__
from dicomnode.config import Settings
from dicomnode.errors import DicomnodeError
from dicomnode.node.core import Bell, Core, Loop
from dicomnode.node.dimse.commitment import CommitmentClerk
from dicomnode.node.dimse.receiver import Receiver
from dicomnode.node.dimse.retrieval import Doorstep
from dicomnode.node.housekeeping import Housekeeper, sweep
from dicomnode.node.ledger import results
from dicomnode.node.logs import log, start_logging
from dicomnode.node.priors import PriorComparer
from dicomnode.node.sender import Sender
from dicomnode.node.spool import MEGABYTE, own_data_dir
from dicomnode.node.web.server import open_http
from dicomnode.node.work.executor import OpenExecutor, open_executor
from dicomnode.node.work.launcher import Launcher
from dicomnode.node.work.pool import Pool

DRAIN_SECONDS = 30
_ASSOCIATIONS_END_SECONDS = 5
_WORKER_ENVIRONMENT = {
    # The matrices are small, and idle BLAS threads spin on the cores that the networks need.
    "OPENBLAS_NUM_THREADS": "1",
    # glibc would hand each image's arrays back to the system, and fault them in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(32 * MEGABYTE),
    "MALLOC_TRIM_THRESHOLD_": str(192 * MEGABYTE),
}


def serve(settings: Settings, open_executor: OpenExecutor = open_executor) -> None:
    """Run until SIGTERM or SIGINT."""
    os.umask(0o077)
    for name, value in _WORKER_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    start_logging(settings.log)
    with ExitStack() as stack:
        # Whichever thread a signal reaches, Python writes a byte to the wake-up socket.
        listener, alarm = map(stack.enter_context, socket.socketpair())
        mistakes: list[str] = []

        def give_up(reason: str) -> None:
            mistakes.append(reason)
            alarm.send(b".")

        alarm.setblocking(False)
        stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(alarm.fileno()))
        for stop in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop, lambda *_: None)
        stack.enter_context(own_data_dir(settings.node.data_dir))
        core = Core(settings)
        stack.enter_context(closing(core.ledger))
        node = _Node(core, open_executor, give_up)
        stack.callback(node.drain)
        node.start()
        listener.recv(1)
        if mistakes:
            raise DicomnodeError(mistakes[0])


class _Node:
    def __init__(self, core: Core, open_executor: OpenExecutor, give_up: Callable[[str], None]) -> None:
        self._core, settings = core, core.settings
        doorstep = Doorstep(settings.node.ae_title)
        destinations = [peer for peer in settings.peers if peer.takes_results]
        committing = [peer for peer in destinations if peer.commitment]
        self._launcher = Launcher(core, open_executor)
        self._pool = Pool(core, self._launcher, give_up)
        self._comparer = PriorComparer(core, self._launcher, doorstep)
        self._senders = [
            Loop("send", core.to_send[peer.ae_title], Sender(core, peer).step, finish_work=True)
            for peer in destinations
        ]
        self._others = [
            Loop("priors", core.analysed, self._comparer.step),
            Loop("housekeeping", Bell(), Housekeeper(core).step),
            *(Loop("commitment", core.to_commit[p.ae_title], CommitmentClerk(core, p).step) for p in committing),
        ]
        sweep(core, older_than=0)
        with core.ledger.transaction() as db:
            results.resume(db)
        self._receiver = Receiver(core, doorstep)
        self._http = open_http(core)

    def start(self) -> None:
        """Images are taken while the workers still load their models."""
        settings = self._core.settings
        node, http = settings.node, self._http and f"{settings.http.host}:{settings.http.port}"
        self._core.monitor.record(
            "started", version=__version__, ae_title=node.ae_title, dicom=f"{node.host}:{node.port}", http=http
        )
        for loop in (*self._senders, *self._others):
            loop.start()
        self._pool.start()
        for gate in filter(None, (self._receiver.gate, self._http)):
            gate.open()

    def drain(self) -> None:
        """Take nothing more, finish the images in hand and send their results. The rest waits in the ledger."""
        deadline = time.monotonic() + DRAIN_SECONDS
        log("stopping")
        self._receiver.gate.close(_ASSOCIATIONS_END_SECONDS)
        self._receiver.abort_associations()
        self._core.stopping.set()
        self._comparer.worker.kill()
        for loop in self._others:
            loop.stop()
        self._pool.drain(deadline)
        for loop in self._senders:
            loop.stop()
        for loop in self._senders:
            loop.finish(deadline)
        if self._http:
            self._http.close(_ASSOCIATIONS_END_SECONDS)
        for loop in self._others:
            loop.finish(time.monotonic() + 1)
        self._comparer.worker.kill()
        self._launcher.kill_cards()
        self._core.monitor.record("stopped")
