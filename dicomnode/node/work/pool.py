"""Giving queued jobs to workers, oldest first."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from dicomnode.errors import DicomnodeError
from dicomnode.node.core import LOOK_AGAIN_SECONDS, Core, Loop
from dicomnode.node.ledger import jobs
from dicomnode.node.ledger.records import Job, JobState
from dicomnode.node.work.launcher import Launcher
from dicomnode.node.work.messages import Done, Failed, Outcome, Postponed, Ready, Refused
from dicomnode.node.work.worker import Worker, task_for

_PAUSE_SECONDS = 5


class Pool:
    def __init__(self, core: Core, launcher: Launcher, give_up: Callable[[str], None]) -> None:
        """`give_up` is told if the very first workers cannot start, for that is a mistake in the set-up."""
        self._core, self._launcher, self._give_up = core, launcher, give_up
        self._workers: list[Worker] = []
        self._loops: list[Loop] = []
        self._lock = threading.Lock()
        self._in_hand: set[int] = set()
        self._in_networks: set[int] = set()
        self._has_worked = False

    def start(self) -> None:
        self._grow()

    def drain(self, deadline: float) -> None:
        """Let the jobs in hand finish. One that the deadline cuts off stays queued."""
        with self._lock:
            for worker, loop in zip(self._workers, self._loops, strict=True):
                loop.stop()
                if not worker.ready:
                    worker.kill()
        for worker, loop in zip(self._workers, self._loops, strict=True):
            loop.finish(deadline)
            worker.kill()

    def _grow(self) -> None:
        with self._lock:
            while len(self._workers) < self._launcher.workers_wanted and not self._core.stopping.is_set():
                worker = Worker(self._core, self._launcher, len(self._workers))
                self._workers.append(worker)
                self._loops.append(Loop("analysis", self._core.queued, partial(self._step, worker)))
                self._loops[-1].start()

    def _step(self, worker: Worker) -> float:
        answer = worker.prepare()
        if not isinstance(answer, Ready):
            if isinstance(answer, Failed) and not self._has_worked:
                self._give_up(answer.reason)
            return self._pause()
        self._has_worked = True
        self._grow()
        job, rivals = self._claim()
        if not job:
            return LOOK_AGAIN_SECONDS
        try:
            waited = time.time() - job.received_at
            outcome = self._analyse(worker, job, rivals)
            if not isinstance(outcome, Postponed):
                self._conclude(job, outcome, waited)
                return 0
        finally:
            with self._lock:
                self._in_hand.discard(job.id)
                self._in_networks.discard(job.id)
        return self._pause()

    def _pause(self) -> float:
        """Not a wait for the bell, which every new image rings."""
        return _PAUSE_SECONDS if self._core.stopping.wait(_PAUSE_SECONDS) else 0

    def _claim(self) -> tuple[Job | None, int]:
        """A job, and how many others will want the cores beside it."""
        with self._lock, self._core.ledger.reading() as reader:
            queued = reader.jobs("state = 'queued' ORDER BY id LIMIT ?", 2 * len(self._workers))
            waiting = [job for job in queued if job.id not in self._in_hand]
            if not waiting:
                return None, 0
            self._in_hand.add(waiting[0].id)
            rivals = min(len(self._in_networks) + len(waiting), len(self._workers)) - 1
            self._in_networks.add(waiting[0].id)
            return waiting[0], rivals

    def _analyse(self, worker: Worker, job: Job, rivals: int) -> Outcome:
        try:
            task = replace(task_for(self._core, job), rivals=rivals)
        except DicomnodeError as error:
            return Failed(str(error))
        seconds = self._core.settings.analysis.timeout_seconds
        return worker.run(job, task, seconds, lambda: self._in_networks.discard(job.id))

    def _conclude(self, job: Job, outcome: Done | Refused | Failed, waited: float) -> None:
        core, sender = self._core, self._core.settings.peer(job.sender)
        state = {Done: JobState.SENDING, Refused: JobState.REFUSED, Failed: JobState.FAILED}[type(outcome)]
        reason = None if isinstance(outcome, Done) else outcome.reason
        if isinstance(outcome, Done):
            core.monitor.record("analysed", seconds={"wait": waited, **outcome.seconds}, job=job.id)
        with core.changing(job.id) as db:
            spare = jobs.end_analysis(db, job.id, state, reason, bool(sender and sender.priors != "off"))
        core.spool.remove([spare])
        if isinstance(outcome, Refused):
            core.monitor.record("refused", job=job.id, reason=reason)
        core.analysed.ring()
