"""Radiologists' own stages and percentages, from a spreadsheet saved as CSV."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_path

from dicomnode import fdi
from dicomnode.errors import DicomnodeError

_COLUMNS = {
    "image": ("image", "file", "filename", "imagename", "radiograph"),
    "tooth": ("tooth", "fdi", "toothnumber", "toothfdi"),
    "reader": ("reader", "radiologist", "rater", "observer"),
    "stage": ("stage",),
    "crest_percent": ("crestpercent", "crest", "percent", "percentage"),
    "bone_loss_percent": ("bonelosspercent", "boneloss"),
}
MEASURES = ("stage", "crest_percent", "bone_loss_percent")
_STAGES = {"0": 0, "1": 1, "2": 2, "3": 3, "4": 3, "i": 1, "ii": 2, "iii": 3, "iv": 3, "iii/iv": 3, "3/4": 3}
_NOT_READ = {
    "",
    "-",
    "\N{EN DASH}",
    "\N{EM DASH}",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "nm",
    "not measurable",
    "missing",
}
_MOST_BYTES = 50_000_000


@dataclass(frozen=True)
class Reading:
    image: str
    tooth: int
    reader: str
    values: dict[str, float]
    """By the names in MEASURES."""


def read_readings(path: Path) -> list[Reading]:
    rows, columns = _table(path)
    readings: dict[tuple[str, int, str], Reading] = {}
    for line, row in rows:
        cells = {name: " ".join(row[at].split()) if at < len(row) else "" for name, at in columns.items()}
        try:
            reading = _reading(cells) if _header(row) != columns else None
            if reading and readings.setdefault((reading.image, reading.tooth, reading.reader), reading) != reading:
                raise ValueError(f"tooth {reading.tooth} of this image has another reading. Name each one's reader")
        except ValueError as error:
            raise DicomnodeError(f"{path}, line {line}: {error}.") from error
    if not readings:
        raise DicomnodeError(f"{path} holds no readings.")
    for measure in MEASURES[1:]:
        if 0 < max((reading.values.get(measure, 0) for reading in readings.values()), default=0) <= 1:
            raise DicomnodeError(f"In {path}, no {measure} is above 1. Write 22 or 22% rather than 0.22.")
    return list(readings.values())


def _table(path: Path) -> tuple[list[tuple[int, list[str]]], dict[str, int]]:
    """The numbered rows below the header, and the place of each known column."""
    if path.stat().st_size > _MOST_BYTES:
        raise DicomnodeError(f"{path} is past the limit of {_MOST_BYTES // 10**6} MB.")
    text = str(from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best() or "")
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            for row in reader:
                columns = _header(row)
                if {"image", "tooth"} <= columns.keys() and columns.keys() & set(MEASURES):
                    return [(reader.line_num, _whole(cells, len(row), reader.line_num)) for cells in reader], columns
        except (csv.Error, ValueError) as error:
            raise DicomnodeError(f"{path}: {error}.") from error
    raise DicomnodeError(f"{path} is no CSV file with the columns image, tooth and one of {', '.join(MEASURES)}.")


def _whole(cells: list[str], width: int, line: int) -> list[str]:
    if any(cell.strip() for cell in cells[width:]):
        raise ValueError(f"line {line} has more cells than the header. Put quotes around a decimal comma")
    return cells


def _header(row: list[str]) -> dict[str, int]:
    words = [re.sub("[^a-z]", "", cell.lower()) for cell in row]
    return {name: at for at, word in enumerate(words) for name, known in _COLUMNS.items() if word in known}


def _reading(cells: dict[str, str]) -> Reading | None:
    given = {name: text for name in MEASURES if (text := cells.get(name, "").lower()) not in _NOT_READ}
    if not given:
        return None
    if not cells["image"] or cells.get("reader") == "":
        raise ValueError("the image or the reader is empty. Fill both in on every row")
    digits = re.fullmatch(r"(\d)[.,]?(\d)(?:[.,]0+)?", cells["tooth"])
    tooth = int("".join(digits.groups())) if digits else 0
    if tooth not in fdi.PERMANENT + fdi.PRIMARY:
        raise ValueError(f'"{cells["tooth"]}" is no FDI tooth number, such as 36')
    values = {name: _stage(text) if name == "stage" else _percent(text) for name, text in given.items()}
    return Reading(cells["image"], tooth, cells.get("reader", "reader"), values)


def _stage(text: str) -> float:
    word = re.sub(r"stage|\s|[.,]0+$", "", text)
    if word not in _STAGES:
        raise ValueError(f'"{text}" is no stage. Use 0 to 4, or I to IV')
    return _STAGES[word]


def _percent(text: str) -> float:
    number = re.fullmatch(r"\+?(\d*[.,]?\d+(?:e[+-]?\d+)?) ?%?", text)
    if not number or (percent := float(number[1].replace(",", "."))) > 100:
        raise ValueError(f'"{text}" is no percentage from 0 to 100')
    return percent
