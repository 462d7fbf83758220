"""The analysis in the worker's own process, wherever its networks are."""

from dicomnode.config import Settings
from dicomnode.findings import Comparison, Findings
from dicomnode.inference.interface import Networks
from dicomnode.picture import Picture
from dicomnode.pipeline import Pipeline


class PipelineExecutor:
    def __init__(self, settings: Settings, networks: Networks, device: str) -> None:
        analysis, self.device = settings.analysis, device
        self._pipeline = Pipeline(networks, analysis.panoramic_model, analysis.occlusal_model, settings.staging.rule)
        self._pipeline.warm_up()

    def analyse(self, picture: Picture, rivals: int) -> Findings:
        return self._pipeline.analyse(picture)

    def compare(self, before: Picture, after: Picture) -> Comparison:
        return self._pipeline.compare(before, after)
