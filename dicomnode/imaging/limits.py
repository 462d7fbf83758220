"""The stated limits on an input, each checked before the work that it bounds."""

from dicomnode.errors import RefusedError

MAX_BYTES = 256 * 2**20
"""Of a file, and of a deflated one once inflated."""
MAX_PIXELS = 80_000_000
MIN_SIDE = 32
MAX_NESTING = 16
MAX_ATTRIBUTES = 20_000
MAX_DECODE_SECONDS = 60


def check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise RefusedError(f"The file holds more than the limit of {MAX_BYTES // 2**20} MiB.")


def check_size(columns: int, rows: int) -> None:
    if columns * rows > MAX_PIXELS:
        raise RefusedError(f"The image has {columns}x{rows} pixels, past the limit of {MAX_PIXELS // 10**6} million.")
    if min(columns, rows) < MIN_SIDE:
        raise RefusedError(f"The image has only {columns}x{rows} pixels, too few to show teeth.")
