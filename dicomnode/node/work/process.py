"""A worker process, seen from both sides."""

import gc
import math
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

from dicomnode.config import Settings
from dicomnode.errors import CardLostError, DicomnodeError
from dicomnode.node.errors import UnavailableError
from dicomnode.node.logs import describe
from dicomnode.node.spool import Spool
from dicomnode.node.work.child import Child
from dicomnode.node.work.executor import OpenExecutor
from dicomnode.node.work.messages import (
    Analysed,
    CardLost,
    CardsFound,
    Failed,
    Made,
    Message,
    Outcome,
    Postponed,
    Ready,
    Task,
)

START_SECONDS = 600
_CARD_END_SECONDS = 10
_BACKGROUND_NICENESS = 10


class WorkerDiedError(DicomnodeError):
    """The process ended unasked."""


class WorkerProcess(Child):
    def __init__(
        self, settings: Settings, open_executor: OpenExecutor, number: int, background: bool, card: Child | None = None
    ) -> None:
        """`card` is the process that runs its networks, if another does."""
        super().__init__(_work, settings, open_executor, number, background)
        self._card = card

    @property
    def usable(self) -> bool:
        return self.alive and (not self._card or self._card.alive)

    def wait_until_ready(self) -> Ready | CardsFound | Failed | Postponed:
        message = self._receive(time.monotonic() + START_SECONDS)
        if isinstance(message, Ready | CardsFound | Failed | Postponed):
            return message
        return Postponed("The models do not load.")

    def run(self, task: Task, seconds: float, on_progress: Callable[[Analysed | Made], None]) -> Outcome:
        deadline = time.monotonic() + seconds
        with suppress(OSError):  # Its death shows when reading.
            self.connection.send((task, seconds))
        while isinstance(message := self._receive(deadline), Analysed | Made):
            on_progress(message)
        if isinstance(message, Outcome):
            return message
        return Failed(f"It took longer than the limit of {seconds:g} s, which analysis.timeout_seconds sets.")

    def _receive(self, deadline: float) -> Message | None:
        try:
            if not self.connection.poll(max(deadline - time.monotonic(), 0)):
                return None
            message: Message = self.connection.recv()
        except (EOFError, OSError) as error:
            raise WorkerDiedError(self.end()) from error
        if isinstance(message, CardLost):
            self.end()
            if self._card:  # Its links close a moment before it is gone, and the next worker must not get it.
                self._card.ends_within(_CARD_END_SECONDS)
            raise WorkerDiedError(message.reason)
        return message


def _work(
    connection: Connection, settings: Settings, open_executor: OpenExecutor, number: int, background: bool
) -> None:
    try:
        from dicomnode.node.work.production import produce

        executor = open_executor(settings, number)
    except Exception as error:
        connection.send(_outcome(error))
        return
    if isinstance(executor, CardsFound):
        connection.send(executor)
        return
    if background:
        os.nice(_BACKGROUND_NICENESS)
    gc.freeze()  # A full collection would otherwise walk all of torch in the middle of a job.
    connection.send(Ready(executor.device))
    while True:
        task, seconds = connection.recv()
        signal.alarm(math.ceil(seconds) + 5)  # Ends a hang even if the node is no longer there to do it.
        try:
            outcome: Outcome | CardLost = produce(task, executor, Spool(settings.node.data_dir), connection.send)
        except Exception as error:
            outcome = _outcome(error)
        signal.alarm(0)
        connection.send(outcome)


def _outcome(error: Exception) -> Failed | Postponed | CardLost:
    if isinstance(error, CardLostError):
        return CardLost(str(error))
    return Postponed(str(error)) if isinstance(error, UnavailableError) else Failed(describe(error))
