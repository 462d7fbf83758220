"""A worker's end of its link to the process that has a card to itself. It needs no torch."""

from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from dicomnode.errors import CardLostError, DicomnodeError
from dicomnode.inference.interface import Design, Network
from dicomnode.inference.views import Views


@dataclass(frozen=True)
class Load:
    """Answered by the network's number, or by a DicomnodeError."""

    weights: Path
    design: Design


@dataclass(frozen=True)
class Run:
    """Answered by Outputs."""

    network: int
    views: Views


class CardLink:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def load(self, weights: Path, design: Design) -> Network:
        network = self._ask(Load(weights, design))
        return lambda views: self._ask(Run(network, views))

    def _ask(self, request: Load | Run) -> Any:
        try:
            self._connection.send(request)
            answer = self._connection.recv()
        except (EOFError, OSError) as error:
            raise CardLostError("The process of its GPU ended") from error
        if isinstance(answer, DicomnodeError):
            raise answer
        return answer
