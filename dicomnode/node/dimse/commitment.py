"""Asking a PACS to commit to keeping the results (PS3.4 annex J). Until it does, they count as owed."""

import time

from pydicom import Dataset
from pydicom.uid import generate_uid
from pynetdicom import build_context, evt

from dicomnode.config import Peer
from dicomnode.node.core import LOOK_AGAIN_SECONDS, Core
from dicomnode.node.dimse.calling import Caller
from dicomnode.node.errors import PeerError
from dicomnode.node.header import text
from dicomnode.node.ledger import results
from dicomnode.node.ledger.records import Result, ResultState

STORAGE_COMMITMENT = "1.2.840.10008.1.20.1"
_WELL_KNOWN_INSTANCE = "1.2.840.10008.1.20.1.1"
_REQUEST = 1

MAX_REQUESTS = 11
FIRST_WAIT_SECONDS = 60
"""It doubles with each request, since some archives commit only overnight: 34 hours in all."""
_BATCH = 100
_HOLD_OPEN_SECONDS = 2


class CommitmentClerk:
    def __init__(self, core: Core, peer: Peer) -> None:
        self._core, self._peer, self._caller = core, peer, Caller(core.settings, peer)
        self._failures = 0

    def step(self) -> float:
        core, title = self._core, self._peer.ae_title
        with core.ledger.reading() as reader:
            due = reader.results(
                "state = 'uncommitted' AND destination = ? AND due_at <= ? ORDER BY due_at LIMIT ?",
                *(title, time.time(), _BATCH),
            )
        if spent := [result for result in due if result.commitment_requests >= MAX_REQUESTS]:
            reason = "The peer took it, but never confirmed storage commitment. Check that it can call the node back."
            with core.changing(*(result.job for result in spent)) as db:
                for result in spent:
                    results.change(db, result, ResultState.FAILED, reason)
            return 0
        if not due:
            return LOOK_AGAIN_SECONDS
        try:
            self._request(due)
        except PeerError as error:
            self._failures += 1
            core.monitor.peer_failed(title, str(error))
            return results.backoff(self._failures)
        self._failures = 0
        core.monitor.peer_answered(title)
        return 0

    def _request(self, due: list[Result]) -> None:
        core, request = self._core, Dataset()
        request.TransactionUID = generate_uid(None)
        request.ReferencedSOPSequence = [Dataset() for _ in due]
        for item, result in zip(request.ReferencedSOPSequence, due, strict=True):
            item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = result.sop_class_uid, result.sop_instance_uid
        handlers = [(evt.EVT_N_EVENT_REPORT, take_report, [core, self._peer])]
        with self._caller.session([build_context(STORAGE_COMMITMENT)], handlers=handlers) as association:
            # The report may come before the answer to the request does.
            with core.ledger.transaction() as db:
                for result in due:
                    results.change(
                        *(db, result, ResultState.UNCOMMITTED),
                        transaction_uid=request.TransactionUID,
                        commitment_requests=result.commitment_requests + 1,
                        due_at=time.time() + FIRST_WAIT_SECONDS * 2**result.commitment_requests,
                    )
            answer, _ = association.send_n_action(request, _REQUEST, STORAGE_COMMITMENT, _WELL_KNOWN_INSTANCE)
            if answer.get("Status") != 0:
                raise PeerError("The peer refuses storage commitment. Allow it there, or turn commitment off.")
            # A peer may report on this association while it is open, and otherwise calls back.
            # Releasing as soon as a report is in would overtake the answer to it, and stall both ends.
            core.stopping.wait(_HOLD_OPEN_SECONDS)


def take_report(event: evt.Event, core: Core, peer: Peer) -> tuple[int, None]:
    report = event.event_information
    kept, lost = (
        {text(item, "ReferencedSOPInstanceUID") for item in report.get(keyword, ())}
        for keyword in ("ReferencedSOPSequence", "FailedSOPSequence")
    )
    with core.ledger.reading() as reader:
        asked = reader.results(
            "state = 'uncommitted' AND destination = ? AND transaction_uid = ?",
            *(peer.ae_title, text(report, "TransactionUID")),
        )
    with core.changing(*(result.job for result in asked)) as db:
        for result in asked:
            if result.sop_instance_uid in lost:
                results.postpone(db, result, "The peer took it, but then denied storage commitment.", lasting=True)
            elif result.sop_instance_uid in kept:
                results.change(db, result, ResultState.DELIVERED)
    for result in asked:
        if result.sop_instance_uid in lost | kept:
            name = "commitment-denied" if result.sop_instance_uid in lost else "committed"
            core.monitor.record(name, job=result.job, peer=peer.ae_title, instance=result.sop_instance_uid)
    return 0, None
