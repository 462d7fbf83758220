"""The ledger's rows and their states."""

import hashlib
import json
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

SCHEMA_VERSION = 1
LEDGER_NAME = "ledger.sqlite"


class JobState(StrEnum):
    """What a worker has in hand stays QUEUED, so that the node's death leaves nothing to undo."""

    QUEUED = "queued"
    SENDING = "sending"
    DELIVERED = "delivered"
    SKIPPED = "skipped"
    REFUSED = "refused"
    FAILED = "failed"
    SUPERSEDED = "superseded"
    MISFILED = "misfiled"
    DISMISSED = "dismissed"


class ResultState(StrEnum):
    WAITING = "waiting"
    UNCOMMITTED = "uncommitted"
    DELIVERED = "delivered"
    FAILED = "failed"
    WITHDRAWN = "withdrawn"


@dataclass(frozen=True)
class Job:
    id: int
    received_at: float
    sender: str
    sop_instance_uid: str
    study_uid: str
    accession: str | None
    accession_digest: str
    details_digest: str | None
    """Of the patient and study details. None where the header could not be read."""
    route: str | None
    destinations: list[str]
    state: JobState
    reason: str | None
    file: str | None
    analysed: bool
    superseded_by: int | None
    prior_due_at: float | None
    prior_attempts: int
    prior_note: str | None
    finished_at: float | None
    purged: bool

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        row.update(analysed=bool(row["analysed"]), purged=bool(row["purged"]), state=JobState(row["state"]))
        row.update(destinations=json.loads(row["destinations"]))
        return cls(**row)


@dataclass(frozen=True)
class ResultFile:
    """A result object in the spool."""

    kind: str
    sop_class_uid: str
    sop_instance_uid: str
    series_uid: str
    study_uid: str
    transfer_syntax: str
    file: str
    """Empty once purged."""


@dataclass(frozen=True)
class Result(ResultFile):
    """A result object that is owed to one destination."""

    id: int
    job: int
    destination: str
    state: ResultState
    reason: str | None
    attempts: int
    due_at: float
    transaction_uid: str | None
    commitment_requests: int


def digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def accession_digest(accession: str) -> str:
    """Lets a study be found after its accession number has been purged."""
    return digest(accession.strip().casefold())
