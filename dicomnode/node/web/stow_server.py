"""Taking images by STOW-RS (PS3.18 10.5). Each part is streamed through the same intake as a C-STORE."""

from collections.abc import Iterable
from http import HTTPStatus
from io import BytesIO

from pydicom import Dataset
from python_multipart import MultipartParser

from dicomnode.config import Peer
from dicomnode.errors import RefusedError
from dicomnode.imaging.dicom_file import read_meta, refusing
from dicomnode.node.arrival import CANNOT_UNDERSTAND, OUT_OF_RESOURCES, Announcement
from dicomnode.node.core import Core
from dicomnode.node.header import text
from dicomnode.node.intake import Intake

MAX_PARTS = 10_000
_META_BYTES = 2**16
_PROCESSING_FAILURE = 0x0110


def store_parts(core: Core, peer: Peer, study: str | None, boundary: str, body: Iterable[bytes]) -> tuple[int, Dataset]:
    """The HTTP status and the answer. Raises ValueError for a body that is not whole."""
    upload = _Upload(core, peer, study)
    parser = MultipartParser(
        boundary, {"on_part_data": upload.write, "on_part_end": upload.end_part, "on_end": upload.end}
    )
    try:
        for chunk in body:
            parser.write(chunk)
    finally:
        if upload.intake:
            upload.intake.arrival.discard()
    if not upload.ended or not (upload.stored or upload.failed):
        raise ValueError("The body is empty or cut short.")
    answer = Dataset()
    if upload.stored:
        answer.ReferencedSOPSequence = upload.stored
    if not upload.failed:
        return HTTPStatus.OK, answer
    answer.FailedSOPSequence = upload.failed
    if upload.stored:
        return HTTPStatus.ACCEPTED, answer
    full = any(item.FailureReason == OUT_OF_RESOURCES for item in upload.failed)
    return HTTPStatus.SERVICE_UNAVAILABLE if full else HTTPStatus.CONFLICT, answer


class _Upload:
    def __init__(self, core: Core, peer: Peer, study: str | None) -> None:
        self._core, self._peer, self._study = core, peer, study
        self.stored: list[Dataset] = []
        self.failed: list[Dataset] = []
        self.intake: Intake | None = None
        self.ended = False
        self._head: bytearray | None = bytearray()
        """A part's first bytes, until its file meta information has been read."""

    def write(self, data: bytes, start: int, end: int) -> None:
        if self._head is not None:
            self._head += data[start:end]
            if len(self._head) >= _META_BYTES:
                self._begin(bytes(self._head))
        elif self.intake:
            self.intake.arrival.write(memoryview(data)[start:end])

    def _begin(self, head: bytes) -> None:
        self._head, stream = None, BytesIO(head[:_META_BYTES])
        try:
            with refusing("A part is not a DICOM file."):
                meta = read_meta(stream)
                uids = meta.MediaStorageSOPClassUID, meta.MediaStorageSOPInstanceUID, meta.TransferSyntaxUID
                if not all(isinstance(uid, str) and 0 < len(uid) <= 64 and uid.isascii() for uid in uids):
                    raise ValueError
        except RefusedError as error:
            self._core.monitor.record("refused", peer=self._peer.ae_title, reason=str(error))
            return
        self.intake = Intake(self._core, self._peer, Announcement(*map(str, uids)))
        self.intake.arrival.write(head[stream.tell() :])

    def end_part(self) -> None:
        if len(self.stored) + len(self.failed) >= MAX_PARTS:
            raise ValueError(f"The body has more than {MAX_PARTS} parts.")
        if self._head is not None:
            self._begin(bytes(self._head))
        item = Dataset()
        if failure := self._accept(self.intake, item) if self.intake else CANNOT_UNDERSTAND:
            item.FailureReason = failure
        (self.failed if failure else self.stored).append(item)
        self.intake, self._head = None, bytearray()

    def _accept(self, intake: Intake, item: Dataset) -> int | None:
        arrival = intake.arrival
        item.ReferencedSOPClassUID = arrival.announced.sop_class_uid
        item.ReferencedSOPInstanceUID = arrival.announced.sop_instance_uid
        arrival.write(b"", last=True)
        if self._study and arrival.header and text(arrival.header, "StudyInstanceUID") != self._study:
            arrival.discard()
            return _PROCESSING_FAILURE
        refusal = intake.accept()
        return refusal.status if refusal else None

    def end(self) -> None:
        self.ended = True
