"""pynetdicom's transport, made bounded and quick.

As it comes, it reads 4 KB at a time, believes any PDU length, waits for ever on half a PDU, holds whole
objects in memory, and wakes two threads every millisecond for each association. Negotiation, the state machine and
the services stay pynetdicom's. This module alone leans on its private parts, of major version 3.
"""

import queue
import select
import socket
import ssl
import struct
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from pydicom import Dataset
from pynetdicom import AE, _config, evt
from pynetdicom.association import Association
from pynetdicom.dimse import DIMSEServiceProvider
from pynetdicom.dimse_messages import C_STORE_RQ
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.pdu_primitives import P_DATA
from pynetdicom.service_class import StorageServiceClass
from pynetdicom.transport import AddressInformation, AssociationSocket

from dicomnode import __version__
from dicomnode.config import Settings
from dicomnode.node.arrival import CANNOT_UNDERSTAND, Announcement, Arrival, Refusal
from dicomnode.node.spool import MEGABYTE

PDU_BYTES = MEGABYTE
MAX_PDU_BYTES = 4 * PDU_BYTES
MAX_MESSAGE_BYTES = MEGABYTE
"""Of a command, a query's answer or a commitment report: all but stored objects."""
MAX_WAITING_MESSAGES = 10_000
MAX_UNANSWERED_STORES = 8
CONNECT_SECONDS = 10

_SHORTEST_NAP_SECONDS, _LONGEST_NAP_SECONDS = 0.001, 0.05
_COMMAND, _LAST = 1, 2
_P_DATA_HEAD = struct.Struct(">BxLLB")


def application_entity(settings: Settings) -> AE:
    _config.LOG_HANDLER_LEVEL = "none"
    _config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False
    _config.STORE_SEND_CHUNKED_DATASET = True
    entity = _Entity(settings.node.ae_title)
    entity.implementation_version_name = f"DICOMNODE_{__version__}"[:16]
    entity.maximum_pdu_size = PDU_BYTES
    entity.maximum_associations = 2**16  # The receiver counts them itself, leaving strangers out.
    entity.connection_timeout = CONNECT_SECONDS
    entity.acse_timeout = min(CONNECT_SECONDS, settings.limits.idle_seconds)
    entity.dimse_timeout = entity.network_timeout = settings.limits.idle_seconds
    return entity


def accepting(entity: AE, connection: socket.socket, caller: tuple[str, int]) -> Association:
    """An association on an accepted connection. `run` negotiates it and serves it to its end."""
    association = _Acceptor(entity, "acceptor")
    association.set_socket(_Socket(association, client_socket=connection))
    association.dimse = _Messages(association)
    association.requestor.address_info = AddressInformation.from_tuple(caller)
    acceptor = association.acceptor
    acceptor.address_info = AddressInformation.from_tuple(connection.getsockname()[:2])
    acceptor.ae_title, acceptor.maximum_length = entity.ae_title, PDU_BYTES
    acceptor.implementation_version_name = entity.implementation_version_name
    return association


class Recipient(Protocol):
    arrival: Arrival

    def accept(self) -> Refusal | None:
        """Decide on the complete arrival. To keep its file, take its path."""


class Inbox:
    """Serves an association's C-STOREs, streaming each object to the recipient that `begin` makes."""

    def __init__(self, association: Association, begin: Callable[[Announcement], Recipient]) -> None:
        self._begin = begin
        self._current: Recipient | None = None
        self._complete: deque[Recipient] = deque()
        association.dimse.inbox = self  # type: ignore[attr-defined]
        association.bind(evt.EVT_C_STORE, self._answer)

    def write(self, announce: Callable[[], Announcement], data: memoryview, last: bool) -> None:
        if len(self._complete) >= MAX_UNANSWERED_STORES:
            raise ValueError("The peer does not wait for its answers.")
        self._current = self._current or self._begin(announce())
        self._current.arrival.write(data, last)
        if last:
            self._complete.append(self._current)
            self._current = None

    def _answer(self, event: evt.Event) -> Dataset:
        refusal: Refusal | None = Refusal(CANNOT_UNDERSTAND, "The request came without an object.")
        while self._complete:
            recipient = self._complete.popleft()
            try:
                # An earlier request may have been dropped as invalid, and its object must not answer for this one.
                if recipient.arrival.announced.sop_instance_uid == event.request.AffectedSOPInstanceUID:  # type: ignore[union-attr]
                    refusal = recipient.accept()
                    break
            finally:
                recipient.arrival.discard()
        answer = Dataset()
        answer.Status = refusal.status if refusal else 0
        if refusal:
            answer.ErrorComment = refusal.reason[:64]
        return answer

    def discard(self) -> None:
        for received in filter(None, (self._current, *self._complete)):
            received.arrival.discard()


class _Acceptor(Association):
    def _serve_request(self, msg: Any, context_id: int) -> None:
        """pynetdicom would abort on a class that it does not know, such as a maker's private one."""
        if isinstance(msg, C_STORE) and msg.is_valid_request and context_id in self._accepted_cx:
            StorageServiceClass(self).SCP(msg, self._accepted_cx[context_id])
        else:
            super()._serve_request(msg, context_id)
        self.dul._idle_timer.restart()  # The node's own time is not the peer's silence.


class _Entity(AE):
    def _create_socket(self, assoc: Association, address: AddressInformation, tls_args: Any) -> AssociationSocket:
        assoc.dimse = _Messages(assoc)
        transport = _Socket(assoc, address=address)
        transport.tls_args = tls_args
        return transport


