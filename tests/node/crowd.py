"""A ledger after years of work, and everything that the node and its commands ask of it."""

import time

from dicomnode.node.ledger import jobs, results
from dicomnode.node.ledger.reading import Reader
from dicomnode.node.ledger.records import JobState, ResultState, accession_digest, digest


def fill(ledger, size):
    """Delivered and purged jobs with three results each, but for the last hundred, which wait or have failed."""
    with ledger.transaction() as db:
        db.conn.create_function("accession_digest", 1, accession_digest)
        db.conn.create_function("digest", 1, digest)
        db.execute(
            """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :size)
            INSERT INTO jobs (id, received_at, sender, sop_instance_uid, study_uid, accession_digest, details_digest,
                              destinations, state, analysed, finished_at, purged)
            SELECT i, i, 'PACS', printf('2.25.1%038d', i), printf('2.25.2%038d', i), accession_digest('A' || i),
                   digest(i), '["PACS"]', iif(i <= :size - 100, 'delivered', iif(i % 2, 'failed', 'sending')), 1,
                   iif(i <= :size - 100, i, NULL), i <= :size - 100 FROM n""",
            {"size": size},
        )
        db.execute(
            """INSERT INTO results (job, destination, kind, sop_class_uid, sop_instance_uid, series_uid, study_uid,
                                    transfer_syntax, file, state, due_at)
            SELECT id, 'PACS', kind, '1.2.840.10008.5.1.4.1.1.66.4', sop_instance_uid || n, study_uid || n, study_uid,
                   '1.2.840.10008.1.2.1', '', iif(state = 'sending', 'waiting', state), id
            FROM jobs CROSS JOIN (SELECT 'seg' AS kind, 1 AS n UNION SELECT 'sr', 2 UNION SELECT 'overlay', 3)"""
        )


def _overview(db):
    reader = Reader(db.conn)
    return reader.open_jobs(), reader.oldest_unfinished(), reader.owed(ResultState.WAITING)


def _admit(db):
    job = jobs.admit(db, jobs.Image(f"2.25.1{500:038d}", details_digest="new"), "PACS", None, ["PACS"], "file").job
    return Reader(db.conn).predecessors(Reader(db.conn).job(job), "PACS")


QUESTIONS = {
    "latest jobs": lambda db: [Reader(db.conn).results_of(job.id) for job in Reader(db.conn).latest(50)],
    "by accession": lambda db: Reader(db.conn).latest(50, JobState.DELIVERED, "A500"),
    "failures": lambda db: Reader(db.conn).latest(50, JobState.FAILED),
    "retry": lambda db: jobs.retry(db, Reader(db.conn).latest(1, JobState.FAILED)[0].id),
    "metrics and status": _overview,
    "admit a corrected image": _admit,
    "start": lambda db: (results.resume(db), results.follow_peers(db, ["PACS"], []), Reader(db.conn).files()),
    "purge": lambda db: jobs.purge(db, time.time(), 200),
}
