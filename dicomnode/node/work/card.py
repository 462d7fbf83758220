"""The process that has a GPU to itself, seen from both sides. It is sent pixels alone, and no patient's details."""

import gc
import logging
import math
import multiprocessing
import os
import threading
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.reduction import recv_handle, send_handle

from dicomnode.config import Settings
from dicomnode.node.core import Core
from dicomnode.node.logs import describe, log
from dicomnode.node.work.child import Child
from dicomnode.node.work.process import START_SECONDS


class Card:
    def __init__(self, core: Core, device: str) -> None:
        self.device, self._core = device, core
        self._process: Child | None = None
        self._lock = threading.Lock()

    def link(self) -> tuple[Child, Connection]:
        """The card's process, started anew if it has died, and a connection to it for one worker."""
        with self._lock:
            if self._process and not self._process.alive:
                reason, self._process = self._process.end(), None
                self._core.monitor.record("card-died", logging.WARNING, device=self.device, reason=reason)
            if not self._process:
                self._process = Child(_serve, self._core.settings, self.device)
                log("card-started", device=self.device, pid=self._process.pid)
                if self._core.stopping.is_set():
                    self._process.kill()  # It began too late for the node to see it.
            # A pair of sockets has no address that another program could call.
            cards_end, workers_end = multiprocessing.Pipe()
            with cards_end, suppress(OSError):  # Its death shows at the worker's first request.
                send_handle(self._process.connection, cards_end.fileno(), self._process.pid)
            return self._process, workers_end

    def kill(self) -> None:
        with self._lock:
            if self._process:
                self._process.kill()


def _serve(node: Connection, settings: Settings, device: str) -> None:
    from dicomnode.inference.batching import Batcher
    from dicomnode.inference.runner import choose_processor

    try:
        # Well inside an image's limit, so that those in hand when the card hangs are tried again, and do not fail.
        batcher = Batcher(choose_processor(device), START_SECONDS, math.ceil(settings.analysis.timeout_seconds / 2))
        gc.freeze()
        while True:
            ready = wait([node, *batcher.links])
            batcher.answer([link for link in batcher.links if link in ready])
            if node in ready:
                batcher.links.append(Connection(recv_handle(node)))
    except (EOFError, ConnectionError):
        raise  # The node has gone.
    except Exception as error:
        # CUDA's message says what IT staff need, and no header has been here for it to quote.
        log("card-failed", logging.ERROR, device=device, reason=f"{describe(error)} {error}")
        os._exit(1)  # After an error, CUDA may not even shut down.
