"""A result's way through the ledger. Each function runs inside the caller's transaction.

waiting -> delivered                      waiting -> waiting, later, while the peer may yet take it
waiting -> uncommitted -> delivered       uncommitted -> waiting, where the peer has lost it
waiting or uncommitted -> failed          any but delivered -> withdrawn, with its job
"""

import time
from collections.abc import Sequence
from typing import Any

from sqlite_utils import Database

from dicomnode.node.ledger.jobs import settle
from dicomnode.node.ledger.reading import Reader
from dicomnode.node.ledger.records import JobState, Result, ResultFile, ResultState

MAX_REFUSALS = 5
LONGEST_WAIT_SECONDS = 60


def backoff(attempts: int) -> float:
    """Seconds to wait after so many failures in a row."""
    return float(min(2 ** min(attempts - 1, 16), LONGEST_WAIT_SECONDS))


def add(db: Database, number: int, made: ResultFile, destinations: Sequence[str]) -> bool:
    """Owe an object to each destination that has none of its kind for this image. Says whether the file is needed."""
    reader = Reader(db.conn)
    job = reader.job(number)
    if job.superseded_by or job.state == JobState.DISMISSED:
        return False
    # A job that failed for one destination has served the others, and a resend may make a new job for them.
    earlier = reader.results(
        "job IN (SELECT id FROM jobs WHERE sop_instance_uid = ? AND superseded_by IS NULL)"
        " AND kind = ? AND (job = ? OR state != 'withdrawn')",
        *(job.sop_instance_uid, made.kind, number),
    )
    served = {result.destination for result in earlier}
    row = vars(made) | {"job": number, "state": ResultState.WAITING, "due_at": time.time()}
    rows = [row | {"destination": title} for title in destinations if title not in served]
    db.table("results").insert_all(rows)
    settle(db, number)
    return bool(rows)


def change(db: Database, result: Result, state: ResultState, reason: str | None = None, **columns: Any) -> None:
    # A result may be withdrawn or reported on while it is on its way. Then only its arrival is news.
    now = next(iter(Reader(db.conn).results("id = ?", result.id)), None)
    if now and now.state == result.state:
        db.table("results").update(result.id, {"state": state, "reason": reason, **columns})
        settle(db, result.job)
    elif now and now.state == ResultState.WITHDRAWN and state in (ResultState.DELIVERED, ResultState.UNCOMMITTED):
        db.table("results").update(result.id, {"state": ResultState.DELIVERED})


def postpone(db: Database, result: Result, reason: str, lasting: bool) -> None:
    """Send it again later. A `lasting` reason, which time alone will not mend, soon makes it a failure."""
    attempts = result.attempts + 1
    state = ResultState.FAILED if lasting and attempts >= MAX_REFUSALS else ResultState.WAITING
    change(db, result, state, reason, attempts=attempts, due_at=time.time() + backoff(attempts), transaction_uid=None)


def resume(db: Database) -> None:
    """At a start: make all that waits due at once."""
    db.execute("UPDATE results SET due_at = 0 WHERE state IN ('waiting', 'uncommitted')")


def follow_peers(db: Database, destinations: Sequence[str], committing: Sequence[str]) -> None:
    """End the wait for what no peer will take or commit to any more, as after a change to them or a retry."""
    reader = Reader(db.conn)
    for state, possible in ((ResultState.WAITING, destinations), (ResultState.UNCOMMITTED, committing)):
        for title in reader.owed(state).keys() - set(possible):
            for result in reader.results("state = ? AND destination = ?", state, title):
                if title in destinations:
                    change(db, result, ResultState.DELIVERED)
                else:
                    change(db, result, ResultState.FAILED, "The peer is no longer in the configuration.")
