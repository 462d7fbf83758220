"""Does a GPU agree with the CPU, and how fast is it? Exits with 1 where they disagree.

python -m benchmarks.gpu [IMAGE...]        with no images, on phantoms
"""

import argparse
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.markdown import print_table
from dicomnode.errors import DicomnodeError
from dicomnode.geometry import run_lengths
from dicomnode.imaging import load_picture
from dicomnode.model_folder import open_model
from dicomnode.panoramic.analysis import PanoramicAnalyser
from dicomnode.phantom import draw_phantom
from dicomnode.training.panoramic.scores import outline_figures, score_outlines

LEAST_DICE, LARGEST_DIFFERENCE = 0.99, 0.5


class Timed:
    """A runner returns arrays in host memory, so its call includes both transfers."""

    def __init__(self, runner):
        self.runner, self.seconds = runner, 0.0

    def __call__(self, pictures):
        start = time.perf_counter()
        outputs = self.runner(pictures)
        self.seconds += time.perf_counter() - start
        return outputs


def run(device, images):
    analyser = PanoramicAnalyser(open_model("panoramic"), device)
    runners = analyser.arch, analyser.tooth = Timed(analyser.arch), Timed(analyser.tooth)
    analyser.analyse(images[0])
    teeth, networks, whole = [], [], []
    for pixels in images:
        before, start = sum(runner.seconds for runner in runners), time.perf_counter()
        teeth.append({tooth.fdi: tooth for tooth in analyser.analyse(pixels).teeth})
        whole.append(time.perf_counter() - start)
        networks.append(sum(runner.seconds for runner in runners) - before)
    return teeth, (device, runners[0].runner.precision, f"{1000 * median(networks):.0f}", f"{1000 * median(whole):.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="*", type=Path)
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    images = [load_picture(path).pixels for path in options.images] or [
        draw_phantom(seed, crest_percent={36: 45, 11: 25}, missing=(15 + seed % 4,)).pixels for seed in range(8)
    ]
    (theirs, their_row), (ours, our_row) = run(options.device, images), run("cpu", images)
    print_table(
        "Medians for a panoramic", ("Device", "Precision", "Networks, ms", "Analysis, ms"), [their_row, our_row]
    )
    scores, differences = [], []
    for pixels, reference, other in zip(images, ours, theirs, strict=True):
        masks = {number: run_lengths(tooth.outline, pixels.shape[::-1]) for number, tooth in reference.items()}
        scores.append(score_outlines(masks, {number: tooth.outline for number, tooth in other.items()}))
        for number in reference.keys() & other.keys():
            first, second = reference[number].sites, other[number].sites
            differences += [abs(first[s].crest_percent - second[s].crest_percent) for s in first.keys() & second.keys()]
    dice, difference = outline_figures(scores)["Dice"], np.max(differences)
    print(f"\nDice between them is {dice:.4f}, and percentages differ by at most {difference:.1f}.")
    sys.exit(int(dice < LEAST_DICE or difference > LARGEST_DIFFERENCE))


if __name__ == "__main__":
    try:
        main()
    except DicomnodeError as error:
        sys.exit(str(error))
