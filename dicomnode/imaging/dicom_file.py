"""Parsing a DICOM file from anywhere, in bounded time and memory."""

import logging
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

from pydicom import Dataset, FileMetaDataset, config, dcmread
from pydicom.filereader import read_dataset, read_preamble
from pydicom.uid import DeflatedExplicitVRLittleEndian

from dicomnode.errors import DicomnodeError, RefusedError
from dicomnode.imaging import limits

# The libraries' complaints about a value quote it, and it may be a patient's name or ID.
config.settings.reading_validation_mode = config.IGNORE
warnings.filterwarnings("ignore", module="pydicom|highdicom")
logging.getLogger("pydicom").propagate = False

TOO_DEEP = f"The header nests sequences deeper than the limit of {limits.MAX_NESTING}."
TOO_MANY = f"The header has more than the limit of {limits.MAX_ATTRIBUTES:,} attributes."


class Metered(BytesIO):
    """pydicom reads a few times for each attribute and fragment, so counting reads bounds its work."""

    reads = 0

    def read(self, size: int | None = -1) -> bytes:
        self.reads += 1
        if self.reads > 5 * limits.MAX_ATTRIBUTES:
            raise RefusedError(TOO_MANY)
        return super().read(size)


@contextmanager
def refusing(reason: str) -> Iterator[None]:
    """Parsers raise nearly anything on damaged input, with messages that may quote the header."""
    try:
        yield
    except (DicomnodeError, MemoryError):
        raise
    except Exception as error:
        # pydicom turns whatever stops it between two sequence items into an OSError.
        cause = error.__context__ or error
        if isinstance(cause, RefusedError):
            raise cause from None
        raise RefusedError(TOO_DEEP if isinstance(cause, RecursionError) else reason) from None


def is_dicom(data: bytes) -> bool:
    """Old systems write a bare data set, which starts with group 0000, 0002 or 0008."""
    return data[128:132] == b"DICM" or data[:2] in (b"\2\0", b"\x08\0", b"\0\x08") or data[:6] == b"\0\0\0\0\4\0"


def read_meta(stream: BytesIO) -> FileMetaDataset:
    """Empty for a bare data set. The stream is left at the data set."""
    read_preamble(stream, force=True)
    return FileMetaDataset(read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2))


def parse(data: bytes) -> Dataset:
    with refusing("The DICOM file is damaged: its header cannot be read."):
        stream = Metered(data)
        meta = read_meta(stream)
        if meta.get("TransferSyntaxUID") != DeflatedExplicitVRLittleEndian:
            with Metered(data) as whole:  # Left open, it would keep the file's bytes for as long as the data set.
                return dcmread(whole, force=True)
        # dcmread would inflate without bound.
        inflated = zlib.decompressobj(-zlib.MAX_WBITS).decompress(stream.read(), limits.MAX_BYTES + 1)
        limits.check_bytes(len(inflated))
        dataset = read_dataset(Metered(inflated), False, True)
        dataset.file_meta = meta
        return dataset
