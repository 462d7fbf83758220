"""The folder of images and results. Files get random names, so no header text ever forms a path."""

import fcntl
import os
import secrets
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dicomnode.errors import DicomnodeError

MEGABYTE = 2**20
_LOCK_NAME = "node.lock"
_OWN_NAMES = ("spool", "audit", "ledger.sqlite", _LOCK_NAME, "lost+found")


class Spool:
    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / "spool"

    def new_path(self) -> Path:
        return self.folder / f"{secrets.token_hex(16)}.dcm"

    def make_durable(self, name: str) -> None:
        for path in (self.folder / name, self.folder):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def remove(self, names: Iterable[str | None]) -> None:
        for name in filter(None, names):
            (self.folder / name).unlink(missing_ok=True)

    def older_than(self, seconds: float) -> set[str]:
        names = set()
        for path in self.folder.glob(f"{'[0-9a-f]' * 32}.dcm"):
            try:
                if path.stat().st_mtime <= time.time() - seconds:
                    names.add(path.name)
            except FileNotFoundError:
                continue
        return names

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.folder).free


@contextmanager
def own_data_dir(data_dir: Path) -> Iterator[None]:
    """Make the folder, close it to other accounts, and keep a second node out of it."""
    try:
        Spool(data_dir).folder.mkdir(0o700, parents=True, exist_ok=True)
        # A folder that is shared with other things is left as it is. The node's files in it are closed anyway.
        if all(path.name.startswith(_OWN_NAMES) for path in data_dir.iterdir()):
            data_dir.chmod(0o700)
        lock = (data_dir / _LOCK_NAME).open("w")
    except OSError as error:
        raise DicomnodeError(
            f"node.data_dir: cannot use {data_dir}: {error.strerror}. Name a folder that this account owns."
        ) from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise DicomnodeError(f"node.data_dir: another node is using {data_dir}. Stop it first.") from error
        yield


def is_in_use(data_dir: Path) -> bool:
    try:
        with (data_dir / _LOCK_NAME).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
