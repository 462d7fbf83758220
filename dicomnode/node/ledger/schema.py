"""The tables. A change is a new migration that raises the version; one that has shipped is never edited."""

from sqlite_utils import Database, Migrations

migrations = Migrations("ledger")


@migrations()
def jobs_and_results(db: Database) -> None:
    db.executescript("""
        CREATE TABLE jobs (
            id INTEGER PRIMARY KEY,
            received_at REAL NOT NULL,
            sender TEXT NOT NULL,
            sop_instance_uid TEXT NOT NULL,
            study_uid TEXT NOT NULL,
            accession TEXT,
            accession_digest TEXT NOT NULL,
            details_digest TEXT,
            route TEXT,
            destinations TEXT NOT NULL,
            state TEXT NOT NULL,
            reason TEXT,
            file TEXT,
            analysed INTEGER NOT NULL DEFAULT 0,
            superseded_by INTEGER REFERENCES jobs,
            prior_due_at REAL,
            prior_attempts INTEGER NOT NULL DEFAULT 0,
            prior_note TEXT,
            finished_at REAL,
            purged INTEGER NOT NULL DEFAULT 0
        );
        CREATE INDEX jobs_by_state ON jobs (state);
        CREATE INDEX jobs_by_instance ON jobs (sop_instance_uid);
        CREATE INDEX jobs_by_accession ON jobs (accession_digest);
        CREATE INDEX jobs_wanting_priors ON jobs (prior_due_at) WHERE prior_due_at IS NOT NULL;
        CREATE INDEX jobs_unpurged ON jobs (finished_at) WHERE purged = 0;

        CREATE TABLE results (
            id INTEGER PRIMARY KEY,
            job INTEGER NOT NULL REFERENCES jobs,
            destination TEXT NOT NULL,
            kind TEXT NOT NULL,
            sop_class_uid TEXT NOT NULL,
            sop_instance_uid TEXT NOT NULL,
            series_uid TEXT NOT NULL,
            study_uid TEXT NOT NULL,
            transfer_syntax TEXT NOT NULL,
            file TEXT NOT NULL,
            state TEXT NOT NULL,
            reason TEXT,
            attempts INTEGER NOT NULL DEFAULT 0,
            due_at REAL NOT NULL,
            transaction_uid TEXT,
            commitment_requests INTEGER NOT NULL DEFAULT 0,
            UNIQUE (job, destination, kind)
        );
        CREATE INDEX results_by_instance ON results (sop_instance_uid);
        CREATE INDEX results_by_turn ON results (state, destination, due_at);

        PRAGMA user_version = 1;
    """)
