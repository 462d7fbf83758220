"""Purging what has been delivered, and clearing up after a crash or the removal of a peer."""

import time

from dicomnode.node.core import Core
from dicomnode.node.ledger import jobs, results

_DAY = 86400
_BATCH = 200
_SWEEP_SECONDS = 3600
_STRAY_SECONDS = _DAY
"""A younger file that the ledger does not know may be on its way in."""


def sweep(core: Core, older_than: float) -> None:
    """Delete files that the ledger does not know, such as half of an image that was never acknowledged."""
    old = core.spool.older_than(older_than)
    with core.ledger.reading() as reader:
        strays = old - reader.files()
    core.spool.remove(strays)


class Housekeeper:
    def __init__(self, core: Core) -> None:
        self._core, self._swept_at = core, -float("inf")

    def step(self) -> float:
        core, keep_seconds = self._core, self._core.settings.node.keep_days * _DAY
        peers = [peer for peer in core.settings.peers if peer.takes_results]
        with core.ledger.transaction() as db:
            results.follow_peers(db, [peer.ae_title for peer in peers], [p.ae_title for p in peers if p.commitment])
            purged = jobs.purge(db, time.time() - keep_seconds, _BATCH)
        if purged:
            core.ledger.erase_old_pages()
        for job, files in purged.items():
            core.spool.remove(files)
            core.monitor.record("purged", job=job)
        if time.monotonic() - self._swept_at > _SWEEP_SECONDS:
            sweep(core, _STRAY_SECONDS)
            core.monitor.audit.forget_older_than(core.settings.log.audit_days)
            self._swept_at = time.monotonic()
        return 0 if len(purged) == _BATCH else min(max(keep_seconds, 1), 60)
