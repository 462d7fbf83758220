"""The storage SCP. It takes every storage class, so that nothing in a mixed study makes the sender fail."""

import socket
import threading
import time

from pydicom.uid import UID
from pynetdicom import ALL_TRANSFER_SYNTAXES, build_context, evt
from pynetdicom.association import Association
from pynetdicom.presentation import PresentationContext
from pynetdicom.service_class import ServiceClass, StorageServiceClass
from pynetdicom.sop_class import uid_to_service_class

from dicomnode.config import Peer
from dicomnode.node.arrival import Announcement
from dicomnode.node.core import Core
from dicomnode.node.dimse import wire
from dicomnode.node.dimse.calling import VERIFICATION
from dicomnode.node.dimse.commitment import STORAGE_COMMITMENT, take_report
from dicomnode.node.dimse.retrieval import Doorstep
from dicomnode.node.gate import Gate
from dicomnode.node.intake import Intake
from dicomnode.node.tls import tls_context

_UNRECOGNISED_OPERATION = 0x0211

# Result, source and reason of an A-ASSOCIATE-RJ (PS3.8 9.3.4)
_UNKNOWN_CALLER, _UNKNOWN_CALLED, _TOO_BUSY = (1, 1, 3), (1, 1, 7), (2, 3, 2)


class Receiver:
    def __init__(self, core: Core, doorstep: Doorstep) -> None:
        settings = core.settings
        self._core, self._doorstep = core, doorstep
        self._entity = wire.application_entity(settings)
        self._admitted: dict[Association, wire.Inbox] = {}
        self._lock = threading.Lock()
        tls = tls_context("tls", server=True, **vars(settings.tls)) if settings.tls else None
        self.gate = Gate(core, "node", (settings.node.host, settings.node.port), tls, self._converse)

    def abort_associations(self) -> None:
        for association in list(self._admitted):
            association.abort(block=False)
        self.gate.close(patience=1)

    def _converse(self, connection: socket.socket, caller: tuple[str, int]) -> None:
        association = wire.accepting(self._entity, connection, caller)
        association.bind(evt.EVT_REQUESTED, self._greet)
        try:
            association.run()
            association.dul.join(self._entity.acse_timeout)
        finally:
            association.dul.kill_dul()
            with self._lock:
                inbox = self._admitted.pop(association, None)
            if inbox:
                inbox.discard()

    def _greet(self, event: evt.Event) -> None:
        """Until this has succeeded, the association supports no service."""
        association, settings = event.assoc, self._core.settings
        request, address = association.requestor.primitive, association.requestor.address
        if request is None:
            return
        peer = settings.peer(request.calling_ae_title.strip())
        with self._lock:
            if not peer:
                codes, reason = _UNKNOWN_CALLER, "The calling AE title is not under [[peers]]."
            elif not self.gate.addresses.knows(peer, address):
                codes, reason = _UNKNOWN_CALLER, "The address is neither this peer's host nor in its also_from."
            elif request.called_ae_title.strip() != settings.node.ae_title:
                codes, reason = _UNKNOWN_CALLED, "The called AE title is not node.ae_title."
            elif sum(not (a.is_released or a.is_aborted) for a in self._admitted) >= settings.limits.associations:
                codes, reason = _TOO_BUSY, "As many associations are open as limits.associations allows."
            else:
                self._admit(association, peer, request.presentation_context_definition_list)
                return
        self._core.monitor.reject(address, reason, calling=request.calling_ae_title, called=request.called_ae_title)
        association.acse.send_reject(*codes)
        association.kill()

    def _admit(self, association: Association, peer: Peer, proposals: list[PresentationContext]) -> None:
        core = self._core
        state = core.monitor.peers[peer.ae_title]
        state.heard_at = time.time()
        if state.problem:
            core.to_send[peer.ae_title].ring()  # It seems to be back.

        def recipient(announced: Announcement) -> wire.Recipient:
            if not peer.may_send:
                raise PermissionError
            return self._doorstep.recipient(peer, announced) or Intake(core, peer, announced)

        self._admitted[association] = wire.Inbox(association, recipient)
        association.acceptor.supported_contexts = _supported(peer, proposals)
        association.bind(evt.EVT_N_EVENT_REPORT, take_report, [core, peer])
        # The node is no archive, and never promises to keep anything.
        association.bind(evt.EVT_N_ACTION, lambda _: (_UNRECOGNISED_OPERATION, None))


def _supported(peer: Peer, proposals: list[PresentationContext]) -> list[PresentationContext]:
    supported = [build_context(VERIFICATION)]
    if peer.commitment:
        supported.append(build_context(STORAGE_COMMITMENT))
        supported[-1].scu_role, supported[-1].scp_role = False, True
    offers: dict[UID, list[UID]] = {}
    for proposal in proposals:
        if peer.may_send and proposal.abstract_syntax and _is_storage(proposal.abstract_syntax):
            offers.setdefault(proposal.abstract_syntax, []).extend(proposal.transfer_syntax)
    # The sender's own order spares it a conversion. An unknown syntax is a last resort, for objects to be skipped.
    return supported + [
        build_context(name, sorted(dict.fromkeys(offered), key=lambda syntax: syntax not in ALL_TRANSFER_SYNTAXES))
        for name, offered in offers.items()
    ]


def _is_storage(sop_class: UID) -> bool:
    """A class that pynetdicom does not know, such as a maker's private one, is taken for storage."""
    return issubclass(service := uid_to_service_class(sop_class), StorageServiceClass) or service is ServiceClass
