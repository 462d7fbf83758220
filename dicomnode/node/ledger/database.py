"""Opening the ledger, and its transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlite_utils import Database

from dicomnode.errors import DicomnodeError
from dicomnode.node.ledger.reading import Reader, require_known_version
from dicomnode.node.ledger.records import LEDGER_NAME
from dicomnode.node.ledger.schema import migrations


class Ledger:
    """One connection for all threads. A transaction is on the disk when its block ends."""

    def __init__(self, data_dir: Path) -> None:
        path = data_dir / LEDGER_NAME
        self._lock = threading.RLock()
        try:
            path.touch(0o600)
            self._db = Database(sqlite3.connect(path, timeout=30, check_same_thread=False), execute_plugins=False)
            require_known_version(self._db.conn, path)
            self._db.enable_wal()
            for pragma in ("synchronous = FULL", "secure_delete = ON", "foreign_keys = ON"):
                self._db.execute(f"PRAGMA {pragma}")
            migrations.apply(self._db)
        except (OSError, sqlite3.Error) as error:
            raise DicomnodeError(f"Cannot open the ledger {path}: {error}.") from error

    @contextmanager
    def transaction(self) -> Iterator[Database]:
        # IMMEDIATE waits for another process's write, where a deferred transaction would fail midway.
        with self._lock, self._db.conn:
            self._db.conn.execute("BEGIN IMMEDIATE")
            yield self._db

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        with self._lock:
            yield Reader(self._db.conn)

    def erase_old_pages(self) -> None:
        """The write-ahead log keeps earlier versions of purged rows until it is emptied."""
        with self._lock:
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._db.close()
