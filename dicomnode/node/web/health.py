"""Readiness and the gauges, read afresh at each request."""

import time
from collections.abc import Iterator, Mapping

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from dicomnode.node.core import Core
from dicomnode.node.ledger.records import ResultState


def obstacles(core: Core) -> list[str]:
    """Why an image sent now would not be analysed now. A PACS that is down is none: results wait."""
    monitor = core.monitor
    checks = {
        "The node is stopping.": core.stopping.is_set(),
        "The disk is nearly full.": not core.has_room(),
        "No worker is ready.": not any(number >= 0 for number in list(monitor.ready_workers)),
        "Analysis is unavailable.": monitor.worker_problem,
    }
    return [words for words, holds in checks.items() if holds]


class LedgerMetrics(Collector):
    def __init__(self, core: Core) -> None:
        self._core = core

    def collect(self) -> Iterator[GaugeMetricFamily]:
        core, peers = self._core, self._core.monitor.peers
        with core.ledger.reading() as reader:
            jobs, oldest, waiting = reader.open_jobs(), reader.oldest_unfinished(), reader.owed(ResultState.WAITING)
        yield _labelled(
            "jobs", "Jobs that are under way or need attention", "state", {str(s): n for s, n in jobs.items()}
        )
        yield _labelled("results_waiting", "Results still to be sent", "peer", {p: waiting.get(p, 0) for p in peers})
        up = {title: not state.problem for title, state in peers.items()}
        yield _labelled("peer_up", "0 if the last attempt to reach the peer failed", "peer", up)
        for name, meaning, value in (
            ("oldest_job_seconds", "Age of the oldest queued or sending job", time.time() - oldest if oldest else 0),
            ("ready", "1 while /readyz answers 200", not obstacles(core)),
            ("workers_ready", "Workers with their models loaded", len(core.monitor.ready_workers)),
            ("disk_free_bytes", "Free space in node.data_dir", core.spool.free_bytes()),
        ):
            yield GaugeMetricFamily(f"dicomnode_{name}", meaning, value)


def _labelled(name: str, meaning: str, label: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"dicomnode_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
