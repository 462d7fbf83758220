"""A job's way through the ledger. Each function runs inside the caller's transaction.

queued -> sending -> delivered       any of these -> superseded or misfiled, on a corrected resend
queued -> refused                    queued or sending -> failed -> queued or sending, on a retry
skipped                              failed or misfiled -> dismissed, by staff
"""

import json
import time
from dataclasses import dataclass
from typing import Any

from sqlite_utils import Database

from dicomnode.errors import DicomnodeError
from dicomnode.node.ledger.reading import Reader
from dicomnode.node.ledger.records import Job, JobState, ResultState, accession_digest

_SERVED = (JobState.QUEUED, JobState.SENDING, JobState.DELIVERED)
_UNFINISHED = (JobState.QUEUED, JobState.SENDING, JobState.FAILED)


@dataclass(frozen=True)
class Image:
    """What the ledger keeps of a header."""

    sop_instance_uid: str
    study_uid: str = ""
    accession: str = ""
    details_digest: str | None = None


@dataclass(frozen=True)
class Admission:
    job: int
    duplicate: bool = False
    superseded: tuple[int, ...] = ()
    spare_file: str | None = None
    """A file that the ledger does not need."""


def change(db: Database, job: int, state: JobState, reason: str | None = None, **columns: Any) -> None:
    finished_at = None if state in _UNFINISHED else time.time()
    db.table("jobs").update(job, {"state": state, "reason": reason, "finished_at": finished_at, **columns})


def admit(db: Database, image: Image, sender: str, route: str | None, destinations: list[str], file: str) -> Admission:
    """Queue an image for those destinations that are not yet served."""
    current, outdated = _earlier_jobs(db, image)
    served = {title for job in current if job.state in _SERVED for title in job.destinations}
    unserved = [title for title in destinations if title not in served]
    if not unserved:
        return Admission(next(job.id for job in current if job.state in _SERVED), duplicate=True, spare_file=file)
    # The job that came to nothing goes on with the new copy, so that its results keep their UIDs.
    for job in current:
        if job.state not in (*_SERVED, JobState.SKIPPED) and set(unserved) == set(job.destinations):
            db.execute("DELETE FROM results WHERE job = ? AND file = '' AND state != 'delivered'", [job.id])
            restored = {"file": file, "purged": False, "accession": image.accession, "sender": sender}
            db.table("jobs").update(job.id, restored | ({"analysed": False} if job.purged else {}))
            _resume(db, job.id)
            return Admission(job.id, spare_file=job.file)
    number = _insert(db, image, sender, route=route, destinations=json.dumps(unserved), file=file)
    return Admission(number, superseded=_supersede(db, outdated, number))


def record_unanalysed(db: Database, image: Image, sender: str, state: JobState, reason: str) -> Admission:
    """Note an object that is skipped or refused on arrival."""
    current, outdated = _earlier_jobs(db, image)
    for job in current:
        if (job.state, job.reason, job.sender) == (state, reason, sender) and not outdated:
            return Admission(job.id)
    number = _insert(db, image, sender, destinations="[]")
    change(db, number, state, reason)
    return Admission(number, superseded=_supersede(db, outdated, number))


def _earlier_jobs(db: Database, image: Image) -> tuple[list[Job], list[Job]]:
    """This image's jobs with the same details, and those with others."""
    jobs = Reader(db.conn).jobs("sop_instance_uid = ? AND superseded_by IS NULL", image.sop_instance_uid)
    current = [job for job in jobs if job.details_digest == image.details_digest]
    return current, [job for job in jobs if image.details_digest and job.destinations and job not in current]


def _insert(db: Database, image: Image, sender: str, **columns: Any) -> int:
    row = vars(image) | columns | {"accession_digest": accession_digest(image.accession), "sender": sender}
    number: int = db.table("jobs").insert(row | {"received_at": time.time(), "state": JobState.QUEUED}).last_rowid  # type: ignore[assignment]
    return number


