"""What runs the networks for a worker: its own process, a GPU's, or a cluster."""

from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Protocol

from dicomnode.config import Settings
from dicomnode.node.work.messages import CardsFound

if TYPE_CHECKING:
    from dicomnode.findings import Comparison, Findings
    from dicomnode.picture import Picture


class Executor(Protocol):
    device: str
    """In words, for the log."""

    def analyse(self, picture: "Picture", rivals: int) -> "Findings":
        """`rivals` is the number of other images that need this machine's cores at the same time."""

    def compare(self, before: "Picture", after: "Picture") -> "Comparison": ...


OpenExecutor = Callable[[Settings, int], Executor | CardsFound]
"""Given the worker's number, loads the models. It is called in the worker, so it must be picklable."""


def open_executor(settings: Settings, number: int) -> Executor | CardsFound:
    """Only workers call this, so the serving process imports neither torch nor Dask."""
    if settings.cluster:
        from dicomnode.node.work.cluster import ClusterExecutor

        return ClusterExecutor(settings, open_local_executor)
    from dicomnode.inference.sharing import available_devices

    devices = available_devices(settings.analysis.device)
    return open_local_executor(settings, number) if devices == ("cpu",) else CardsFound(devices)


def open_local_executor(settings: Settings, number: int) -> Executor:
    from dicomnode.node.work.local import LocalExecutor

    return LocalExecutor(settings, number)


def open_card_executor(link: Connection, device: str, settings: Settings, number: int) -> Executor:
    from dicomnode.inference.link import CardLink
    from dicomnode.node.work.analysing import PipelineExecutor

    return PipelineExecutor(settings, CardLink(link), device)
