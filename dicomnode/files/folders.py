"""Finding the input files, and writing results so that none replaces another unasked."""

import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2

from dicomnode.errors import DicomnodeError
from dicomnode.reports.objects import ResultObject

FINDINGS, COMPARISON = "findings.json", "comparison.json"
_OVERLAY, _REPORT = "overlay.png", "report.pdf"
_RESULT_FILES = (FINDINGS, COMPARISON, _OVERLAY, _REPORT, "seg.dcm", "sr.dcm", "overlay.dcm", "pdf.dcm")
_CLUTTER = re.compile(r"\..*|DICOMDIR|Thumbs\.db|desktop\.ini|__MACOSX", re.IGNORECASE)
_LONGEST_NAME_BYTES = 200


def input_files(paths: Iterable[Path]) -> list[Path]:
    """Each once, with folders opened to any depth, less system files and earlier results."""
    files: dict[str, Path] = {}
    for path in paths:
        for file in _walk(path) if path.is_dir() else [path]:
            files.setdefault(os.path.realpath(file), file)
    return list(files.values())


def _walk(top: Path) -> list[Path]:
    files: list[Path] = []
    seen = set()
    # A folder that cannot be listed is passed on as a file, to be refused with the reason.
    for folder, subfolders, names in os.walk(
        top, onerror=lambda error: files.append(Path(error.filename)), followlinks=True
    ):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not _CLUTTER.fullmatch(name))
        results = _RESULT_FILES if FINDINGS in names or COMPARISON in names else ()
        files.extend(Path(folder, name) for name in sorted(names) if not (_CLUTTER.fullmatch(name) or name in results))
    return files


class ImageFolders:
    """A folder under `out` for each input, named after its file: scan, then scan-2 for the next of that name."""

    def __init__(self, out: Path, overwrite: bool) -> None:
        with writing_to(out):
            out.mkdir(parents=True, exist_ok=True)
        self._out, self._overwrite = out, overwrite
        self._names: dict[str, Iterator[str]] = {}
        self._given: set[str] = set()

    def new(self, source: Path) -> Path:
        # A DICOM file is often named by a UID, whose last part is no suffix.
        stem = source.stem if source.suffix[1:].isalpha() else source.name
        stem = (
            re.sub(r"[^\w.-]+", "_", stem).encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore").strip(".") or "image"
        )
        numbered = (f"{stem}-{number}" for number in itertools.count(2))
        names = self._names.setdefault(stem, itertools.chain([stem], numbered))
        with writing_to(self._out):
            return next(self._out / name for name in names if self._claim(name))

    def _claim(self, name: str) -> bool:
        if name.casefold() in self._given:
            return False
        folder = self._out / name
        try:
            folder.mkdir()
        except FileExistsError:
            if not (self._overwrite and (folder / FINDINGS).is_file()):
                return False
            remove_results(folder)
        self._given.add(name.casefold())
        return True


def earlier_results(folder: Path) -> list[Path]:
    return [folder / name for name in _RESULT_FILES if (folder / name).exists()]


def remove_results(folder: Path) -> None:
    for path in earlier_results(folder):
        path.unlink()


def write_objects(folder: Path, objects: Iterable[ResultObject]) -> None:
    with writing_to(folder):
        for result in objects:
            result.dataset.save_as(folder / f"{result.kind}.dcm", enforce_file_format=True)
            if isinstance(result.preview, bytes):
                (folder / _REPORT).write_bytes(result.preview)
            elif result.preview is not None:
                (folder / _OVERLAY).write_bytes(cv2.imencode(".png", result.preview[..., ::-1])[1].tobytes())


def write_results(folder: Path, objects: Iterable[ResultObject], name: str, document: dict[str, Any]) -> None:
    """The JSON comes last and whole, so that a script which sees it finds the rest."""
    write_objects(folder, objects)
    with writing_to(folder):
        partial = folder / f".{name}"
        partial.write_text(json.dumps(document, allow_nan=False) + "\n", "utf-8")
        partial.replace(folder / name)


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DicomnodeError(f"Cannot write to {folder}: {error.strerror or error}.") from error