def _supersede(db: Database, outdated: list[Job], successor: int) -> tuple[int, ...]:
    for job in outdated:
        _withdraw(db, job.id)
        # Even a result that is still waiting may have arrived, with only its answer lost.
        if Reader(db.conn).results_of(job.id):
            state, advice = JobState.MISFILED, "Its results carry the old details: remove them from the PACS."
        else:
            state, advice = JobState.SUPERSEDED, "It had no results."
        reason = f"The image came again with corrected details, as job {successor}. {advice}"
        change(db, job.id, state, reason, superseded_by=successor, prior_due_at=None)
    return tuple(job.id for job in outdated)


def _withdraw(db: Database, job: int) -> None:
    db.execute(
        "UPDATE results SET state = CASE state WHEN 'uncommitted' THEN 'delivered' ELSE 'withdrawn' END"
        " WHERE job = ? AND state != 'delivered'",
        [job],
    )


def end_analysis(db: Database, number: int, state: JobState, reason: str | None, wants_prior: bool) -> str | None:
    """Move a queued job on to SENDING, REFUSED or FAILED. Gives the image's file if it is no longer needed."""
    job = Reader(db.conn).job(number)
    if job.state != JobState.QUEUED:
        return None
    if state == JobState.REFUSED:
        change(db, number, state, reason, file=None)
        return job.file
    analysed = state == JobState.SENDING
    change(db, number, state, reason, analysed=analysed, prior_due_at=time.time() if analysed and wants_prior else None)
    settle(db, number)
    return None


def settle(db: Database, number: int) -> None:
    """Give an analysed job the state that follows from its results."""
    reader = Reader(db.conn)
    job = reader.job(number)
    if not job.analysed or job.state not in (JobState.SENDING, JobState.FAILED, JobState.DELIVERED):
        return
    owed = [result for result in reader.results_of(number) if result.state != ResultState.DELIVERED]
    if failed := [result for result in owed if result.state == ResultState.FAILED]:
        change(db, number, JobState.FAILED, " ".join(f"{r.kind} to {r.destination}: {r.reason}" for r in failed))
    else:
        change(db, number, JobState.SENDING if owed else JobState.DELIVERED)


def retry(db: Database, number: int) -> None:
    job = Reader(db.conn).job(number)
    if job.state not in _UNFINISHED:
        raise DicomnodeError(f"Job {number} is {job.state}. Only a failed or waiting job can be tried again.")
    _resume(db, number)


def _resume(db: Database, number: int) -> None:
    db.execute(
        "UPDATE results SET state = 'waiting', attempts = 0, due_at = 0, commitment_requests = 0"
        " WHERE job = ? AND state IN ('waiting', 'failed', 'withdrawn')",
        [number],
    )
    change(db, number, JobState.SENDING if Reader(db.conn).job(number).analysed else JobState.QUEUED)
    settle(db, number)


def dismiss(db: Database, number: int) -> None:
    job = Reader(db.conn).job(number)
    if job.state not in (JobState.FAILED, JobState.MISFILED):
        raise DicomnodeError(f"Job {number} is {job.state}. Only a failed or misfiled job can be dismissed.")
    _withdraw(db, number)
    change(db, number, JobState.DISMISSED, job.reason, prior_due_at=None)


def purge(db: Database, finished_before: float, limit: int) -> dict[int, set[str]]:
    """Forget the patient data of jobs that owe nothing more. Gives the files of each, to be deleted."""
    reader, files = Reader(db.conn), {}
    for job in reader.jobs("purged = 0 AND finished_at <= ? AND +prior_due_at IS NULL LIMIT ?", finished_before, limit):
        files[job.id] = {name for name in (job.file, *(result.file for result in reader.results_of(job.id))) if name}
        db.execute("UPDATE jobs SET purged = 1, accession = NULL, file = NULL WHERE id = ?", [job.id])
        db.execute("UPDATE results SET file = '' WHERE job = ?", [job.id])
    return files
