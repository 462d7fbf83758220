"""Delivering what is owed to one peer. Each peer has a thread, so one that is down holds up no other."""

import logging
import time
from pathlib import Path
from typing import Protocol

from dicomnode.config import Peer, Settings
from dicomnode.node.core import LOOK_AGAIN_SECONDS, Core
from dicomnode.node.dimse.storing import StoreChannel
from dicomnode.node.errors import NotStoredError, PeerError
from dicomnode.node.ledger import results
from dicomnode.node.ledger.records import Result, ResultFile, ResultState
from dicomnode.node.logs import describe
from dicomnode.node.web.stow_client import StowChannel

_KEEP_OPEN_SECONDS = 0.5
_SHORTEST_PAUSE_SECONDS = 0.5


class Channel(Protocol):
    def send(self, result: ResultFile, path: Path) -> None:
        """Raises PeerError or NotStoredError."""

    def close(self) -> None: ...

    def probe(self) -> str: ...


def open_channel(settings: Settings, peer: Peer) -> Channel:
    return StowChannel(settings, peer) if peer.dicomweb.url else StoreChannel(settings, peer)


class Sender:
    def __init__(self, core: Core, peer: Peer) -> None:
        self._core, self._peer = core, peer
        self.channel = open_channel(core.settings, peer)
        self._failures, self._last_use = 0, 0.0

    def step(self) -> float:
        core, title = self._core, self._peer.ae_title
        with core.ledger.reading() as reader:
            first = reader.results("state = 'waiting' AND destination = ? ORDER BY due_at, id LIMIT 1", title)
        due_in = first[0].due_at - time.time() if first else LOOK_AGAIN_SECONDS
        # A longer wait than any that is ever set means that the clock was turned back.
        if 0 < due_in <= results.LONGEST_WAIT_SECONDS:
            open_for = self._last_use + _KEEP_OPEN_SECONDS - time.monotonic()
            if open_for > 0 and not core.stopping.is_set():
                return min(due_in, open_for)
            self.channel.close()
            return min(due_in, LOOK_AGAIN_SECONDS)
        try:
            self._send(first[0])
        except PeerError as error:
            self._failures += 1
            core.monitor.peer_failed(title, str(error))
            core.stopping.wait(_SHORTEST_PAUSE_SECONDS)  # New results ring the bell, and must not hammer the peer.
            return results.backoff(self._failures)
        self._failures, self._last_use = 0, time.monotonic()
        core.monitor.peer_answered(title)
        return 0

    def _send(self, result: Result) -> None:
        core, title, start = self._core, self._peer.ae_title, time.perf_counter()
        try:
            self.channel.send(result, core.spool.folder / result.file)
        except PeerError:
            raise
        except Exception as error:
            reason, lasting = describe(error), not isinstance(error, NotStoredError) or error.lasting
            with core.changing(result.job) as db:
                results.postpone(db, result, reason, lasting)
            if reason != result.reason:
                core.monitor.record(
                    "not-stored", logging.WARNING, job=result.job, peer=title, kind=result.kind, reason=reason
                )
            return
        seconds, uid = {"send": time.perf_counter() - start}, result.sop_instance_uid
        core.monitor.peers[title].delivered_at = time.time()
        core.monitor.record("sent", seconds=seconds, job=result.job, peer=title, kind=result.kind, instance=uid)
        state = ResultState.UNCOMMITTED if self._peer.commitment else ResultState.DELIVERED
        with core.changing(result.job) as db:
            results.change(db, result, state, due_at=time.time())
        core.to_commit[title].ring()
