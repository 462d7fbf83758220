"""Questions to the ledger, each answered from an index. Importing sqlite-utils would double `jobs`'s start-up."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from dicomnode.errors import DicomnodeError
from dicomnode.node.ledger.records import (
    LEDGER_NAME,
    SCHEMA_VERSION,
    Job,
    JobState,
    Result,
    ResultState,
    accession_digest,
)

OPEN_STATES = (JobState.QUEUED, JobState.SENDING, JobState.FAILED, JobState.MISFILED)


class Reader:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def _rows(self, sql: str, *values: object) -> list[dict[str, Any]]:
        cursor = self._connection.execute(sql, values)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def jobs(self, where: str, *values: object) -> list[Job]:
        return [Job.from_row(row) for row in self._rows(f"SELECT * FROM jobs WHERE {where}", *values)]

    def results(self, where: str, *values: object) -> list[Result]:
        rows = self._rows(f"SELECT * FROM results WHERE {where}", *values)
        for row in rows:
            row["state"] = ResultState(row["state"])
        return [Result(**row) for row in rows]

    def job(self, number: int) -> Job:
        if found := self.jobs("id = ?", number):
            return found[0]
        raise DicomnodeError(f"There is no job {number}. `dicomnode jobs` lists them.")

    def results_of(self, job: int) -> list[Result]:
        return self.results("job = ? ORDER BY id", job)

    def latest(self, limit: int, state: JobState | None = None, accession: str | None = None) -> list[Job]:
        terms: dict[str, object] = {}
        if accession is not None:
            terms["accession_digest = ?"] = accession_digest(accession)
        if state:
            # The plus keeps SQLite on the accession's index, which is by far the more selective.
            terms["+state = ?" if terms else "state = ?"] = state
        return self.jobs(f"{' AND '.join(terms) or 1} ORDER BY id DESC LIMIT ?", *terms.values(), limit)

    def open_jobs(self) -> dict[JobState, int]:
        count = "SELECT count(*) AS jobs FROM jobs WHERE state = ?"
        return {state: self._rows(count, state)[0]["jobs"] for state in OPEN_STATES}

    def oldest_unfinished(self) -> float | None:
        """When the image came that has waited longest."""
        oldest = [self.jobs("state = ? ORDER BY id LIMIT 1", state) for state in (JobState.QUEUED, JobState.SENDING)]
        return min((jobs[0].received_at for jobs in oldest if jobs), default=None)

    def owed(self, state: ResultState) -> dict[str, int]:
        """How many results each destination has in `state`."""
        rows = self._rows("SELECT destination, count(*) AS n FROM results WHERE state = ? GROUP BY 1", state)
        return {row["destination"]: row["n"] for row in rows}

    def predecessors(self, job: Job, destination: str) -> list[Result]:
        """The latest results that `destination` was meant to get for this image, under its old details."""
        earlier = self.results(
            "destination = ? AND job IN (SELECT id FROM jobs WHERE sop_instance_uid = ? AND superseded_by <= ?)"
            " ORDER BY job, id",
            destination,
            job.sop_instance_uid,
            job.id,
        )
        return [result for result in earlier if result.job == earlier[-1].job]

    def files(self) -> set[str]:
        """Every file of the spool that is still needed."""
        rows = self._rows(
            "SELECT jobs.file AS image, results.file AS result FROM jobs INDEXED BY jobs_unpurged"
            " LEFT JOIN results ON results.job = jobs.id WHERE purged = 0"
        )
        return {name for row in rows for name in row.values() if name}


def require_known_version(connection: sqlite3.Connection, path: Path) -> None:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > SCHEMA_VERSION:
        raise DicomnodeError(
            f"{path} has schema version {version}, and this dicomnode knows {SCHEMA_VERSION}. Install the newer one."
        )


@contextmanager
def read_ledger(data_dir: Path) -> Iterator[Reader]:
    """Works whether or not the node is running."""
    path = data_dir / LEDGER_NAME
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=30)) as connection:
            require_known_version(connection, path)
            yield Reader(connection)
    except sqlite3.Error as error:
        raise DicomnodeError(
            f"Cannot read the ledger {path}: {error}. Run this as the node's account, once `dicomnode serve` has run."
        ) from error
