"""One object on its way in, streamed to the spool as the bytes that were sent."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pydicom import Dataset
from pydicom.uid import UID
from pynetdicom.dsutils import create_file_meta, encode_file_meta

from dicomnode.errors import RefusedError
from dicomnode.node.core import Core
from dicomnode.node.header import MAX_HEADER_BYTES, read_header
from dicomnode.node.logs import describe
from dicomnode.node.spool import MEGABYTE
from dicomnode.node.stopwatch import Stopwatch

PREAMBLE = bytes(128) + b"DICM"
OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0xA700, 0xC000
_FIRST_LOOK_BYTES = 2**16


@dataclass(frozen=True)
class Announcement:
    """What the sender says of an object before its first byte."""

    sop_class_uid: str
    sop_instance_uid: str
    transfer_syntax: str
    move_originator: str = ""


@dataclass(frozen=True)
class Refusal:
    status: int
    reason: str


class Arrival:
    """Nothing touches the disk before the header is `wanted`. The rest of an unwanted object is read and dropped."""

    def __init__(self, core: Core, announced: Announcement, wanted: Callable[[Dataset], bool]) -> None:
        self.announced = announced
        self.watch = Stopwatch()
        self.header: Dataset | None = None
        self.refusal: Refusal | None = None
        self.path: Path | None = None
        self.size = 0
        self._core, self._wanted = core, wanted
        self._head, self._next_look = bytearray(), _FIRST_LOOK_BYTES
        self._file: BinaryIO | None = None

    def write(self, data: bytes | memoryview, last: bool = False) -> None:
        self.size += len(data)
        try:
            if self.header is None and self.refusal is None:
                self._head += data
                if last or len(self._head) >= self._next_look:
                    self._look(last)
            elif self._file:
                self._store(data)
            if last and self._file:
                self._file.close()
        except RefusedError as error:
            self._refuse(CANNOT_UNDERSTAND, str(error))
        except OSError as error:
            self._refuse(OUT_OF_RESOURCES, f"The image could not be written: {describe(error)}")

    def discard(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()
        if self.path:
            self.path.unlink(missing_ok=True)
        self._file, self.path, self._head = None, None, bytearray()

    def _look(self, last: bool) -> None:
        head, syntax = bytes(self._head), UID(self.announced.transfer_syntax)
        header = read_header(head, syntax, last)
        if header is None:
            if len(head) >= MAX_HEADER_BYTES:
                raise RefusedError("The header does not end.")
            self._next_look = min(16 * len(head), MAX_HEADER_BYTES)
            return
        self._head = bytearray()
        wanted = self._wanted(header)
        self.header = header
        if wanted:
            meta = create_file_meta(
                sop_class_uid=UID(self.announced.sop_class_uid),
                sop_instance_uid=UID(self.announced.sop_instance_uid),
                transfer_syntax=syntax,
            )
            self.path = self._core.spool.new_path()
            self._file = self.path.open("xb")
            self._store(PREAMBLE + encode_file_meta(meta) + head)

    def _store(self, data: bytes | memoryview) -> None:
        limit = self._core.settings.limits.object_megabytes
        if self.size > limit * MEGABYTE:
            raise RefusedError(f"The image is larger than limits.object_megabytes, {limit} MB.")
        if not self._core.has_room(len(data)):
            self._refuse(OUT_OF_RESOURCES, "The node's disk is nearly full.")
        elif self._file:
            self._file.write(data)

    def _refuse(self, status: int, reason: str) -> None:
        self.refusal = Refusal(status, reason)
        self.discard()
