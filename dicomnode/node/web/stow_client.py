"""Sending result files by STOW-RS (PS3.18 10.5). No redirect or proxy is followed, so a token goes nowhere else."""

import base64
import json
import secrets
from collections.abc import Iterable
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit

from pydicom import Dataset

from dicomnode.config import Peer, Settings
from dicomnode.node.dimse.storing import require_stored
from dicomnode.node.errors import NotStoredError, PeerError
from dicomnode.node.ledger.records import ResultFile
from dicomnode.node.logs import describe
from dicomnode.node.spool import MEGABYTE
from dicomnode.node.tls import tls_context

DICOM_JSON = "application/dicom+json"
_ABOUT_THE_OBJECT = (400, 409, 413, 415, 422)


class StowChannel:
    def __init__(self, settings: Settings, peer: Peer) -> None:
        web = peer.dicomweb
        self._url, self._timeout = urlsplit(web.url or ""), settings.limits.idle_seconds
        self._tls = tls_context("peers.dicomweb", server=False, ca=web.ca) if self._url.scheme == "https" else None
        self._headers = {"Accept": DICOM_JSON}
        if web.token:
            self._headers["Authorization"] = f"Bearer {web.token.get_secret_value()}"
        elif web.password:
            login = f"{web.username}:{web.password.get_secret_value()}"
            self._headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"

    def send(self, result: ResultFile, path: Path) -> None:
        boundary = secrets.token_hex(16)
        head, tail = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n", f"\r\n--{boundary}--\r\n"
        headers = {
            "Content-Type": f'multipart/related; type="application/dicom"; boundary={boundary}',
            "Content-Length": str(len(head) + path.stat().st_size + len(tail)),
        }
        with path.open("rb") as file:
            body = chain([head.encode()], iter(partial(file.read, MEGABYTE), b""), [tail.encode()])
            status, reply = self._request("POST", "/studies", body, headers)
        try:
            answer = Dataset.from_json(json.loads(reply))
            stored = [item.ReferencedSOPInstanceUID for item in answer.get("ReferencedSOPSequence", ())]
            failures = [int(item.FailureReason) for item in answer.get("FailedSOPSequence", ())]
        except Exception:
            stored, failures = [], []
        # A login page says 200 too. Only the peer's naming the object shows that it is stored.
        if failures:
            require_stored(failures[0])
        elif status >= HTTPStatus.MULTIPLE_CHOICES or result.sop_instance_uid not in stored:
            lasting = status < HTTPStatus.INTERNAL_SERVER_ERROR
            raise NotStoredError(f"The peer answers HTTP {status}, and does not list it as stored.", lasting)

    def close(self) -> None:
        """Each request has a connection of its own."""

    def probe(self) -> str:
        """A search for a study that cannot exist, so that no patient's data comes back."""
        self._request("GET", f"/studies?StudyInstanceUID=2.25.{secrets.randbits(100)}")
        return "answers by DICOMweb"

    def _request(
        self, method: str, path: str, body: Iterable[bytes] | None = None, headers: dict[str, str] | None = None
    ) -> tuple[int, bytes]:
        url, host = self._url, self._url.hostname or ""
        connection = HTTPConnection(host, url.port, self._timeout)
        if self._tls:
            connection = HTTPSConnection(host, url.port, timeout=self._timeout, context=self._tls)
        try:
            connection.request(method, url.path + path, body, self._headers | (headers or {}))
            response = connection.getresponse()
            status, reply = response.status, response.read(MEGABYTE)
        except (OSError, HTTPException) as error:
            raise PeerError(
                f"Cannot reach {url.netloc}: {describe(error)} Check dicomweb.url, ca and token."
            ) from error
        finally:
            connection.close()
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise PeerError(f"{url.netloc} answers HTTP {status}. Check dicomweb.token, or username and password.")
        if status >= HTTPStatus.MULTIPLE_CHOICES and status not in (*_ABOUT_THE_OBJECT, 500):
            raise PeerError(f"{url.netloc} answers HTTP {status}. Check dicomweb.url, and that the service runs.")
        return status, reply
