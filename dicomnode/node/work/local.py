"""The networks in the worker's own process."""

from dicomnode.config import Settings
from dicomnode.findings import Comparison, Findings
from dicomnode.inference.sharing import available_devices, cpu_threads, use_threads
from dicomnode.picture import Picture
from dicomnode.pipeline import Pipeline


class LocalExecutor:
    def __init__(self, settings: Settings, number: int) -> None:
        analysis = settings.analysis
        devices = available_devices(analysis.device)
        self.device = devices[number % len(devices)]
        self.cards = sum(device != "cpu" for device in devices)
        self._threads = cpu_threads()
        self._pipeline = Pipeline(analysis.panoramic_model, analysis.occlusal_model, self.device, settings.staging.rule)
        self._pipeline.warm_up()

    def analyse(self, picture: Picture, rivals: int) -> Findings:
        use_threads(max(self._threads // (rivals + 1), 1))
        return self._pipeline.analyse(picture)

    def compare(self, before: Picture, after: Picture) -> Comparison:
        use_threads(1)  # Nobody is waiting for it.
        return self._pipeline.compare(before, after)
