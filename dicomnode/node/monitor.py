"""What the running node knows of itself, for the log, the audit trail, the metrics and the status page."""

import logging
import time
from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

from dicomnode.config import Settings
from dicomnode.node.logs import AuditTrail, log

_STAGE_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600)
_REJECTIONS_APART_SECONDS = 10


@dataclass
class PeerState:
    heard_at: float | None = None
    delivered_at: float | None = None
    problem: str | None = None
    """Why the last attempt to reach it failed."""


class Monitor:
    def __init__(self, settings: Settings) -> None:
        self.audit = AuditTrail(settings.node.data_dir)
        self.peers = {peer.ae_title: PeerState() for peer in settings.peers}
        self.ready_workers: dict[int, str] = {}
        """The device of each."""
        self.worker_problem: str | None = None
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._events = Counter("dicomnode_events", "Audited events", ["event"], registry=self.registry)
        self._stages = Histogram(
            "dicomnode_stage_seconds", "Time in each stage", ["stage"], registry=self.registry, buckets=_STAGE_BUCKETS
        )
        self._last_rejection = ("", "", 0.0)
        # An alert on an increase needs the series to exist before the first event.
        for event in ("rejected", "turned-away", "worker-died", "card-died", "refused"):
            self._events.labels(event)

    def record(
        self, event: str, level: int = logging.INFO, seconds: dict[str, float] | None = None, **fields: object
    ) -> None:
        """`seconds` has the time of each stage that led here."""
        self._events.labels(event).inc()
        self.audit.record(event, **fields)
        for stage, taken in (seconds or {}).items():
            self._stages.labels(stage).observe(taken)
            fields[f"{stage}_ms"] = round(taken * 1000)
        log(event, level, **fields)

    def reject(self, address: str, reason: str, **fields: Any) -> None:
        """A caller that keeps knocking is counted every time, but cannot fill the disk with records."""
        *last, when = self._last_rejection
        if last == [address, reason] and time.monotonic() - when < _REJECTIONS_APART_SECONDS:
            self._events.labels("rejected").inc()
        else:
            self._last_rejection = (address, reason, time.monotonic())
            self.record("rejected", logging.WARNING, address=address, reason=reason, **fields)

    def peer_failed(self, title: str, problem: str) -> None:
        if self.peers[title].problem != problem:
            self.peers[title].problem = problem
            self.record("peer-down", logging.ERROR, peer=title, reason=problem)

    def peer_answered(self, title: str) -> None:
        if self.peers[title].problem:
            self.peers[title].problem = None
            self.record("peer-up", peer=title)

    def analysis_failed(self, problem: str | None) -> None:
        """Note why nothing can be analysed, or with None that it can again."""
        if problem and problem != self.worker_problem:
            log("analysis-unavailable", logging.ERROR, reason=problem)
        self.worker_problem = problem
