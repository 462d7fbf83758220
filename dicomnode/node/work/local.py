"""The networks in the worker's own process too, sharing the cores with other workers'."""

from dicomnode.config import Settings
from dicomnode.findings import Comparison, Findings
from dicomnode.inference.runner import choose_processor
from dicomnode.inference.sharing import available_devices, cpu_threads, use_threads
from dicomnode.node.work.analysing import PipelineExecutor
from dicomnode.picture import Picture


class LocalExecutor(PipelineExecutor):
    def __init__(self, settings: Settings, number: int) -> None:
        devices = available_devices(settings.analysis.device)
        device, self._threads = devices[number % len(devices)], cpu_threads()
        super().__init__(settings, choose_processor(device), device)

    def analyse(self, picture: Picture, rivals: int) -> Findings:
        use_threads(max(self._threads // (rivals + 1), 1))
        return super().analyse(picture, rivals)

    def compare(self, before: Picture, after: Picture) -> Comparison:
        use_threads(1)  # Nobody is waiting for it.
        return super().compare(before, after)