class _Socket(AssociationSocket):
    def __init__(self, assoc: Association, **arguments: Any) -> None:
        super().__init__(assoc, **arguments)
        self._in_use = threading.Lock()  # A TLS socket must not be read and written at once.
        self.broken = False
        self._active_at = time.monotonic()
        assoc.dul.daemon = True
        assoc.dul._run_loop_delay = 0.0001  # `ready` does the waiting.
        if self.socket:
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    @property
    def nap(self) -> float:
        """How long a reactor may wait for its own kind of news before it looks for others: longer in a silence."""
        return min(max((time.monotonic() - self._active_at) / 10, _SHORTEST_NAP_SECONDS), _LONGEST_NAP_SECONDS)

    @property
    def ready(self) -> bool:
        connection = self.socket
        if not connection or not self._is_connected:
            return False
        if isinstance(connection, ssl.SSLSocket) and connection.pending():
            return True
        watcher = select.poll()
        try:
            watcher.register(connection, select.POLLIN)
        except ValueError:  # It is closed, which reading will show.
            return True
        return bool(watcher.poll(self.nap * 1000 if self.event_queue.empty() else 0))

    def recv(self, nr_bytes: int) -> bytearray:
        if nr_bytes > MAX_PDU_BYTES or not (connection := self.socket):
            raise OSError("The PDU is too long.")
        assoc, buffer, filled = self.assoc, bytearray(nr_bytes), 0
        # One deadline for the PDU, so that a trickle of bytes cannot hold a connection.
        deadline = time.monotonic() + ((assoc.network_timeout if assoc.is_established else assoc.acse_timeout) or 0)
        with self._in_use, memoryview(buffer) as view:
            while filled < nr_bytes:
                connection.settimeout(max(deadline - time.monotonic(), 0.001))
                if not (count := connection.recv_into(view[filled:])):
                    return buffer[:filled]
                filled += count
        self._active_at = time.monotonic()
        return buffer

    def send(self, bytestream: bytes) -> None:
        try:
            with self._in_use:
                if connection := self.socket:
                    connection.settimeout(self.assoc.network_timeout)
                    connection.sendall(bytestream)
                    self._active_at = time.monotonic()
                    # A peer with Nagle's algorithm on would wait 40 ms, mid-answer, for a delayed acknowledgement.
                    if hasattr(socket, "TCP_QUICKACK"):
                        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
                    return
        except OSError:
            self.event_queue.put("Evt17")  # Transport connection closed
        self.broken = True


class _Messages(DIMSEServiceProvider):
    inbox: Inbox | None = None
    _message_bytes = 0

    def get_msg(self, block: bool = False) -> Any:
        """Only the association's reactor asks without blocking, once on each of its rounds."""
        assoc, transport = self.assoc, self.dul.socket
        if block or not isinstance(transport, _Socket):
            return super().get_msg(block)
        if assoc.is_acceptor:
            with suppress(queue.Empty):
                return self.msg_queue.get(timeout=transport.nap)
        else:
            # A requestor's messages are its caller's answers, which on a busy machine the reactor would take.
            assoc._is_paused = True
            time.sleep(transport.nap)
            assoc._reactor_checkpoint.wait()
            assoc._is_paused = assoc._kill
        return None, None

    def receive_primitive(self, primitive: P_DATA) -> None:
        self.dul._idle_timer.stop()
        try:
            for context_id, value in primitive.presentation_data_value_list:
                self._receive_fragment(context_id, value)
        except Exception:
            self.dul.event_queue.put("Evt19")  # Invalid PDU, which aborts the association
        self.dul._idle_timer.restart()

    def _receive_fragment(self, context_id: int, value: bytes) -> None:
        if self.inbox and isinstance(self.message, C_STORE_RQ):
            if value[0] & _COMMAND:
                raise ValueError("A command came in the middle of an object.")
            self.inbox.write(self._announcement, memoryview(value)[1:], bool(value[0] & _LAST))
            value = value[:1]
        else:
            self._message_bytes = len(value) + (self._message_bytes if self.message else 0)
            if self._message_bytes > MAX_MESSAGE_BYTES or self.msg_queue.qsize() > MAX_WAITING_MESSAGES:
                raise ValueError("The peer sends more than is read.")
        fragment = P_DATA()
        fragment.presentation_data_value_list.append((context_id, value))
        super().receive_primitive(fragment)

    def _announcement(self) -> Announcement:
        message: Any = self.message
        syntax = self.assoc._accepted_cx[message.context_id].transfer_syntax[0]
        command = message.command_set
        originator = command.get("MoveOriginatorApplicationEntityTitle") or ""
        return Announcement(str(command.AffectedSOPClassUID), str(command.AffectedSOPInstanceUID), syntax, originator)

    def send_msg(self, primitive: Any, context_id: int) -> None:
        """A stored object goes straight to the socket, many PDUs to a write."""
        transport = self.dul.socket
        is_store = isinstance(primitive, C_STORE) and primitive.MessageIDBeingRespondedTo is None
        if not is_store or not isinstance(transport, _Socket):
            super().send_msg(primitive, context_id)
            return
        message, batch = C_STORE_RQ(), bytearray()
        message.primitive_to_message(primitive)
        for fragment in message.encode_msg(context_id, min(self.maximum_pdu_size or PDU_BYTES, PDU_BYTES)):
            ((_, value),) = fragment.presentation_data_value_list
            batch += _P_DATA_HEAD.pack(4, len(value) + 5, len(value) + 1, context_id)
            batch += value
            if len(batch) >= PDU_BYTES // 4 or value[0] == _LAST:
                transport.send(batch)  # type: ignore[arg-type]
                batch.clear()
            if transport.broken:
                return
