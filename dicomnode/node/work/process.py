"""A worker process, seen from both sides. Whatever an image does to it, the node goes on."""

import gc
import math
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from dicomnode.config import Settings
from dicomnode.errors import DicomnodeError
from dicomnode.node.errors import UnavailableError
from dicomnode.node.logs import describe, start_logging
from dicomnode.node.spool import Spool
from dicomnode.node.work.executor import OpenExecutor
from dicomnode.node.work.messages import Analysed, Failed, Made, Message, Outcome, Postponed, Ready, Task

START_SECONDS = 600
_BACKGROUND_NICENESS = 10


class WorkerDiedError(DicomnodeError):
    """The process ended unasked."""


class WorkerProcess:
    def __init__(self, settings: Settings, open_executor: OpenExecutor, number: int, background: bool) -> None:
        # A fork would copy the receiver's threads' locks, its sockets and the ledger.
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(theirs, settings, open_executor, number, background))
        with theirs:
            self._process.start()
        self.pid = self._process.pid

    @property
    def alive(self) -> bool:
        """Between tasks, the only thing to read is the end of the pipe."""
        return not self._connection.closed and not self._connection.poll()

    def wait_until_ready(self) -> Ready | Failed | Postponed:
        message = self._receive(time.monotonic() + START_SECONDS)
        return message if isinstance(message, Ready | Failed | Postponed) else Postponed("The models do not load.")

    def run(self, task: Task, seconds: float, on_progress: Callable[[Analysed | Made], None]) -> Outcome:
        deadline = time.monotonic() + seconds
        with suppress(OSError):  # Its death shows when reading.
            self._connection.send((task, seconds))
        while isinstance(message := self._receive(deadline), Analysed | Made):
            on_progress(message)
        if isinstance(message, Outcome):
            return message
        return Failed(f"It took longer than the limit of {seconds:g} s, which analysis.timeout_seconds sets.")

    def _receive(self, deadline: float) -> Message | None:
        try:
            if not self._connection.poll(max(deadline - time.monotonic(), 0)):
                return None
            message: Message = self._connection.recv()
        except (EOFError, OSError) as error:
            self.end()
            code = self._process.exitcode or 0
            raise WorkerDiedError(signal.strsignal(-code) if code < 0 else f"Exit status {code}") from error
        return message

    def kill(self) -> None:
        """Safe from any thread."""
        self._process.kill()

    def end(self) -> None:
        self.kill()
        self._process.join()
        self._connection.close()


def _work(
    connection: Connection, settings: Settings, open_executor: OpenExecutor, number: int, background: bool
) -> None:
    # A terminal and systemd signal the whole group, and the node decides when its workers end.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")  # Short of memory, Linux ends a worker before the receiver.
    start_logging(settings.log)
    with suppress(EOFError, ConnectionError):  # The node has gone.
        try:
            from dicomnode.node.work.production import produce

            executor = open_executor(settings, number)
        except Exception as error:
            connection.send(_outcome(error))
            return
        if background:
            os.nice(_BACKGROUND_NICENESS)
        gc.freeze()  # A full collection would otherwise walk all of torch in the middle of a job.
        connection.send(Ready(executor.device, executor.cards))
        while True:
            task, seconds = connection.recv()
            signal.alarm(math.ceil(seconds) + 5)  # Ends a hang even if the node is no longer there to do it.
            try:
                outcome: Outcome = produce(task, executor, Spool(settings.node.data_dir), connection.send)
            except Exception as error:
                outcome = _outcome(error)
            signal.alarm(0)
            connection.send(outcome)


def _outcome(error: Exception) -> Failed | Postponed:
    return Postponed(str(error)) if isinstance(error, UnavailableError) else Failed(describe(error))
