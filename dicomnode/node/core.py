"""What the parts of a running node share."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlite_utils import Database

from dicomnode.config import Settings
from dicomnode.node.ledger.database import Ledger
from dicomnode.node.ledger.reading import Reader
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

    def has_room_for_results(self) -> bool:
        """The last quarter of the reserve is the ledger's, without which nothing could be delivered or purged."""
        return self.spool.free_bytes() >= self.settings.limits.free_disk_megabytes * MEGABYTE / 4

    @contextmanager
    def changing(self, *numbers: int) -> Iterator[Database]:
        """A transaction, after which those of the jobs that it made delivered or failed are recorded."""
        with self.ledger.transaction() as db:
            reader = Reader(db.conn)
            before = {number: reader.job(number).state for number in numbers}
            yield db
            changed = [job for job in map(reader.job, before) if job.state != before[job.id]]
        for job in changed:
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
