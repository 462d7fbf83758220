"""From an arrival, by DICOM or DICOMweb, to a job. An image is acknowledged only once it is on the disk."""

import logging
import sqlite3
import time

from pydicom import Dataset

from dicomnode.config import Peer
from dicomnode.imaging.dicom_file import refusing
from dicomnode.imaging.triage import skip_reason
from dicomnode.node.arrival import CANNOT_UNDERSTAND, OUT_OF_RESOURCES, Announcement, Arrival, Refusal
from dicomnode.node.core import Core
from dicomnode.node.header import DAMAGED, identify
from dicomnode.node.ledger import jobs
from dicomnode.node.ledger.records import JobState
from dicomnode.node.logs import describe
from dicomnode.node.routing import Decision, decide


class Intake:
    """`arrival` takes the bytes, and `accept` then decides the answer."""

    def __init__(self, core: Core, sender: Peer, announced: Announcement) -> None:
        self._core, self._sender = core, sender.ae_title
        self._decision = Decision()
        self.arrival = Arrival(core, announced, self._wanted)

    def _wanted(self, header: Dataset) -> bool:
        with self._core.ledger.reading() as reader:
            own = reader.results("sop_instance_uid = ? LIMIT 1", self.arrival.announced.sop_instance_uid)
        if own:
            self._decision = Decision(skip="It is one of this node's own results.")
        else:
            with refusing(DAMAGED):
                self._decision = decide(self._core.settings, self._sender, header)
        return not self._decision.skip

    def accept(self) -> Refusal | None:
        arrival, monitor = self.arrival, self._core.monitor
        monitor.peers[self._sender].heard_at = time.time()
        try:
            if arrival.path:
                self._queue(arrival.path.name)
                return None
            refusal = self._note()
        except (OSError, sqlite3.Error) as error:
            arrival.discard()
            if self._decision.skip:  # Nothing of it is needed, so its send must not fail.
                monitor.record("skipped", peer=self._sender, reason=self._decision.skip)
                return None
            refusal = Refusal(OUT_OF_RESOURCES, f"The image could not be recorded: {describe(error)}")
        if refusal and refusal.status == OUT_OF_RESOURCES:
            uid = arrival.announced.sop_instance_uid
            monitor.record("turned-away", logging.ERROR, peer=self._sender, instance=uid, reason=refusal.reason)
        return refusal

    def _image(self) -> jobs.Image:
        header, uid = self.arrival.header, self.arrival.announced.sop_instance_uid
        return jobs.Image(uid) if header is None else identify(header, uid)

    def _queue(self, file: str) -> None:
        core, image, decision, watch = self._core, self._image(), self._decision, self.arrival.watch
        watch.lap("receive")
        core.spool.make_durable(file)
        with core.ledger.transaction() as db:
            admission = jobs.admit(db, image, self._sender, decision.route, list(decision.destinations), file)
        watch.lap("record")
        self.arrival.path = None  # The file is the ledger's now.
        self._record("duplicate" if admission.duplicate else "received", admission, image, seconds=watch.seconds)
        core.queued.ring()
        core.spool.remove([admission.spare_file])

    def _note(self) -> Refusal | None:
        refusal, skip = self.arrival.refusal, self._decision.skip
        if refusal and refusal.status != CANNOT_UNDERSTAND:
            return refusal
        if refusal and self.arrival.header is None:
            # A report or a volume may pass any limit, and must not fail the study's send for it.
            known = Dataset()
            known.SOPClassUID = self.arrival.announced.sop_class_uid
            if skip := skip_reason(known):
                refusal = None
        state, reason = (JobState.REFUSED, refusal.reason) if refusal else (JobState.SKIPPED, str(skip))
        image = self._image()
        with self._core.ledger.transaction() as db:
            admission = jobs.record_unanalysed(db, image, self._sender, state, reason)
        self._record(state, admission, image, reason=reason)
        return refusal

    def _record(
        self,
        event: str,
        admission: jobs.Admission,
        image: jobs.Image,
        seconds: dict[str, float] | None = None,
        reason: str | None = None,
    ) -> None:
        monitor, uid, route = self._core.monitor, image.sop_instance_uid, self._decision.route
        monitor.record(
            event, seconds=seconds, job=admission.job, peer=self._sender, instance=uid, route=route, reason=reason
        )
        for earlier in admission.superseded:
            monitor.record("corrected", logging.WARNING, job=earlier, successor=admission.job)
