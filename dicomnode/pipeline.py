"""A picture in, its findings out. Callers chain load_picture, Pipeline.analyse and result_objects."""

from functools import cached_property
from pathlib import Path

from dicomnode.errors import RefusedError
from dicomnode.findings import Comparison, Findings, OcclusalFindings, PanoramicFindings, StagingRule
from dicomnode.imaging.header import DAYS_A_YEAR
from dicomnode.inference.interface import Networks
from dicomnode.model_folder import open_model
from dicomnode.occlusal.analysis import OcclusalAnalyser
from dicomnode.occlusal.superimposition import superimpose
from dicomnode.panoramic.analysis import PanoramicAnalyser
from dicomnode.panoramic.progression import compare_panoramics
from dicomnode.picture import Picture


class Pipeline:
    """Each model is loaded when the first picture of its kind comes, or by `warm_up`."""

    def __init__(
        self,
        networks: Networks,
        panoramic_model: Path | None = None,
        occlusal_model: Path | None = None,
        rule: StagingRule = "bone-loss",
    ) -> None:
        self._panoramic_folder = open_model("panoramic", panoramic_model)
        self._occlusal_folder = open_model("occlusal", occlusal_model)
        self._networks, self._rule = networks, rule

    @cached_property
    def panoramic(self) -> PanoramicAnalyser:
        return PanoramicAnalyser(self._panoramic_folder, self._networks)

    @cached_property
    def occlusal(self) -> OcclusalAnalyser:
        return OcclusalAnalyser(self._occlusal_folder, self._networks)

    def warm_up(self) -> None:
        """Load both models."""
        _ = self.panoramic, self.occlusal

    def analyse(self, picture: Picture) -> Findings:
        """Findings in the picture's upright pixels."""
        if picture.pixels.ndim == 3:
            return self._photograph(picture)
        return self._radiograph(picture)

    def compare(self, before: Picture, after: Picture, years: float | None = None) -> Comparison:
        """`years` between the two stands in for their dates."""
        if before.pixels.ndim != after.pixels.ndim:
            raise RefusedError("One picture is a radiograph and the other a photograph. Compare two of one kind.")
        if before.pixels.ndim == 3:
            earlier, later = self._photograph(before), self._photograph(after)
            return superimpose(before.pixels, earlier, after.pixels, later, before.spacing_mm)
        if years is None and before.taken and after.taken and after.taken > before.taken:
            years = (after.taken - before.taken).days / DAYS_A_YEAR
        return compare_panoramics(self._radiograph(before), self._radiograph(after), years)

    def _radiograph(self, picture: Picture) -> PanoramicFindings:
        return self.panoramic.analyse(
            picture.pixels, spacing_mm=picture.spacing_mm, age_years=picture.age_years, rule=self._rule
        )

    def _photograph(self, picture: Picture) -> OcclusalFindings:
        return self.occlusal.analyse(picture.pixels, side_assumed=not picture.side_known)
