"""What runs the networks for a worker: this machine, or a cluster."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from dicomnode.config import Settings

if TYPE_CHECKING:
    from dicomnode.findings import Comparison, Findings
    from dicomnode.picture import Picture


class Executor(Protocol):
    device: str
    """In words, for the log."""
    cards: int
    """The number of GPUs to be kept busy."""

    def analyse(self, picture: "Picture", rivals: int) -> "Findings":
        """`rivals` is the number of other images that need this machine's cores at the same time."""

    def compare(self, before: "Picture", after: "Picture") -> "Comparison": ...


OpenExecutor = Callable[[Settings, int], Executor]
"""Given the worker's number, loads the models. It is called in the worker, so it must be picklable."""


def open_executor(settings: Settings, number: int) -> Executor:
    """Only workers call this, so the serving process imports neither torch nor Dask."""
    if settings.cluster:
        from dicomnode.node.work.cluster import ClusterExecutor

        return ClusterExecutor(settings, open_local_executor)
    return open_local_executor(settings, number)


def open_local_executor(settings: Settings, number: int) -> Executor:
    from dicomnode.node.work.local import LocalExecutor

    return LocalExecutor(settings, number)
