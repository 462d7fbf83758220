"""The networks on other machines, through Dask. Decoding and writing stay here, with the patient's details."""

import os
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from datetime import date
from typing import Any, TypeVar

from pydicom import Dataset

from dicomnode import __version__
from dicomnode.config import AnalysisSettings, ClusterSettings, Settings, StagingSettings
from dicomnode.errors import CardLostError, DicomnodeError, RefusedError
from dicomnode.findings import Comparison, Findings
from dicomnode.node.errors import UnavailableError
from dicomnode.node.logs import describe
from dicomnode.node.tls import tls_context
from dicomnode.node.work.executor import Executor
from dicomnode.picture import Picture

try:
    import distributed
except ImportError as error:
    raise DicomnodeError("[cluster] needs Dask. Install dicomnode with its extra: pip install '.[cluster]'") from error

T = TypeVar("T")
OpenRemote = Callable[[Settings, int], Executor]

_CONNECT_SECONDS, _LOOK_AGAIN_SECONDS = 10, 2
_SOME_DAY = date(2000, 1, 1)


def anonymous(picture: Picture, day_zero: date | None = None) -> Picture:
    """Pixels, scale and age. Of the date, only the distance from `day_zero` is left."""
    taken = _SOME_DAY + (picture.taken - day_zero) if picture.taken and day_zero else None
    return replace(picture, source=Dataset(), taken=taken)


class ClusterExecutor:
    def __init__(self, settings: Settings, open_remote: OpenRemote) -> None:
        if not settings.cluster:
            raise ValueError("No cluster is configured.")
        self.device = settings.cluster.scheduler
        self._cluster = settings.cluster
        self._remote = _Remote(settings.analysis, settings.staging, open_remote)
        self._client: distributed.Client | None = None
        self._submit(self._remote.load)

    def analyse(self, picture: Picture, rivals: int) -> Findings:
        return self._submit(self._remote.analyse, anonymous(picture))

    def compare(self, before: Picture, after: Picture) -> Comparison:
        pictures = anonymous(before, before.taken), anonymous(after, before.taken)
        return self._submit(self._remote.compare, *pictures, priority=-1)

    def _submit(self, call: Callable[..., T], *pictures: Picture, priority: int = 0) -> T:
        """When a Dask worker dies, the scheduler gives its task to another."""
        try:
            client = self._client = self._client or _connect(self._cluster)
            key = f"dicomnode-{secrets.token_hex(8)}"
            future = client.submit(_guarded, call, *pictures, key=key, priority=priority)
            answer: T | DicomnodeError = _result(client, future)
        except distributed.KilledWorker as error:
            raise DicomnodeError("Several Dask workers in a row died on this image.") from error
        except (OSError, RuntimeError, CancelledError) as error:
            if self._client:
                self._client.close()  # type: ignore[no-untyped-call]
            self._client = None
            raise UnavailableError(
                f"Cannot use the Dask scheduler at {self.device}. Check that it runs, and the certificates."
            ) from error
        except ImportError as error:
            raise UnavailableError("Install dicomnode on the Dask scheduler and on each Dask worker.") from error
        if isinstance(answer, DicomnodeError):
            raise answer
        return answer


def _connect(cluster: ClusterSettings) -> distributed.Client:
    security = None
    if tls := cluster.tls:
        tls_context("cluster.tls", server=False, **vars(tls))  # For its plain words on a file that will not load.
        security = distributed.Security(  # type: ignore[no-untyped-call]
            require_encryption=True,
            tls_ca_file=str(tls.ca),
            tls_client_cert=str(tls.certificate),
            tls_client_key=str(tls.key),
        )
    return distributed.Client(cluster.scheduler, security=security, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]


def _result(client: Any, future: Any) -> Any:
    while True:
        try:
            return future.result(_LOOK_AGAIN_SECONDS)
        except TimeoutError:
            if not client.nthreads():
                future.cancel()
                raise UnavailableError("The Dask scheduler has no workers. Start one.") from None


def _guarded(call: Callable[..., T], *pictures: Picture) -> T | DicomnodeError:
    """An error comes back as a value, so that none is taken for a fault of the network."""
    try:
        return call(*pictures)
    except (RefusedError, UnavailableError) as error:
        return error
    except CardLostError:
        os._exit(1)  # Dask starts another worker in its place, and gives the image to one.
    except Exception as error:
        return DicomnodeError(describe(error))


_loaded: dict[tuple[object, ...], Executor] = {}
_one_at_a_time = threading.Lock()


class _Remote:
    """What runs on a Dask worker. It carries no setting but those of the analysis."""

    def __init__(self, analysis: AnalysisSettings, staging: StagingSettings, open_remote: OpenRemote) -> None:
        self._choices, self._version = (analysis, staging, open_remote), __version__

    def _executor(self) -> Executor:
        if self._version != __version__:
            raise UnavailableError(f"A Dask worker has dicomnode {__version__}. Install {self._version} there.")
        if self._choices not in _loaded:
            analysis, staging, open_remote = self._choices
            try:
                _loaded[self._choices] = open_remote(Settings.model_construct(analysis=analysis, staging=staging), 0)
            except DicomnodeError as error:
                raise UnavailableError(f"On a Dask worker: {error}") from error
        return _loaded[self._choices]

    def load(self) -> None:
        with _one_at_a_time:
            self._executor()

    def analyse(self, picture: Picture) -> Findings:
        with _one_at_a_time:
            return self._executor().analyse(picture, rivals=0)

    def compare(self, before: Picture, after: Picture) -> Comparison:
        with _one_at_a_time:
            return self._executor().compare(before, after)
