"""What the parts of a running node share."""

import logging
import threading
import time
from collections.abc import Callable, Iterable

from dicomnode.config import Settings
from dicomnode.node.ledger.database import Ledger
from dicomnode.node.ledger.records import JobState
from dicomnode.node.logs import describe, log
from dicomnode.node.monitor import Monitor
from dicomnode.node.spool import MEGABYTE, Spool

LOOK_AGAIN_SECONDS = 2.0
"""New work wakes its thread at once. Only what another process writes, as `retry` does, waits for this."""


class Bell:
    """Wakes every thread that waits for work. A thread notes `rings`, looks for work, and only then waits."""

    def __init__(self) -> None:
        self.rings = 0
        self._condition = threading.Condition()

    def ring(self) -> None:
        with self._condition:
            self.rings += 1
            self._condition.notify_all()

    def wait(self, rings: int, seconds: float) -> None:
        with self._condition:
            self._condition.wait_for(lambda: self.rings != rings, seconds)


class Core:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.spool = Spool(settings.node.data_dir)
        self.ledger = Ledger(settings.node.data_dir)
        self.monitor = Monitor(settings)
        self.queued, self.analysed = Bell(), Bell()
        self.to_send = {peer.ae_title: Bell() for peer in settings.peers}
        self.to_commit = {peer.ae_title: Bell() for peer in settings.peers}
        self.stopping = threading.Event()

    def has_room(self, size: int = 0) -> bool:
        """The reserve is for the results of what has been acknowledged, and for the ledger."""
        return self.spool.free_bytes() - size >= self.settings.limits.free_disk_megabytes * MEGABYTE

    def announce_ends(self, numbers: Iterable[int]) -> None:
        """Record those of the jobs that are now delivered or failed."""
        with self.ledger.reading() as reader:
            jobs = [reader.job(number) for number in numbers]
        for job in jobs:
            if job.state == JobState.DELIVERED:
                self.monitor.record("delivered", job=job.id, seconds={"total": time.time() - job.received_at})
            elif job.state == JobState.FAILED:
                self.monitor.record("failed", logging.ERROR, job=job.id, reason=job.reason)


class Loop(threading.Thread):
    """Repeats a step until stopped, and outlives any error, such as a ledger on a full disk.

    The step gives the seconds for which it has nothing to do, unless the bell rings.
    """

    def __init__(self, name: str, bell: Bell, step: Callable[[], float], finish_work: bool = False) -> None:
        super().__init__(name=name, daemon=True)
        self._bell, self._step, self._finish_work = bell, step, finish_work
        self._stopping = threading.Event()

    def run(self) -> None:
        while True:
            rings, stopping = self._bell.rings, self._stopping.is_set()
            if stopping and not self._finish_work:
                return
            try:
                idle = self._step()
            except Exception as error:
                log("error", logging.ERROR, part=self.name, reason=describe(error))
                idle = LOOK_AGAIN_SECONDS
            if idle and stopping:
                return
            self._bell.wait(rings, idle)

    def stop(self) -> None:
        """After the step in hand or, with `finish_work`, once nothing more is due."""
        self._stopping.set()
        self._bell.ring()

    def finish(self, deadline: float) -> None:
        if self.is_alive():
            self.join(max(deadline - time.monotonic(), 0))
