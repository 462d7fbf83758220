"""One card serving many workers. What arrives while it is busy goes into its next batch, and nothing waits for more."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from multiprocessing.connection import Connection

from dicomnode.errors import DicomnodeError
from dicomnode.inference.link import Load, Run
from dicomnode.inference.runner import Processor, Runner


class Batcher:
    def __init__(self, processor: Processor) -> None:
        self.links: list[Connection] = []
        self._processor = processor
        self._runners: list[Runner] = []
        self._numbers: dict[object, int] = {}

    def answer(self, waiting: Iterable[Connection]) -> None:
        """Take a request from each of these links, and answer it there."""
        runs: dict[int, dict[Connection, Run]] = defaultdict(dict)
        for link in waiting:
            try:
                request: Load | Run = link.recv()
            except (EOFError, OSError):
                self._drop(link)
                continue
            if isinstance(request, Load):
                self._reply(link, self._load(request))
            else:
                runs[request.network][link] = request
        for network, asked in runs.items():
            answers = self._runners[network].together([run.views for run in asked.values()])
            for link, outputs in zip(asked, answers, strict=True):
                self._reply(link, outputs)

    def _load(self, request: Load) -> int | DicomnodeError:
        # By content: a worker's reports name the weights that it finds in the folder, which may have been replaced.
        key = hashlib.sha256(request.weights.read_bytes()).digest(), request.design
        if key not in self._numbers:
            try:
                runner = self._processor.load(request.weights, request.design)
            except DicomnodeError as error:
                return error
            runner.warm_up()
            self._numbers[key] = len(self._runners)
            self._runners.append(runner)
        return self._numbers[key]

    def _reply(self, link: Connection, answer: object) -> None:
        try:
            link.send(answer)
        except OSError:
            self._drop(link)

    def _drop(self, link: Connection) -> None:
        """Its worker has gone, which is no concern of the others."""
        self.links.remove(link)
        link.close()
