"""A process of the node's, seen from both sides. Whatever happens to it, the node goes on."""

import multiprocessing
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from dicomnode.config import Settings
from dicomnode.node.logs import start_logging


class Child:
    def __init__(self, main: Callable[..., None], settings: Settings, *arguments: object) -> None:
        """`main` is called there with its end of `connection`, the settings and the arguments."""
        # A fork would copy the receiver's threads' locks, its sockets and the ledger.
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self._process = context.Process(target=_begin, args=(main, theirs, settings, *arguments))
        with theirs:
            self._process.start()
        self.pid = self._process.pid

    @property
    def alive(self) -> bool:
        return not self.ends_within(0)

    def ends_within(self, seconds: float) -> bool:
        """Safe from any thread."""
        return bool(wait([self._process.sentinel], seconds))

    def kill(self) -> None:
        """Safe from any thread."""
        self._process.kill()

    def end(self) -> str:
        """How it ended, in words."""
        self.kill()
        self._process.join()
        self.connection.close()
        code = self._process.exitcode or 0
        return str(signal.strsignal(-code)) if code < 0 else f"Exit status {code}"


def _begin(main: Callable[..., None], connection: Connection, settings: Settings, *arguments: Any) -> None:
    # A terminal and systemd signal the whole group, and the node decides when its children end.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")  # Short of memory, Linux ends a child before the receiver.
    start_logging(settings.log)
    with suppress(EOFError, ConnectionError):  # The node has gone.
        main(connection, settings, *arguments)
