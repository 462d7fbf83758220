"""One place in the pool: a warm process that is replaced when it dies, and whose results go into the ledger."""

import logging
from collections.abc import Callable
from dataclasses import replace

from dicomnode.errors import DicomnodeError
from dicomnode.node.core import Core
from dicomnode.node.ledger import results
from dicomnode.node.ledger.records import Job
from dicomnode.node.logs import log
from dicomnode.node.work.launcher import Launcher
from dicomnode.node.work.messages import Analysed, CardsFound, Failed, Made, Order, Outcome, Postponed, Ready, Task
from dicomnode.node.work.process import WorkerDiedError, WorkerProcess

MAX_DEATHS = 3
"""In a row on one image. The first may have had another cause, such as a machine short of memory."""
_NO_ROOM = "The disk has no room for results, so queued images wait. Make room in node.data_dir."


class Worker:
    def __init__(self, core: Core, launcher: Launcher, number: int, background: bool = False) -> None:
        self._core, self._launcher, self._number, self._background = core, launcher, number, background
        self._process: WorkerProcess | None = None
        self.ready: Ready | None = None

    def prepare(self) -> Ready | Failed | Postponed:
        """Have a process with its models loaded."""
        monitor = self._core.monitor
        if self.ready and self._process and self._process.usable:
            return self.ready
        died_idle = bool(self.ready)
        self.end()
        if self._core.stopping.is_set():
            return Postponed("The node is stopping.")
        if died_idle:
            monitor.record("worker-died", logging.WARNING, worker=self._number)
        self._process = self._launcher.start(self._number, self._background)
        if self._core.stopping.is_set():
            self._process.kill()  # It began too late for the node to see it.
        try:
            answer = self._process.wait_until_ready()
        except WorkerDiedError as error:
            answer = Postponed(f"A worker died while loading the models: {error}.")
        if isinstance(answer, CardsFound):
            self._launcher.use_cards(answer.devices)
            return self.prepare()
        if isinstance(answer, Ready):
            self.ready, monitor.ready_workers[self._number], monitor.worker_problem = answer, answer.device, None
            log("worker-ready", worker=self._number, device=answer.device, pid=self._process.pid)
        elif not self._core.stopping.is_set():
            self.end()
            monitor.analysis_failed(answer.reason)
        return answer

    def run(self, job: Job, task: Task, seconds: float, on_analysed: Callable[[], None] = lambda: None) -> Outcome:
        """Deaths are counted in memory alone, so that the whole node's death never counts against an image."""

        def on_progress(message: Analysed | Made) -> None:
            if isinstance(message, Made):
                self._keep(job, message)
            else:
                on_analysed()

        deaths: list[str] = []
        while True:
            if not isinstance(answer := self.prepare(), Ready) or not self._process:
                return Postponed(getattr(answer, "reason", ""))
            if len(deaths) == MAX_DEATHS:
                return Failed(f"The worker died {MAX_DEATHS} times on this image: {deaths[-1]}.")
            if not self._core.has_room_for_results():
                self._core.monitor.analysis_failed(_NO_ROOM)
                return Postponed(_NO_ROOM)
            try:
                outcome = self._process.run(task, seconds, on_progress)
            except WorkerDiedError as error:
                self.end()
                deaths.append(str(error))
                if not self._core.stopping.is_set():
                    self._core.monitor.record("worker-died", logging.WARNING, job=job.id, reason=str(error))
                continue
            except Exception:
                self.end()  # It is in the middle of a task that nobody follows any more.
                raise
            if isinstance(outcome, Failed):
                self.end()  # It may hang, or hold a GPU in a broken state.
            self._core.monitor.analysis_failed(outcome.reason if isinstance(outcome, Postponed) else None)
            return outcome

    def _keep(self, job: Job, made: Made) -> None:
        """An object is in the ledger before it is sent, so that no rerun can make a second of its kind."""
        core = self._core
        core.spool.make_durable(made.result.file)
        with core.ledger.transaction() as db:
            needed = results.add(db, job.id, made.result, made.destinations)
        for title in made.destinations:
            core.to_send[title].ring()
        if not needed:
            core.spool.remove([made.result.file])

    def kill(self) -> None:
        """Safe from any thread."""
        if process := self._process:
            process.kill()

    def end(self) -> None:
        self._core.monitor.ready_workers.pop(self._number, None)
        if self._process:
            self._process.end()
        self._process = self.ready = None


def task_for(core: Core, job: Job) -> Task:
    """Destinations with the same options and no earlier results share one set of objects."""
    orders: dict[Order, list[str]] = {}
    for title in job.destinations:
        peer = core.settings.peer(title)
        if not peer or not peer.takes_results:
            raise DicomnodeError(f"Its destination {title} is no longer in the configuration.")
        with core.ledger.reading() as reader:
            predecessors = tuple(reader.predecessors(job, title))
        orders.setdefault(Order((), peer.results, predecessors), []).append(title)
    # Without the sender's settings, a photograph's sides would be a guess.
    if not (sender := core.settings.peer(job.sender)):
        raise DicomnodeError(f"Its sender {job.sender} is no longer in the configuration.")
    addressed = tuple(replace(order, destinations=tuple(titles)) for order, titles in orders.items())
    return Task(core.spool.folder / str(job.file), sender.mirrored, addressed)
