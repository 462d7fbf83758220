"""One card serving many workers. What arrives while it is busy goes into its next batch, and nothing waits for more."""

import hashlib
import signal
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

from dicomnode.errors import CardLostError, DicomnodeError
from dicomnode.inference.link import Load, Run
from dicomnode.inference.runner import Processor, Runner


class Batcher:
    def __init__(self, processor: Processor, load_seconds: int, run_seconds: int) -> None:
        """A load or a batch that takes longer ends the process by SIGALRM, since nothing else ends a hung kernel."""
        self._load_seconds, self._run_seconds = load_seconds, run_seconds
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
                with _alarm(self._load_seconds):
                    self._answer_load(link, request)
            else:
                runs[request.network][link] = request
        for network, asked in runs.items():
            with _alarm(self._run_seconds):
                answers = self._runners[network].together([run.views for run in asked.values()])
            for link, outputs in zip(asked, answers, strict=True):
                self._reply(link, outputs)

    def _answer_load(self, link: Connection, request: Load) -> None:
        try:
            self._reply(link, self._load(request))
        except Exception as error:
            self._reply(link, DicomnodeError(f"The models do not load on {self._processor.device}. {error}"))
            if isinstance(error, RuntimeError | CardLostError):
                raise  # The fault is the card's, and not the files'.

    def _load(self, request: Load) -> int:
        # By content: a worker's reports name the weights that it finds in the folder, which may have been replaced.
        key = hashlib.sha256(request.weights.read_bytes()).digest(), request.design
        if key not in self._numbers:
            runner = self._processor.load(request.weights, request.design)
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


@contextmanager
def _alarm(seconds: int) -> Iterator[None]:
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
