"""The published method's best network, trained and scored on this project's photographs.

    python -m benchmarks.segnet ../shared/data/photo runs/segnet

It is SegNet as the paper describes it: VGG-16's 13 convolutions, their mirror image with transposed
convolutions and additive skips, a class for each tooth, no pretraining, and quarter turns as the only
augmentation. The paper's size is --width 64 --side 384; the defaults are what one core can train in minutes.
"""

import argparse
import logging
import time
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import torch
from monai.networks.blocks import Convolution
from safetensors.torch import load_file
from torch import nn

from benchmarks.markdown import print_table
from dicomnode import fdi
from dicomnode.geometry import trace
from dicomnode.inference.network import standardise
from dicomnode.model_folder import bundled_path
from dicomnode.training.loop import fit
from dicomnode.training.occlusal.examples import RUGAE_LABEL, prepare
from dicomnode.training.occlusal.photographs import read_photographs
from dicomnode.training.occlusal.scores import outline_figures, overlap
from dicomnode.training.recipe import Plan, read_recipe

CLASSES = np.array([0, RUGAE_LABEL, *sorted(filter(fdi.is_upper, fdi.PERMANENT + fdi.PRIMARY))])


def convolutions(*channels):
    return nn.Sequential(*(Convolution(2, a, b, act="relu", norm="batch") for a, b in pairwise(channels)))


class SegNet(nn.Module):
    def __init__(self, width):
        super().__init__()
        widths, depths = [width * factor for factor in (1, 2, 4, 8, 8)], (2, 2, 3, 3, 3)
        stages = list(zip([3, *widths], [width, *widths], widths, depths, strict=False))
        self.down = nn.ModuleList(convolutions(given, *[own] * depth) for given, _, own, depth in stages)
        self.up = nn.ModuleList(
            nn.Sequential(
                Convolution(2, own, own, 2, act="relu", norm="batch", is_transposed=True),
                convolutions(*[own] * depth, passed_on),
            )
            for _, passed_on, own, depth in stages
        )
        self.classes = nn.Conv2d(width, len(CLASSES), 1)

    def forward(self, features):
        skips = []
        for stage in self.down:
            features = nn.functional.max_pool2d(stage(features), 2)
            skips.append(features)
        features = 0
        for stage, skip in zip(self.up[::-1], skips[::-1], strict=True):
            features = stage(features + skip)
        return self.classes(features), torch.zeros(0)


class PixelTask:
    def __init__(self, photographs, side):
        examples = [prepare(photograph, side) for photograph in photographs]
        self.pictures = [shrink(example.pixels, side) for example in examples]
        self.labels = [shrink(example.labels, side, cv2.INTER_NEAREST_EXACT) for example in examples]

    def sample(self, random):
        index, turns = random.integers(len(self.pictures)), random.integers(4)
        classes = np.searchsorted(CLASSES, self.labels[index])
        return {"picture": np.rot90(self.pictures[index], turns).copy(), "classes": np.rot90(classes, turns).copy()}

    def losses(self, maps, scalars, batch):
        return {"classes": nn.functional.cross_entropy(maps, batch["classes"])}


def shrink(pixels, side, interpolation=cv2.INTER_AREA):
    return cv2.resize(pixels, (side, side), interpolation=interpolation)


@torch.inference_mode()
def score(network, photograph, side):
    """Each class counts by its largest region, as the product gives one outline a tooth."""
    pixels = photograph.pixels()
    maps, _ = network(standardise(torch.from_numpy(shrink(pixels, side)[None])))
    labels = CLASSES[nn.functional.interpolate(maps, pixels.shape[:2], mode="bilinear")[0].argmax(0)]
    traced = {int(label): trace(labels == label, 0.5) for label in np.unique(labels) if label}
    rugae = traced.pop(RUGAE_LABEL, None)
    return overlap(photograph, {number: outline for number, outline in traced.items() if outline is not None}, rugae)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    for name, default in (("--width", 16), ("--side", 128), ("--steps", 1400)):
        parser.add_argument(name, type=int, default=default)
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO)
    model = bundled_path("occlusal")
    share = read_recipe(model / "recipe.toml").validation_share
    train, test = (
        [found for found in read_photographs(options.data, model / "labels", split, share) if found.teeth]
        for split in ("train", "test")
    )
    options.out.mkdir(parents=True, exist_ok=True)
    network, weights = SegNet(options.width), options.out / "segnet.safetensors"
    task, plan = PixelTask(train, options.side), Plan(steps=options.steps, batch=4, learning_rate=0.002)
    start = time.process_time()
    fit(network, task, plan, weights, options.device)
    minutes = (time.process_time() - start) / 60
    network.cpu().eval().load_state_dict(load_file(weights))
    figures = outline_figures([score(network, photograph, options.side) for photograph in test])
    print_table("SegNet", ("Figure", "Value"), (figures | {"Training, CPU minutes": minutes}).items())


if __name__ == "__main__":
    main()
