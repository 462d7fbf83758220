"""`dicomnode check`: each thing that the node needs, tried for real, with what to do where it fails."""

import os
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydicom import dcmread
from pynetdicom import build_context

from dicomnode.config import Peer, Settings
from dicomnode.errors import DicomnodeError
from dicomnode.imaging.dicom_file import refusing
from dicomnode.node.dimse import retrieval
from dicomnode.node.dimse.calling import Caller
from dicomnode.node.dimse.commitment import STORAGE_COMMITMENT
from dicomnode.node.gate import listen
from dicomnode.node.ledger.reading import read_ledger
from dicomnode.node.ledger.records import LEDGER_NAME
from dicomnode.node.logs import describe
from dicomnode.node.routing import decide
from dicomnode.node.sender import open_channel
from dicomnode.node.spool import MEGABYTE, is_in_use
from dicomnode.node.tls import tls_context
from dicomnode.node.work.executor import OpenExecutor, open_executor, open_local_executor
from dicomnode.node.work.messages import CardsFound


@dataclass(frozen=True)
class Verdict:
    subject: str
    passed: bool
    words: str


def check_all(settings: Settings, path: Path, open_executor: OpenExecutor = open_executor) -> Iterator[Verdict]:
    checks: dict[str, Callable[[], str]] = {
        "configuration": partial(_secrets, settings, path),
        "disk": partial(_disk, settings),
        "ledger": partial(_ledger, settings),
        "ports": partial(_ports, settings),
        **{f"peer {peer.ae_title}": partial(_peer, settings, peer) for peer in settings.peers},
        "weights and device": partial(_models, settings, open_executor),
    }
    for subject, check in checks.items():
        try:
            yield Verdict(subject, True, check())
        except Exception as error:
            yield Verdict(subject, False, describe(error))


def _models(settings: Settings, open_executor: OpenExecutor) -> str:
    opened = open_executor(settings, 0)
    if isinstance(opened, CardsFound):
        devices = [open_local_executor(settings, number).device for number in range(len(opened.devices))]
        return f"the models load on {', '.join(devices)}"
    return f"the models load on {opened.device}"


def _secrets(settings: Settings, path: Path) -> str:
    http, logins = settings.http, [peer.dicomweb for peer in settings.peers]
    if settings.tls:
        tls_context("tls", server=True, **vars(settings.tls))
    if http.certificate:
        tls_context("http", server=True, certificate=http.certificate, key=http.key)
    has_secrets = http.token or any(web.token or web.password or web.incoming_token for web in logins)
    keys = [table.key for table in (settings.tls, http, settings.cluster and settings.cluster.tls) if table]
    for secret in filter(None, [*keys, has_secrets and path]):
        if isinstance(secret, Path) and secret.exists() and secret.stat().st_mode & 0o004:
            raise DicomnodeError(f"Every account can read {secret}, which holds a secret. Run: chmod o-r {secret}")
    return f"{path} is valid"


def _disk(settings: Settings) -> str:
    folder = settings.node.data_dir
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110, as Path's raises
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise DicomnodeError(
            f"Cannot write in {nearest}: {describe(error)} Change its owner, or node.data_dir."
        ) from error
    free, reserve = shutil.disk_usage(nearest).free // MEGABYTE, settings.limits.free_disk_megabytes
    if free <= reserve:
        raise DicomnodeError(
            f"{free} MB are free, and limits.free_disk_megabytes is {reserve}, so images will be refused. "
            "Make room, or shorten node.keep_days."
        )
    return f"{free} MB free for {folder}"


def _ledger(settings: Settings) -> str:
    if not (settings.node.data_dir / LEDGER_NAME).exists():
        return "none yet; `dicomnode serve` makes it"
    with read_ledger(settings.node.data_dir) as reader:
        return ", ".join(f"{count} {state}" for state, count in reader.open_jobs().items())


def _ports(settings: Settings) -> str:
    if is_in_use(settings.node.data_dir):
        return "held by the running node"
    addresses = {"node": (settings.node.host, settings.node.port)}
    if settings.needs_http:
        addresses["http"] = settings.http.host, settings.http.port
    for table, address in addresses.items():
        listen(table, address).close()
    return " and ".join(f"{host}:{port}" for host, port in addresses.values()) + " free"


def _peer(settings: Settings, peer: Peer) -> str:
    try:
        socket.getaddrinfo(peer.host, None)
    except OSError as error:
        raise DicomnodeError(f"The name {peer.host} is unknown: {describe(error)} Correct the peer's host.") from error
    words = [open_channel(settings, peer).probe() if peer.takes_results else "only sends, so there is nothing to call"]
    services = {"storage commitment": [STORAGE_COMMITMENT]} if peer.commitment else {}
    if peer.priors != "off":
        services["query and retrieve"] = [retrieval.FIND, retrieval.GET if peer.priors == "get" else retrieval.MOVE]
    for name, classes in services.items():
        for sop_class in classes:
            with Caller(settings, peer).session([build_context(sop_class)]):
                pass
        words.append(f"offers {name}")
    return ", ".join(words)


def explain_routing(settings: Settings, file: Path) -> Iterator[str]:
    """What would happen to a DICOM file, from each peer that may send it."""
    with refusing(f"{file} cannot be read as a DICOM file."):
        header = dcmread(file, stop_before_pixels=True)
    for peer in settings.peers:
        if peer.may_send:
            decision = decide(settings, peer.ae_title, header)
            route = f'route "{decision.route}", ' if decision.route else ""
            fate = f"skipped. {decision.skip}" if decision.skip else f"results to {', '.join(decision.destinations)}."
            yield f"{file} from {peer.ae_title}: {route}{fate}"
