"""All that passes between the serving process and a worker."""

from dataclasses import dataclass
from pathlib import Path

from dicomnode.node.ledger.records import ResultFile
from dicomnode.reports.options import ReportOptions


@dataclass(frozen=True)
class Order:
    """One set of objects, for destinations that want the same."""

    destinations: tuple[str, ...]
    options: ReportOptions
    predecessors: tuple[ResultFile, ...] = ()


@dataclass(frozen=True)
class Task:
    image: Path
    mirrored: bool
    orders: tuple[Order, ...]
    rivals: int = 0
    prior: Path | None = None
    """With a prior, the task is a comparison."""


@dataclass(frozen=True)
class Ready:
    device: str


@dataclass(frozen=True)
class CardsFound:
    """In place of Ready, from a worker that then ends: each GPU is better shared, through a process of its own."""

    devices: tuple[str, ...]


@dataclass(frozen=True)
class CardLost:
    """It counts as the worker's own death."""

    reason: str


@dataclass(frozen=True)
class Analysed:
    """The networks are done, and one core will do for the rest."""


@dataclass(frozen=True)
class Made:
    result: ResultFile
    destinations: tuple[str, ...]


@dataclass(frozen=True)
class Done:
    seconds: dict[str, float]


@dataclass(frozen=True)
class Refused:
    reason: str


@dataclass(frozen=True)
class Failed:
    reason: str


@dataclass(frozen=True)
class Postponed:
    """For a reason that is not the image's fault."""

    reason: str


Outcome = Done | Refused | Failed | Postponed
Message = Ready | CardsFound | CardLost | Analysed | Made | Outcome
