"""Opening an association to a peer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pynetdicom import evt
from pynetdicom.association import Association
from pynetdicom.presentation import PresentationContext

from dicomnode.config import Peer, Settings
from dicomnode.node.dimse.wire import PDU_BYTES, application_entity
from dicomnode.node.errors import PeerError
from dicomnode.node.tls import tls_context

VERIFICATION = "1.2.840.10008.1.1"


class Caller:
    def __init__(self, settings: Settings, peer: Peer) -> None:
        self.peer, self._entity, self._tls = peer, application_entity(settings), None
        if settings.tls and peer.tls is not False:
            self._tls = tls_context("tls", server=False, **vars(settings.tls)), peer.host

    def associate(
        self, contexts: Sequence[PresentationContext], roles: Sequence[Any] = (), handlers: Sequence[Any] = ()
    ) -> Association:
        """An established association, or one whose every context the peer has declined."""
        peer = self.peer
        opened: list[evt.Event] = []
        place = f"{peer.host}:{peer.port}"
        try:
            association = self._entity.associate(
                peer.host,
                peer.port or 0,
                list(contexts),
                peer.ae_title,
                PDU_BYTES,
                list(roles),
                tls_args=self._tls,
                evt_handlers=[*handlers, (evt.EVT_CONN_OPEN, opened.append)],
            )
        except OSError as error:
            raise PeerError(f"Cannot reach {peer.host}: {error.strerror}. Check the peer's host.") from error
        if association.is_established or association.rejected_contexts:
            return association
        if association.is_rejected:
            reason = association.acceptor.primitive.reason_str  # type: ignore[union-attr]
            raise PeerError(
                f"{place} rejects the association: {reason}. Check that it is called {peer.ae_title}, "
                f"and that it knows {self._entity.ae_title} at this machine's address."
            )
        certificates = ", and that its certificate names that host and is signed by tls.ca" if self._tls else ""
        if opened:
            raise PeerError(f"{place} broke off the association. Check that both ends agree on TLS and certificates.")
        raise PeerError(f"Cannot connect to {place}. Check that the peer is running, its host and port{certificates}.")

    @contextmanager
    def session(
        self, contexts: Sequence[PresentationContext], roles: Sequence[Any] = (), handlers: Sequence[Any] = ()
    ) -> Iterator[Association]:
        """An association on which the peer has accepted the first context."""
        association = self.associate(contexts, roles, handlers)
        try:
            service = contexts[0].abstract_syntax
            if service not in [context.abstract_syntax for context in association.accepted_contexts]:
                raise PeerError(f"The peer does not offer {service and service.name} to {self._entity.ae_title}.")
            yield association
        except BaseException:
            if association.is_established:
                association.abort()
            raise
        association.release()
