"""The HTTP port: who may ask, and what each path answers."""

import base64
import hmac
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import urlsplit

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import SecretStr

from dicomnode.config import is_loopback
from dicomnode.errors import DicomnodeError
from dicomnode.node.core import Core
from dicomnode.node.gate import Gate
from dicomnode.node.logs import log
from dicomnode.node.spool import MEGABYTE
from dicomnode.node.tls import tls_context
from dicomnode.node.web.health import LedgerMetrics, obstacles
from dicomnode.node.web.page import status_page
from dicomnode.node.web.stow_client import DICOM_JSON
from dicomnode.node.web.stow_server import store_parts

_SAFE_HEADERS = {
    "Cache-Control": "no-store",
    "Connection": "close",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def open_http(core: Core) -> Gate | None:
    http = core.settings.http
    if not http.enabled:
        return None
    tls = tls_context("http", server=True, certificate=http.certificate, key=http.key) if http.key else None
    core.monitor.registry.register(LedgerMetrics(core))
    try:
        gate: Gate = Gate(core, "http", (http.host, http.port), tls, lambda *caller: _Request(core, *caller, gate))
    except DicomnodeError as error:
        if core.settings.needs_http:
            raise
        # Nobody asked for this port, so its being taken must not keep images from being analysed.
        log("http-off", logging.WARNING, reason=str(error))
        return None
    return gate


class _Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Gate

    def __init__(self, core: Core, *arguments: Any) -> None:
        self._core = core
        super().__init__(*arguments)

    def version_string(self) -> str:
        return "dicomnode"

    def log_message(self, *_: Any) -> None:
        """A query may hold an accession number."""

    def do_GET(self) -> None:
        core, url = self._core, urlsplit(self.path)
        if url.path == "/healthz":
            self._reply(HTTPStatus.OK, "ok")
        elif url.path == "/readyz":
            found = obstacles(core)
            self._reply(HTTPStatus.SERVICE_UNAVAILABLE if found else HTTPStatus.OK, " ".join(found) or "ready")
        elif not self._may_look():
            return
        elif url.path == "/metrics":
            self._reply(HTTPStatus.OK, generate_latest(core.monitor.registry).decode(), CONTENT_TYPE_LATEST)
        elif url.path == "/":
            self._reply(HTTPStatus.OK, status_page(core), "text/html; charset=utf-8")
        else:
            self._reply(HTTPStatus.NOT_FOUND, "Try /, /healthz, /readyz or /metrics.")

    def do_POST(self) -> None:
        core, path = self._core, re.fullmatch(r"/dicom-web/studies(?:/([^/?]+))?/?", self.path)
        if not path or not core.settings.takes_dicomweb:
            self._reply(HTTPStatus.NOT_FOUND, "STOW-RS is at /dicom-web/studies, once a peer has an incoming_token.")
            return
        peer = next((peer for peer in core.settings.peers if self._shows(peer.dicomweb.incoming_token)), None)
        boundary, kind = self.headers.get_boundary(), str(self.headers.get_param("type", "application/dicom"))
        if not peer or not peer.may_send or not self.server.addresses.knows(peer, self.client_address[0]):
            self._deny("The token is no peer's incoming_token, or the address is not that peer's.")
        elif self.headers.get_content_type() != "multipart/related" or kind != "application/dicom" or not boundary:
            self._reply(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, 'Send multipart/related; type="application/dicom".')
        else:
            self.connection.settimeout(core.settings.limits.idle_seconds)
            try:
                status, answer = store_parts(core, peer, path[1], boundary, self._body())
            except ValueError:
                self._reply(HTTPStatus.BAD_REQUEST, "The multipart body is malformed, cut short or too long.")
            else:
                self._reply(status, answer.to_json(), DICOM_JSON)

    def _body(self) -> Iterator[bytes]:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            yield from self._read(int(self.headers.get("Content-Length", 0)))
            return
        while size := int(self.rfile.readline(256).partition(b";")[0], 16):
            yield from self._read(size)
            self.rfile.readline(2)
        self.rfile.readline(256)

    def _read(self, size: int) -> Iterator[bytes]:
        while size > 0 and (chunk := self.rfile.read(min(size, MEGABYTE))):
            size -= len(chunk)
            yield chunk

    def _may_look(self) -> bool:
        if token := self._core.settings.http.token:
            if not self._shows(token):
                self._deny("The token is missing or wrong.")
                return False
        # Without this, a web page could reach the port through a name of its own that points at loopback.
        elif not is_loopback(urlsplit(f"//{self.headers.get('Host', 'localhost')}").hostname or ""):
            self._reply(HTTPStatus.FORBIDDEN, "Without http.token, the address must be localhost or 127.0.0.1.")
            return False
        return True

    def _shows(self, token: SecretStr | None) -> bool:
        """As a bearer token or, for a browser, as the password with any user name."""
        scheme, _, credentials = self.headers.get("Authorization", "").partition(" ")
        shown = credentials.strip().encode() if scheme.lower() == "bearer" else b""
        if scheme.lower() == "basic":
            with suppress(ValueError):
                shown = base64.b64decode(credentials).partition(b":")[2]
        return token is not None and hmac.compare_digest(shown, token.get_secret_value().encode())

    def _deny(self, reason: str) -> None:
        # A browser always asks once without credentials.
        if "Authorization" in self.headers or self.command == "POST":
            self._core.monitor.reject(self.client_address[0], reason)
        self._reply(HTTPStatus.UNAUTHORIZED, reason)

    def _reply(self, status: int, text: str, content_type: str = "text/plain; charset=utf-8") -> None:
        body = text.encode(errors="replace")
        headers = _SAFE_HEADERS | {"Content-Type": content_type, "Content-Length": str(len(body))}
        if status == HTTPStatus.UNAUTHORIZED:
            headers["WWW-Authenticate"] = 'Basic realm="dicomnode"'
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
