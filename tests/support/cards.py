"""As much of the GPU's way of working as a CPU can rehearse, and how far two processors' findings agree."""

from dataclasses import dataclass

import numpy as np
import torch

from dicomnode.geometry import run_lengths, translation
from dicomnode.inference.runner import Processor
from dicomnode.inference.views import Views
from dicomnode.panoramic.designs import TOOTH
from dicomnode.training.panoramic.scores import outline_figures, score_outlines

LEAST_DICE, LARGEST_DIFFERENCE = 0.99, 0.5


def crops(count):
    """Views of an image that is another for each count."""
    image = np.random.default_rng(count).integers(0, 255, (200, 300), np.uint8)
    return Views(image, [translation(15.3 * index, 9) for index in range(count)], TOOTH.size)


def same_outputs(first, second):
    return all(a.shape == b.shape and np.allclose(a, b, atol=0.01) for a, b in zip(first, second, strict=True))


def record_on_cpu(forward, inputs):
    """Like a CUDA graph, it reads one tensor and overwrites the same outputs at every replay."""
    outputs = []

    def replay():
        fresh = forward(inputs)
        outputs[:] = [kept.copy_(new) for kept, new in zip(outputs, fresh, strict=True)] if outputs else fresh
        return tuple(outputs)

    return replay


def rehearsal(precision=torch.float16, **changes):
    settings = {"resamples": True, "new_recorder": lambda device: record_on_cpu} | changes
    return Processor(torch.device("cpu"), precision, **settings)


@dataclass(frozen=True)
class Agreement:
    dice: float
    differences: np.ndarray
    """Of the crest percentage, at each site that both measured."""
    one_sided: int
    """Sites that only one measured."""

    @property
    def holds(self):
        return self.dice >= LEAST_DICE and self.differences.max(initial=0) <= LARGEST_DIFFERENCE


def agreement(images, references, others):
    """Of two lists of findings for the same pixels."""
    scores, differences, one_sided = [], [], 0
    for pixels, reference, other in zip(images, references, others, strict=True):
        masks = {tooth.fdi: run_lengths(tooth.outline, pixels.shape[1::-1]) for tooth in reference.teeth}
        scores.append(score_outlines(masks, {tooth.fdi: tooth.outline for tooth in other.teeth}))
        first, second = _percentages(reference), _percentages(other)
        differences += [abs(first[site] - second[site]) for site in first.keys() & second.keys()]
        one_sided += len(first.keys() ^ second.keys())
    return Agreement(outline_figures(scores)["Dice"], np.round(differences, 6), one_sided)


def _percentages(findings):
    return {(tooth.fdi, side): site.crest_percent for tooth in findings.teeth for side, site in tooth.sites.items()}
