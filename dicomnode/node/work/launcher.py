"""Starting workers: each with networks of its own or, once one has found GPUs, linked to a card."""

import os
import threading
from functools import partial

from dicomnode.node.core import Core
from dicomnode.node.work.card import Card
from dicomnode.node.work.executor import OpenExecutor, open_card_executor
from dicomnode.node.work.process import WorkerProcess

_WORKERS_WITHOUT_CARDS = 2
"""One writes objects while the other runs the networks, and both fit in 2 GB."""
_MOST_WORKERS_TO_A_CARD = 8


class Launcher:
    def __init__(self, core: Core, open_executor: OpenExecutor) -> None:
        self._core, self._open_executor = core, open_executor
        self._cards: list[Card] = []
        self._lock = threading.Lock()

    @property
    def workers_wanted(self) -> int:
        """With cards, the steps around the networks are most of the work, and get half the cores."""
        cards = len(self._cards)
        to_fill_cards = cards and min(len(os.sched_getaffinity(0)) // 2, _MOST_WORKERS_TO_A_CARD * cards)
        return self._core.settings.analysis.workers or max(_WORKERS_WITHOUT_CARDS, cards, to_fill_cards)

    def use_cards(self, devices: tuple[str, ...]) -> None:
        with self._lock:
            self._cards = self._cards or [Card(self._core, device) for device in devices]

    def start(self, number: int, background: bool) -> WorkerProcess:
        settings = self._core.settings
        if not self._cards:
            return WorkerProcess(settings, self._open_executor, number, background)
        card = self._cards[number % len(self._cards)]
        process, link = card.link()
        with link:
            return WorkerProcess(settings, partial(open_card_executor, link, card.device), number, background, process)

    def kill_cards(self) -> None:
        for card in self._cards:
            card.kill()
