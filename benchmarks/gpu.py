"""Does a GPU agree with the CPU, and how fast is it, alone and in a node? Exits with 1 where they disagree.

python -m benchmarks.gpu [IMAGE...]        with no images, on phantoms
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import psutil
import torch

from benchmarks import rig
from benchmarks.markdown import print_table
from dicomnode.errors import DicomnodeError
from dicomnode.imaging import load_picture
from dicomnode.inference.runner import Processor, choose_processor
from dicomnode.model_folder import open_model
from dicomnode.panoramic.analysis import PanoramicAnalyser
from dicomnode.phantom import draw_phantom
from tests.support.cards import agreement, rehearsal
from tests.support.sources import radiograph, saved

SENDERS = 4


class Timed:
    """A processor whose networks add up their time. That includes resampling and both transfers."""

    def __init__(self, processor):
        self.processor, self.seconds = processor, 0.0

    def load(self, weights, design):
        runner = self.processor.load(weights, design)
        if self.processor.device.type == "cuda":
            runner.warm_up()

        def network(views):
            start = time.perf_counter()
            outputs = runner(views)
            self.seconds += time.perf_counter() - start
            return outputs

        return network


def analyse(processor, images):
    """The findings, and the median milliseconds in the networks and in all."""
    timed = Timed(processor)
    analyser = PanoramicAnalyser(open_model("panoramic"), timed)
    if processor.device.type == "cuda":
        for pixels in images:  # Without graphs, each new batch size is slow the first time.
            analyser.analyse(pixels)
    findings, times = [], []
    for pixels in images:
        before, start = timed.seconds, time.perf_counter()
        findings.append(analyser.analyse(pixels))
        times.append((timed.seconds - before, time.perf_counter() - start))
    return findings, [f"{1000 * median(column):.0f}" for column in zip(*times, strict=True)]


def compare_processors(device, images):
    """Whether they agree."""
    card = rehearsal() if device == rig.CPU_AS_CARD else choose_processor(device)
    ways = {"CPU, single precision": Processor(torch.device("cpu"), torch.float32), device: card}
    if card.device.type == "cuda":
        ways["without graphs"] = replace(card, new_recorder=None)
        ways["resampling on the host"] = replace(card, resamples=False)
    runs = {name: analyse(processor, images) for name, processor in ways.items()}
    rows = [(name, *times) for name, (_, times) in runs.items()]
    print_table("Medians for a panoramic", ("Processor", "Networks, ms", "Analysis, ms"), rows)
    found = agreement(images, runs["CPU, single precision"][0], runs[device][0])
    print(
        f"\nDice between them is {found.dice:.4f}. At {len(found.differences)} sites, percentages differ by at most "
        f"{found.differences.max(initial=0):.1f}. Only one of the two measured {found.one_sided} more."
    )
    return found.holds


def time_node(device, images, count):
    with tempfile.TemporaryDirectory() as name, rig.sink() as port:
        folder, rounds = Path(name), -(-count // (SENDERS * len(images)))
        files = [saved(radiograph(pixels), folder / f"{index}.dcm") for index, pixels in enumerate(images)]
        count = rounds * SENDERS * len(images)
        with rig.product(folder / "node", {"port": port}, device) as node:
            parts = {"Serving process": [node.process.pid]} | {
                part: [line["pid"] for line in node.events(event)]
                for part, event in (("Workers", "worker-ready"), ("Card processes", "card-started"))
            }
            push = ["storescu", "-aet", "PACS", "-aec", "DENTAL_AI", "--invent-instance", "--repeat", str(rounds)]
            push += ["--max-pdu", "131072", "127.0.0.1", str(node.port), *files]
            before, start = {part: cpu_seconds(pids) for part, pids in parts.items()}, time.perf_counter()
            senders = [subprocess.Popen(push, env=rig.ENVIRONMENT) for _ in range(SENDERS)]
            if {sender.wait() for sender in senders} != {0}:
                sys.exit("An image was turned away.")
            node.wait_for("delivered", count, timeout=120 + 5 * count)
            rate = count / (time.perf_counter() - start)
            rows = [
                (part, len(pids), f"{1000 * (cpu_seconds(pids) - before[part]) / count:.0f}")
                for part, pids in parts.items()
            ]
            peak = rig.peak_megabytes(node.process.pid)
    print_table(f"A backlog of {count}, with overlays", ("Part", "Processes", "CPU time for an image, ms"), rows)
    print(f"\n{rate:.1f} panoramics a second from push to delivery, and {peak} MB of the host's memory at the peak.")


def cpu_seconds(pids):
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="*", type=Path, help="Panoramic radiographs.")
    parser.add_argument("--device", default="cuda", help=f'"cuda", "cuda:N", or "{rig.CPU_AS_CARD}" with no GPU.')
    parser.add_argument("--backlog", type=int, default=320, help="Images through a node, or 0 for none.")
    options = parser.parse_args()
    if options.backlog and not shutil.which("storescp"):
        parser.error("the backlog needs DCMTK: apt-get install dcmtk, or give --backlog 0")
    images = [load_picture(path).pixels for path in options.images] or [
        draw_phantom(seed, crest_percent={36: 45, 11: 25}, missing=(15 + seed % 4,)).pixels for seed in range(8)
    ]
    agrees = compare_processors(options.device, images)
    if options.backlog:
        time_node(options.device, images, options.backlog)
    sys.exit(0 if agrees else "The two disagree.")


if __name__ == "__main__":
    try:
        main()
    except DicomnodeError as error:
        sys.exit(str(error))
