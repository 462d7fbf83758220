"""Speed and memory on real images with default settings, beside a stock node. Run it on a quiet machine.

python -m benchmarks.speed --stock ../shared/tools/stock_node.py [SECTION...]
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from statistics import median

import cv2
import pydicom
from dicomweb_client import DICOMwebClient

from benchmarks import rig
from benchmarks.markdown import print_table
from tests.support.forms import EXACT, LOSSY
from tests.support.needs import SHARED
from tests.support.network import enter_loopback_namespace
from tests.support.orthanc import running_orthanc
from tests.support.real import real_panoramic, real_paths
from tests.support.sources import photograph, radiograph, saved

SIZE = 2800, 1400
DISTINCT_IMAGES = 8
SECTIONS = "push", "backlog", "inputs", "dicomweb", "commands"
COMPRESSED = "deflate", "RLE", "JPEG baseline", "JPEG lossless", "JPEG-LS", "JPEG 2000"
TOKEN = "a-token-for-the-benchmark-alone"


class Benchmark:
    def __init__(self, options, folder, stack):
        self.options, self.folder, self.stack = options, folder, stack
        self.pacs = stack.enter_context(rig.TimingPacs())
        self.pixels = [real_panoramic(index, SIZE) for index in range(DISTINCT_IMAGES)]

    @cached_property
    def node(self):
        node = self.stack.enter_context(rig.product(self.folder / "node", {"port": self.pacs.port}))
        self.first_push = self.pacs.round_trip(node.port, self.radiographs(1), rig.WITH_OVERLAY)[0]
        return node

    @cached_property
    def stock(self):
        stock = self.stack.enter_context(rig.stock(self.options.stock, self.pacs))
        self.pacs.round_trip(stock.port, self.radiographs(1), rig.SEG_AND_SR)
        return stock

    def radiographs(self, count):
        return [radiograph(self.pixels[index % DISTINCT_IMAGES]) for index in range(count)]

    def through_node(self, *images):
        return self.pacs.round_trip(self.node.port, images, rig.WITH_OVERLAY)

    def through_stock(self, *images):
        return self.pacs.round_trip(self.stock.port, images, rig.SEG_AND_SR)[0]

    def push(self):
        earlier = len(self.node.events("received"))
        # In turn, so that a slow spell of the machine falls on both.
        times = [(*self.through_node(i), self.through_stock(i)) for i in self.radiographs(self.options.pushes)]
        ours, with_overlay, stock = zip(*times, strict=True)
        print_table(
            f"Push to results, 2800x1400, {len(times)} images",
            ("Node", "Objects", "Median, s", "Slowest, s", "Times as fast"),
            [
                (
                    name,
                    objects,
                    f"{median(seconds):.2f}",
                    f"{max(seconds):.2f}",
                    f"{median(stock) / median(seconds):.1f}",
                )
                for name, objects, seconds in (
                    ("Stock", "SEG, SR", stock),
                    ("dicomnode", "SEG, SR", ours),
                    ("dicomnode", "SEG, SR, overlay", with_overlay),
                    ("dicomnode, first image after a start", "SEG, SR", [self.first_push]),
                )
            ],
        )
        stages = defaultdict(list)
        for event in (event for name in ("received", "analysed", "sent") for event in self.node.events(name)):
            for key, value in event.items():
                if key.endswith("_ms") and event["job"] > earlier:
                    stages[f"{event['event']} {event.get('kind', '')}".strip(), key.removesuffix("_ms")].append(value)
        rows = [(*stage, f"{median(values):.0f}") for stage, values in stages.items()]
        print_table("The stages of those images, from the node's log", ("Event", "Stage", "Median, ms"), rows)

    def backlog(self):
        counts = self.options.stock_backlog, self.options.backlog
        seconds = self.through_stock(*self.radiographs(counts[0])), self.through_node(*self.radiographs(counts[1]))[1]
        rates = [count / taken for count, taken in zip(counts, seconds, strict=True)]
        peaks = rig.peak_megabytes(self.stock.pid), rig.peak_megabytes(self.node.process.pid)
        print_table(
            "A backlog on one association, until the last object",
            ("Node", "Images", "Images a minute", "Times the rate", "Peak memory, MB"),
            [
                (name, count, f"{60 * rate:.0f}", f"{rate / rates[0]:.1f}", peak)
                for name, count, rate, peak in zip(("Stock", "dicomnode"), counts, rates, peaks, strict=True)
            ],
        )

    def inputs(self):
        rows = []
        for name, image in self._inputs():
            seconds = [self.through_node(image) for _ in range(self.options.repeats)]
            medians = (f"{median(column):.2f}" for column in zip(*seconds, strict=True))
            rows.append((name, f"{image.Rows * image.Columns / 1e6:.0f}", *medians))
        print_table("Other inputs, medians", ("Input", "Megapixels", "SEG and SR, s", "With the overlay, s"), rows)
        print(f"\nPeak memory of the node after these: {rig.peak_megabytes(self.node.process.pid)} MB.")

    def _inputs(self):
        for form in COMPRESSED:
            name = "deflate, the sender's compressing included" if form == "deflate" else form
            yield f"Panoramic, {name}", pydicom.dcmread((EXACT | LOSSY)[form](self.pixels[0], self.folder / "form"))
        for width in (1400, 5600, 8944):
            yield "Panoramic, uncompressed", radiograph(real_panoramic(0, (width, width // 2)))
        for width in (1200, 3000, 6000, 7752):
            yield "Photograph, JPEG", photograph(self._photograph(width), jpeg=True)

    def _photograph(self, width):
        stored = cv2.imread(str(real_paths("photo/sbbrasil")[0]))[..., ::-1]
        return cv2.resize(stored, (width, width * 2 // 3), interpolation=cv2.INTER_CUBIC)

    def dicomweb(self):
        seconds = []
        with running_orthanc(self.folder / "orthanc") as orthanc:
            peer = {"dicomweb": {"url": orthanc.dicomweb_url, "incoming_token": TOKEN}}
            with rig.product(self.folder / "web-node", peer) as node:
                url = f"http://127.0.0.1:{node.http_port}/dicom-web"
                client = DICOMwebClient(url, headers={"Authorization": f"Bearer {TOKEN}"})
                for count, image in enumerate(self.radiographs(self.options.repeats + 1), 1):
                    start = time.perf_counter()
                    client.store_instances([image])
                    for kind in ("seg", "sr"):
                        node.wait_for("sent", count, kind=kind)
                    seconds.append(time.perf_counter() - start)
                    node.wait_for("delivered", count)
        rows = [("STOW-RS in, and STOW-RS out to Orthanc", f"{median(seconds[1:]):.2f}")]
        print_table("DICOMweb, 2800x1400", ("Way", "SEG and SR, median, s"), rows)

    def commands(self):
        (images := self.folder / "images").mkdir()
        files = [saved(image, images / f"{n}.dcm") for n, image in enumerate(self.radiographs(DISTINCT_IMAGES))]
        mouth, photographs = self._photograph(3000)[..., ::-1], [self.folder / f"{name}.jpg" for name in "ab"]
        turned = cv2.warpAffine(mouth, cv2.getRotationMatrix2D((1500, 1000), 7, 0.95), (3000, 2000))
        for path, pixels in zip(photographs, (mouth, turned), strict=True):
            cv2.imwrite(str(path), pixels)
        out = "--out", self.folder / "out", "--overwrite"
        quick = {"`--help`": ["--help"], "`jobs`": ["jobs", "--config", self.node.config]}
        slow = {
            "`analyze`, one panoramic": ["analyze", files[0], *out],
            f"`analyze`, a folder of {len(files)}": ["analyze", images, *out],
            "`analyze`, one 6-megapixel photograph": ["analyze", photographs[0], *out],
            "`compare`, two panoramics": ["compare", files[0], files[0], *out],
            "`compare`, two 6-megapixel photographs": ["compare", *photographs, *out],
        }
        rows = [
            (name, runs, f"{median(run_command(*arguments) for _ in range(runs)):.2f}")
            for group, runs in ((quick, 3 * self.options.repeats), (slow, 1))
            for name, arguments in group.items()
        ]
        print_table("Commands, start-up included", ("Command", "Runs", "Median, s"), rows)


def run_command(*arguments):
    start = time.perf_counter()
    command = [Path(sys.executable).with_name("dicomnode"), *arguments]
    subprocess.run(command, env=rig.ENVIRONMENT, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=SECTIONS, help=f"Of {', '.join(SECTIONS)}. By default all.")
    parser.add_argument("--stock", type=Path, default=SHARED / "tools" / "stock_node.py", help="The baseline's script.")
    parser.add_argument("--pushes", type=int, default=16)
    parser.add_argument("--backlog", type=int, default=100)
    parser.add_argument("--stock-backlog", type=int, default=15, help="It has one worker, so its rate is steady.")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    if not (SHARED / "data").is_dir() or not options.stock.is_file():
        parser.error("this needs the real images in ../shared/data, and the stock node")
    enter_loopback_namespace()
    processor = re.search(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[1]
    print(f"{len(os.sched_getaffinity(0))} cores of {processor}, with a load of {os.getloadavg()[0]:.1f} at the start.")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        benchmark = Benchmark(options, Path(folder), stack)
        for section in SECTIONS:
            if section in options.sections:
                getattr(benchmark, section)()


if __name__ == "__main__":
    main()
