"""The least that a PACS does: push images, and keep in memory what it is sent."""

import threading
from typing import Self

from pydicom import Dataset
from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, build_context, evt
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from dicomnode.errors import DicomnodeError

LOOPBACK = "127.0.0.1"


class EmbeddedPacs:
    """Listens on loopback inside a `with` block. Entered again, it has the same port and objects."""

    def __init__(self, ae_title: str = "PACS", port: int = 0) -> None:
        self.ae_title, self.port = ae_title, port
        self.received: list[Dataset] = []
        self.arrival = threading.Condition()
        self.ae = AE(ae_title)
        self.ae.maximum_pdu_size = 0
        self.ae.add_supported_context(Verification)
        for context in AllStoragePresentationContexts:
            self.ae.add_supported_context(str(context.abstract_syntax), ALL_TRANSFER_SYNTAXES)

    def __enter__(self) -> Self:
        server = self.ae.start_server((LOOPBACK, self.port), block=False, evt_handlers=[(evt.EVT_C_STORE, self.store)])
        self.port = server.server_address[1]  # type: ignore[union-attr]
        return self

    def __exit__(self, *_: object) -> None:
        self.ae.shutdown()

    def store(self, event: evt.Event) -> int:
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        with self.arrival:
            self.received.append(dataset)
            self.arrival.notify_all()
        return 0

    def push(self, port: int, *images: Dataset, called: str = "DENTAL_AI") -> list[int | None]:
        """The status of each C-STORE, or None where none came."""
        forms = {(image.SOPClassUID, image.file_meta.TransferSyntaxUID) for image in images}
        contexts = [build_context(*form) for form in forms]
        association = self.ae.associate(LOOPBACK, port, contexts, ae_title=called)
        if not association.is_established:
            raise DicomnodeError(f"{called} on port {port} did not accept the association.")
        try:
            return [association.send_c_store(image).get("Status") for image in images]
        finally:
            association.release()
