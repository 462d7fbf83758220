"""Who may connect, and how many at once, for the DICOM and the HTTP port alike."""

import ipaddress
import logging
import socket
import socketserver
import ssl
import threading
import time
from collections.abc import Callable
from typing import Any

from dicomnode.config import Peer
from dicomnode.errors import DicomnodeError
from dicomnode.node.core import Core
from dicomnode.node.logs import describe, log

STRANGERS_AT_ONCE = 8
GREETING_SECONDS = 10.0
_NAME_KEPT_SECONDS = 60


def listen(table: str, address: tuple[str, int]) -> socket.socket:
    family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
    try:
        return socket.create_server(address, family=family, backlog=128, dualstack_ipv6=address[0] == "::")
    except OSError as error:
        raise DicomnodeError(
            f"{table}.host and {table}.port: cannot listen on {address[0]}:{address[1]}: {error.strerror}. "
            "Choose a free port and an address of this machine."
        ) from error


class AddressBook:
    def __init__(self) -> None:
        self._names: dict[str, tuple[float, set[str]]] = {}

    def knows(self, peer: Peer, address: str) -> bool:
        caller = ipaddress.ip_address(address)
        caller = getattr(caller, "ipv4_mapped", None) or caller
        return any(caller in network for network in peer.also_from) or str(caller) in self._addresses(peer.host)

    def _addresses(self, host: str) -> set[str]:
        expires, addresses = self._names.get(host, (0.0, set()))
        if time.monotonic() >= expires:
            try:
                addresses = {str(entry[4][0]) for entry in socket.getaddrinfo(host, None)}
            except OSError as error:
                log("name-unresolved", logging.WARNING, host=host, reason=describe(error))
            self._names[host] = time.monotonic() + (_NAME_KEPT_SECONDS if addresses else 1), addresses
        return addresses


class Gate(socketserver.ThreadingTCPServer):
    """A thread to a connection, in which the TLS handshake runs too, so that a silent caller holds up no other.

    Callers from unknown addresses have a few places of their own, and can never take a peer's.
    """

    daemon_threads = True

    def __init__(
        self,
        core: Core,
        table: str,
        address: tuple[str, int],
        tls: ssl.SSLContext | None,
        converse: Callable[[socket.socket, tuple[str, int]], object],
    ) -> None:
        self.addresses = AddressBook()
        self._core, self._tls, self._converse = core, tls, converse
        self._connections: dict[socket.socket, bool] = {}
        self._change = threading.Condition()
        self._thread = threading.Thread(target=self.serve_forever, args=(0.2,), name=table, daemon=True)
        super().__init__(address, socketserver.BaseRequestHandler, bind_and_activate=False)
        self.socket.close()
        self.socket = listen(table, address)

    def open(self) -> None:
        self._thread.start()

    def close(self, patience: float) -> None:
        """Take no more connections, and give those that are open `patience` seconds to end."""
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()
        with self._change:
            self._change.wait_for(lambda: not self._connections, patience)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        settings = self._core.settings
        known = any(self.addresses.knows(peer, client_address[0]) for peer in settings.peers)
        with self._change:
            # Twice the limit, so that a peer just past it hears why, in a rejection of its association.
            places = 2 * settings.limits.associations + STRANGERS_AT_ONCE if known else STRANGERS_AT_ONCE
            if list(self._connections.values()).count(known) < places:
                self._connections[request] = known
                return True
        self._core.monitor.reject(client_address[0], "Too many connections are open.")
        return False

    def finish_request(self, request: Any, client_address: Any) -> None:
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        request.settimeout(min(GREETING_SECONDS, self._core.settings.limits.idle_seconds))
        try:
            connection = self._tls.wrap_socket(request, server_side=True) if self._tls else request
        except OSError as error:
            self._core.monitor.reject(client_address[0], f"The TLS handshake failed: {describe(error)}")
            return
        with connection:
            try:
                self._converse(connection, client_address[:2])
            except Exception as error:
                level = logging.DEBUG if isinstance(error, OSError) else logging.ERROR
                log("error", level, part=self._thread.name, reason=describe(error))

    def shutdown_request(self, request: Any) -> None:
        super().shutdown_request(request)
        with self._change:
            self._connections.pop(request, None)
            self._change.notify_all()
