"""Comparing an analysed image with the patient's latest earlier one.

It has a thread and a low-priority worker of its own, so that it can neither delay nor change the main results.
"""

import time
from dataclasses import replace

from pydicom import dcmread

from dicomnode.node.core import LOOK_AGAIN_SECONDS, Core
from dicomnode.node.dimse.retrieval import Archive, Doorstep, why_no_query
from dicomnode.node.errors import PeerError, UnavailableError
from dicomnode.node.header import text
from dicomnode.node.ledger.records import Job
from dicomnode.node.logs import describe
from dicomnode.node.work.launcher import Launcher
from dicomnode.node.work.messages import Done, Postponed
from dicomnode.node.work.worker import Worker, task_for

MAX_ATTEMPTS = 12
FIRST_WAIT_SECONDS = 30
"""It doubles with each attempt: 17 hours in all."""
_WORKER_NUMBER = -1
_TIME_ALLOWANCE = 10
"""Times an analysis's limit, for two images on what the other workers leave."""


class PriorComparer:
    def __init__(self, core: Core, launcher: Launcher, doorstep: Doorstep) -> None:
        self._core = core
        self.worker = Worker(core, launcher, _WORKER_NUMBER, background=True)
        peers = [peer for peer in core.settings.peers if peer.priors != "off"]
        self._archives = {peer.ae_title: Archive(core, peer, doorstep) for peer in peers}

    def step(self) -> float:
        core = self._core
        with core.ledger.reading() as reader:
            due = reader.jobs("prior_due_at <= ? ORDER BY prior_due_at LIMIT 1", time.time())
        if not due:
            return LOOK_AGAIN_SECONDS
        (job,), again = due, None
        try:
            note = self._compare(job)
        except (PeerError, UnavailableError) as error:
            if core.stopping.is_set():
                return LOOK_AGAIN_SECONDS
            note = str(error)
            if job.prior_attempts + 1 < MAX_ATTEMPTS:
                again = time.time() + FIRST_WAIT_SECONDS * 2**job.prior_attempts
        except Exception as error:
            note = describe(error)
        with core.ledger.transaction() as db:
            db.execute(
                "UPDATE jobs SET prior_due_at = ?, prior_attempts = prior_attempts + 1, prior_note = ?"
                " WHERE id = ? AND prior_due_at IS NOT NULL",
                [again, note, job.id],
            )
        core.monitor.record("prior", job=job.id, outcome=note)
        return 0

    def _compare(self, job: Job) -> str:
        """What came of it, in words."""
        core, archive = self._core, self._archives.get(job.sender)
        if not archive:
            return "Priors have been turned off."
        task = task_for(core, job)
        current = dcmread(task.image, stop_before_pixels=True)
        if reason := why_no_query(current):
            return reason
        note = "The peer has no earlier image of this patient."
        for candidate in archive.candidates(current):
            if core.stopping.is_set():
                raise UnavailableError("The node is stopping.")
            if not (prior := archive.fetch(current, candidate)):
                continue
            uid = text(candidate, "SOPInstanceUID")
            try:
                core.monitor.record("retrieved", job=job.id, peer=job.sender, instance=uid)
                seconds = _TIME_ALLOWANCE * core.settings.analysis.timeout_seconds
                outcome = self.worker.run(job, replace(task, prior=prior), seconds)
            finally:
                prior.unlink()
            if isinstance(outcome, Postponed):
                raise UnavailableError(outcome.reason)
            if isinstance(outcome, Done):
                return f"Compared with {uid}."
            note = f"No earlier image could be compared. The last one tried: {outcome.reason}"
        return note
