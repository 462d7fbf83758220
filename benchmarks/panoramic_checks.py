"""What can be measured without labels: stability, repeatability, telling mouths apart, refusals and phantoms.

python benchmarks/panoramic_checks.py DATA [--split test] [--model FOLDER]
"""

import argparse
from collections import defaultdict
from contextlib import suppress
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from dicomnode import fdi
from dicomnode.errors import RefusedError
from dicomnode.inference.runner import choose_processor
from dicomnode.model_folder import open_model
from dicomnode.panoramic.analysis import PanoramicAnalyser
from dicomnode.panoramic.progression import compare_panoramics
from dicomnode.phantom import draw_phantom
from dicomnode.training.panoramic.scores import crest_figures
from dicomnode.training.panoramic.sets import read_radiographs
from dicomnode.training.recipe import read_recipe
from dicomnode.training.report import print_tables

random = np.random.default_rng(0)


def noisier(pixels):
    return np.clip(pixels + random.normal(0, 0.08 * pixels.std(), pixels.shape), 0, 255).astype(np.uint8)


def windowed(pixels):
    low, high = np.percentile(pixels, [3, 99])
    return (255 * np.clip((pixels - low) / (high - low), 0, 1) ** 1.5).astype(np.uint8)


def retaken(pixels):
    """As if exposed again with the head placed otherwise: bent, unevenly magnified, and with other greys."""
    rows, columns = pixels.shape
    y, x = np.mgrid[-1 : 1 : rows * 1j, -1 : 1 : columns * 1j].astype(np.float32)
    smile, tilt, front, turn, zoom = random.normal(0, [0.08, 0.04, 0.025, 0.03, 0.03]).tolist()
    across = x * (1 + zoom) + front * np.sin(np.pi * x) + turn * (1 - x**2)
    down = y * (1 + zoom) + smile * x**2 + tilt * x
    moved = cv2.remap(pixels, (across + 1) * columns / 2, (down + 1) * rows / 2, cv2.INTER_LINEAR)
    return noisier(windowed(moved))


CHANGES = {
    "mirrored": lambda pixels: cv2.flip(pixels, 1),
    "rescaled": lambda pixels: cv2.resize(pixels, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA),
    "noisier": noisier,
    "windowed": windowed,
    "retaken": retaken,
}


def refuses(action, *arguments):
    with suppress(RefusedError):
        action(*arguments)
        return False
    return True


def stability(analyse, mouths):
    tables, retakes = {}, []
    for name, change in CHANGES.items():
        moves, kept = [], []
        for pixels, first in mouths:
            second = analyse(change(pixels))
            again = {fdi.mirrored(t.fdi) if name == "mirrored" else t.fdi: t for t in second.teeth}
            kept += [tooth.fdi in again for tooth in first.teeth]
            measured = [t for t in first.teeth if t.sites and t.fdi in again and again[t.fdi].sites]
            moves += [abs(tooth.crest_percent - again[tooth.fdi].crest_percent) for tooth in measured]
            if name == "retaken":
                retakes.append((first, second, None))
        tables[f"Stability: {name}"] = {
            "teeth kept": np.mean(kept),
            "mean move": np.mean(moves),
            "95% below": np.percentile(moves, 95),
        }
    compared = [compare_panoramics(*pair) for pair in retakes if not refuses(compare_panoramics, *pair)]
    changes = [change for comparison in compared for change in comparison.teeth]
    tables["Comparing a retaken copy"] = {
        "compared": len(compared) / len(retakes),
        "95% of changes below": np.percentile([abs(c.after_percent - c.before_percent) for c in changes], 95),
        "teeth called changed": np.mean([change.changed for change in changes]),
    }
    return tables


def few_teeth(pixels, findings):
    tooth = findings.teeth[random.integers(len(findings.teeth))]
    half = np.ptp(tooth.outline[:, 1]) * random.uniform([0.5, 0.7], [1.1, 1.0])
    (left, top), (right, bottom) = np.maximum(tooth.outline.mean(0) + np.outer([-1, 1], half), 0).astype(int)
    return np.ascontiguousarray(pixels[top:bottom, left:right])


def phantoms(analyse):
    pairs = []
    for seed in range(10_000, 10_008):
        levels = {n: random.uniform(8, random.choice([20, 55])) for n in fdi.PERMANENT}
        phantom = draw_phantom(seed, crest_percent=levels, size=(2000, 1000))
        found = {tooth.fdi: tooth.crest_percent for tooth in analyse(phantom.pixels).teeth}
        pairs += [(tooth.crest_percent, found.get(number)) for number, tooth in phantom.teeth.items()]
    return crest_figures(np.array(pairs, float))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    folder = open_model("panoramic", options.model)
    analyse = PanoramicAnalyser(folder, choose_processor()).analyse
    share = read_recipe(folder.path / "recipe.toml").validation_share
    by_source = defaultdict(list)
    for labelled in read_radiographs(options.data, folder.path / "labels", share, options.split):
        pixels = labelled.picture().pixels
        by_source[labelled.source].append((pixels, analyse(pixels)))
    mouths = [mouth for own in by_source.values() for mouth in own if mouth[1].teeth]
    strangers = [refuses(compare_panoramics, a, b, None) for (_, a), (_, b) in combinations(mouths, 2)]
    tables = stability(analyse, [mouth for own in by_source.values() for mouth in own[:6]])
    tables["Refused"] = {
        "pairs of mouths": len(strangers),
        "share of those": np.mean(strangers),
        "crops of a few teeth": len(mouths),
        "share of these": np.mean([refuses(analyse, few_teeth(*mouth)) for mouth in mouths]),
    }
    print_tables(tables | {"Phantoms": phantoms(analyse)})


if __name__ == "__main__":
    main()
