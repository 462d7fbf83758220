"""The log and the audit trail. Neither ever holds a patient's name or ID."""

import json
import logging
import os
import re
import sqlite3
import traceback
import warnings
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from dicomnode.config import LogSettings
from dicomnode.errors import DicomnodeError

logger = logging.getLogger("dicomnode.node")


def log(event: str, level: int = logging.INFO, **fields: object) -> None:
    logger.log(level, event, extra={"fields": {name: value for name, value in fields.items() if value is not None}})


def describe(error: BaseException) -> str:
    """What went wrong. A library's message may quote a header, so only its kind and place are told."""
    if isinstance(error, DicomnodeError | sqlite3.Error):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.strerror or type(error).__name__}."
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    return f"{type(error).__name__} at {' < '.join(f'{Path(f.filename).name}:{f.lineno}' for f in reversed(frames))}."


def timestamp(seconds: float | None = None) -> str:
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        words = [timestamp(record.created), record.levelname, record.getMessage()]
        for name, value in getattr(record, "fields", {}).items():
            # Quoted, a peer's text cannot pose as another field or line.
            words.append(f"{name}={value if re.fullmatch(r'[-:/.a-zA-Z0-9_]+', str(value)) else json.dumps(value)}")
        return " ".join(words)


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        head = {"time": timestamp(record.created), "level": record.levelname.lower(), "event": record.getMessage()}
        return json.dumps(head | getattr(record, "fields", {}))


def start_logging(settings: LogSettings) -> None:
    """To standard error. The libraries are silenced, since they quote the values that they dislike."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if settings.format == "json" else _Text())
    own = logging.getLogger("dicomnode")
    own.handlers, own.propagate = [handler], False
    own.setLevel(settings.level.upper())
    logging.root.handlers = [logging.NullHandler()]
    logging.root.setLevel(logging.CRITICAL)
    warnings.simplefilter("ignore")


class AuditTrail:
    """A file of JSON lines a day. The node and its commands append to it side by side."""

    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / "audit"

    def record(self, event: str, **fields: object) -> None:
        now = timestamp()
        line = json.dumps({"time": now, "event": event} | {k: v for k, v in fields.items() if v is not None})
        try:
            self.folder.mkdir(0o700, exist_ok=True)
            with open(self.folder / f"{now[:10]}.jsonl", "a", opener=partial(os.open, mode=0o600)) as file:
                file.write(line + "\n")
                if os.geteuid() == 0:  # A command run with sudo must not lock the node out of the day's file.
                    os.fchown(file.fileno(), self.folder.stat().st_uid, -1)
        except OSError as error:
            log("audit-failed", logging.ERROR, reason=describe(error))

    def forget_older_than(self, days: float) -> None:
        first_kept = (datetime.now(UTC) - timedelta(days)).date().isoformat()
        for path in self.folder.glob("????-??-??.jsonl"):
            if path.stem < first_kept:
                path.unlink()
