"""Sending result files by C-STORE, as the bytes that the worker wrote."""

from pathlib import Path

from pydicom import Dataset, dcmread
from pydicom.uid import (
    UID,
    ComprehensiveSRStorage,
    EncapsulatedPDFStorage,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
    SecondaryCaptureImageStorage,
    SegmentationStorage,
)
from pynetdicom import build_context
from pynetdicom.association import Association

from dicomnode.config import Peer, Settings
from dicomnode.node.dimse.calling import VERIFICATION, Caller
from dicomnode.node.errors import NotStoredError
from dicomnode.node.ledger.records import ResultFile

RESULT_CLASSES = {
    "seg": SegmentationStorage,
    "sr": ComprehensiveSRStorage,
    "overlay": SecondaryCaptureImageStorage,
    "pdf": EncapsulatedPDFStorage,
}
NATIVE_SYNTAXES = (ExplicitVRLittleEndian, ImplicitVRLittleEndian)
_DUPLICATE_INSTANCE, _RESOURCE_LIMITATION = 0x0111, 0x0213


def require_stored(status: int) -> None:
    """For a C-STORE status, or STOW-RS's failure reason, which uses the same codes."""
    if status in (0, _DUPLICATE_INSTANCE) or status >> 12 == 0xB:
        return
    if status >> 8 == 0xA7 or status == _RESOURCE_LIMITATION:
        raise NotStoredError(f"The peer is out of resources (status {status:04X}).", lasting=False)
    raise NotStoredError(f"The peer refuses it with status {status:04X}. The peer's log says why.", lasting=True)


class StoreChannel:
    """Keeps one association for as long as results follow each other."""

    def __init__(self, settings: Settings, peer: Peer) -> None:
        self._caller = Caller(settings, peer)
        self._association: Association | None = None
        classes = [RESULT_CLASSES[kind] for kind in peer.results.objects]
        self._proposals: list[tuple[str, str]] = [(name, syntax) for name in classes for syntax in NATIVE_SYNTAXES]

    def send(self, result: ResultFile, path: Path) -> None:
        sop_class, syntax = result.sop_class_uid, result.transfer_syntax
        if new := {(sop_class, each) for each in (syntax, *NATIVE_SYNTAXES)} - set(self._proposals):
            self._proposals += new
            self.close()
        if not (self._association and self._association.is_established):
            self._association = self._caller.associate([build_context(*each) for each in self._proposals])
        accepted = [c.transfer_syntax[0] for c in self._association.accepted_contexts if c.abstract_syntax == sop_class]
        if not accepted:
            raise NotStoredError(
                f"The peer does not accept {UID(sop_class).name}. Allow it there, or take it out of results.objects.",
                lasting=True,
            )
        try:
            status = self._association.send_c_store(path if syntax in accepted else _uncompressed(path)).get("Status")
        except RuntimeError:  # The peer has just ended the association.
            status = None
        if status is None:
            self._association.abort()
            raise NotStoredError("The peer gave no answer.", lasting=False)
        require_stored(status)

    def close(self) -> None:
        if self._association:
            self._association.release()
            self._association = None

    def probe(self) -> str:
        """Raises what a send would, without storing anything."""
        contexts = [build_context(VERIFICATION), *(build_context(*each) for each in self._proposals)]
        with self._caller.session(contexts) as association:
            status = association.send_c_echo().get("Status")
            accepted = {context.abstract_syntax for context in association.accepted_contexts}
        if status != 0:
            raise NotStoredError("The peer does not answer C-ECHO with success. Its log says why.", lasting=False)
        if declined := [kind for kind in self._caller.peer.results.objects if RESULT_CLASSES[kind] not in accepted]:
            raise NotStoredError(
                f"The peer does not accept {' or '.join(declined)}. Allow it there, or change results.objects.", True
            )
        return "answers C-ECHO and accepts its results"


def _uncompressed(path: Path) -> Dataset:
    """The same instance, for a peer that declines its transfer syntax. pynetdicom converts among the native ones."""
    from dicomnode.reports.transcode import decompress

    dataset = dcmread(path)
    decompress(dataset)
    return dataset
