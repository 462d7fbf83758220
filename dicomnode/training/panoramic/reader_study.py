"""The product against a site's radiologists, tooth by tooth."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from rich.progress import track

from dicomnode import fdi
from dicomnode.errors import DicomnodeError, RefusedError
from dicomnode.findings import StagingRule, Tooth
from dicomnode.geometry import Array
from dicomnode.panoramic.analysis import PanoramicAnalyser
from dicomnode.training.agreement import Tables, agreement
from dicomnode.training.panoramic.labels import read_radiograph
from dicomnode.training.panoramic.readings import MEASURES, Reading

log = logging.getLogger(__name__)

_TYPES = ("incisors", "incisors", "canines", "premolars", "premolars", "molars", "molars", "molars")


@dataclass(frozen=True)
class ReaderStudy:
    readings: list[Reading]
    teeth: dict[tuple[str, int], Tooth]
    """The product's, by image and FDI number."""

    def pairs(self, measure: str, readings: Iterable[Reading] | None = None) -> Array:
        """(reader, product) for each reading of a tooth that the product measured too."""
        pairs = [
            (reading.values.get(measure), getattr(self.teeth.get((reading.image, reading.tooth)), measure, None))
            for reading in (self.readings if readings is None else readings)
        ]
        return np.array([pair for pair in pairs if None not in pair], float).reshape(-1, 2)

    def tables(self) -> Tables:
        read = {(reading.image, reading.tooth) for reading in self.readings}
        measured = sum(key in self.teeth and bool(self.teeth[key].sites) for key in read)
        tables: Tables = {"Teeth": {"read": len(read), "measured by the product": measured}}
        groups = defaultdict(list)
        for reading in self.readings:
            jaw = "upper jaw" if fdi.is_upper(reading.tooth) else "lower jaw"
            for group in ("all", jaw, _TYPES[reading.tooth % 10 - 1], reading.reader, f"{reading.reader}, {jaw}"):
                groups[group].append(reading)
        fixed = ["all", "upper jaw", "lower jaw", *dict.fromkeys(_TYPES)]
        for measure in MEASURES:
            title = measure.replace("_", " ").capitalize()
            found = {group: self.pairs(measure, groups[group]) for group in fixed + sorted(groups.keys() - fixed)}
            for group, pairs in (found | self._between_readers(measure)).items():
                if len(pairs):
                    tables[f"{title}: {group}"] = agreement(pairs)
        return tables

    def _between_readers(self, measure: str) -> dict[str, Array]:
        values: dict[str, dict[tuple[str, int], float]] = defaultdict(dict)
        for reading in self.readings:
            if measure in reading.values:
                values[reading.reader][reading.image, reading.tooth] = reading.values[measure]
        return {
            f"{b} against {a}": np.array(
                [(value, values[b][key]) for key, value in values[a].items() if key in values[b]]
            )
            for a, b in combinations(sorted(values), 2)
        }


def run_study(readings: list[Reading], images: Path, analyser: PanoramicAnalyser, rule: StagingRule) -> ReaderStudy:
    teeth: dict[tuple[str, int], Tooth] = {}
    for name, path in track(_find_images({reading.image for reading in readings}, images).items(), "Analysing"):
        picture = read_radiograph(path)
        try:
            findings = analyser.analyse(picture.pixels, spacing_mm=picture.spacing_mm, rule=rule)
        except RefusedError as error:
            log.warning("%s counts as not measured: %s", path, error)
        else:
            teeth |= {(name, tooth.fdi): tooth for tooth in findings.teeth}
    return ReaderStudy(readings, teeth)


def _find_images(names: set[str], folder: Path) -> dict[str, Path]:
    """A name is a file's name, with or without its ending, or its path under the folder."""
    files = defaultdict(set)
    for path in folder.rglob("*"):
        if path.is_file():
            for key in (path.name, path.stem, path.relative_to(folder).as_posix()):
                files[key.casefold()].add(path)
    found = {name: files[name.replace("\\", "/").casefold()] for name in sorted(names)}
    for name, paths in found.items():
        if len(paths) != 1:
            raise DicomnodeError(f'The image "{name}" matches {len(paths)} files under {folder}, and must match one.')
    return {name: next(iter(paths)) for name, paths in found.items()}
