"""A panoramic radiograph's pixels in, its findings out."""

from dataclasses import dataclass

import numpy as np

from dicomnode.errors import RefusedError
from dicomnode.findings import PanoramicFindings, StagingRule, mapped
from dicomnode.geometry import Array, scaling
from dicomnode.inference.interface import Networks
from dicomnode.model_folder import ModelFolder
from dicomnode.panoramic import designs
from dicomnode.panoramic.arch import ArchReading, read_arch
from dicomnode.panoramic.dentition import settle
from dicomnode.panoramic.film import develop
from dicomnode.panoramic.levels import with_levels
from dicomnode.panoramic.measuring import measure_tooth
from dicomnode.panoramic.pose import typical_length
from dicomnode.panoramic.shape_model import ShapeModel
from dicomnode.panoramic.sightings import Sighting, sight_teeth
from dicomnode.panoramic.staging import healthy_distance, summarise

# The picture's width in tooth lengths. Even a panoramic squeezed to a square is wider.
_NARROWEST = 3.3
_ENOUGH_FOR_SCALE = 8


@dataclass(frozen=True)
class Look:
    """All that the networks saw in one radiograph."""

    film: Array
    film_to_pixels: Array
    arch: ArchReading
    sightings: list[Sighting]


class PanoramicAnalyser:
    def __init__(self, folder: ModelFolder, networks: Networks) -> None:
        self.model = folder.identity()
        self.arch = networks.load(folder.weights("arch"), designs.ARCH)
        self.tooth = networks.load(folder.weights("tooth"), designs.TOOTH)
        self.shapes = ShapeModel.load(folder.weights("shape"))

    def analyse(
        self,
        pixels: Array,
        *,
        spacing_mm: float | None = None,
        age_years: float | None = None,
        rule: StagingRule = "bone-loss",
    ) -> PanoramicFindings:
        """Raises RefusedError for a picture that is no panoramic radiograph."""
        return self.interpret(self.look(pixels), spacing_mm, age_years, rule)

    def look(self, pixels: Array, aspect: float | None = None) -> Look:
        film = develop(pixels, aspect)
        arch = read_arch(film, self.arch)
        if arch.panoramic < 0.5 or self._likelier_upside_down(film, arch):
            raise RefusedError("The picture is not an upright panoramic radiograph.")
        to_pixels = scaling(*np.divide(pixels.shape, film.shape)[::-1])
        poses = [candidate.pose for candidate in arch.candidates]
        if len(poses) >= _ENOUGH_FOR_SCALE and pixels.shape[1] < _NARROWEST * typical_length(poses) * to_pixels[1, 1]:
            raise RefusedError("The picture shows a part of a dentition, and not a whole panoramic radiograph.")
        return Look(film, to_pixels, arch, sight_teeth(film, arch.candidates, self.tooth))

    def _likelier_upside_down(self, film: Array, arch: ArchReading) -> bool:
        """With little but teeth in view, the jaws look much alike, and swapping them would misnumber every tooth."""
        return arch.panoramic < 0.99 and read_arch(film[::-1].copy(), self.arch).panoramic > arch.panoramic

    def interpret(
        self,
        look: Look,
        spacing_mm: float | None = None,
        age_years: float | None = None,
        rule: StagingRule = "bone-loss",
    ) -> PanoramicFindings:
        dentition = settle(look.sightings, self.shapes)
        roots = [tooth.root_length for tooth in dentition.teeth if tooth.has_root_in_bone]
        healthy = healthy_distance(roots, spacing_mm and spacing_mm * look.film_to_pixels[1, 1]) if roots else 0.0
        size = look.film.shape[1], look.film.shape[0]
        measured = [measure_tooth(tooth, dentition.teeth, size, healthy, rule) for tooth in dentition.teeth]
        teeth, lines = with_levels(measured, healthy)
        summary = summarise(teeth, rule, age_years, dentition.mixed, dentition.undecided)
        findings = PanoramicFindings(self.model, tuple(teeth), tuple(lines), summary, dentition.fit, dentition.notes)
        return mapped(findings, look.film_to_pixels)
