"""Labels that nobody has to make: drawn mouths, and outlines for teeth that have only landmarks."""

from dataclasses import replace

import numpy as np

from dicomnode import fdi
from dicomnode.geometry import resample
from dicomnode.inference.interface import Network
from dicomnode.panoramic.film import develop
from dicomnode.panoramic.tooth import read_teeth
from dicomnode.phantom import draw_phantom
from dicomnode.training.panoramic.examples import Example, ExampleTooth
from dicomnode.training.panoramic.labels import POINTS

_FIRST_SEED = 1000
"""The demo, the tests and the benchmarks draw their phantoms from other seeds."""


def drawn_examples(count: int) -> list[Example]:
    """Phantoms show what few labelled radiographs do: toothless jaws, and where a narrow angular defect ends."""
    examples = []
    for seed in range(_FIRST_SEED, _FIRST_SEED + count):
        random = np.random.default_rng(seed)
        usual = random.choice([10, 12, 16, 24, 35])
        levels = np.clip(usual + random.normal(0, 2.5, (32, 2)), 5, None)
        levels += (random.random((32, 2)) < 0.15) * random.uniform(8, 35, (32, 2))
        phantom = draw_phantom(
            seed,
            crest_percent=dict(zip(fdi.PERMANENT, map(tuple, levels.tolist()), strict=True)),
            missing=fdi.PERMANENT if seed % 6 == 5 else random.choice(fdi.PERMANENT, random.integers(8)).tolist(),
            size=(1536, 768),
        )
        teeth = [
            ExampleTooth(number, tooth.outline, True, "tooth", np.array([getattr(tooth, p) for p in POINTS]), 2)
            for number, tooth in phantom.teeth.items()
        ]
        examples.append(Example(f"phantom-{seed}", develop(phantom.pixels), teeth, [], True, True))
    return examples


def with_sketches_redrawn(example: Example, network: Network) -> Example:
    """A sketch is made from the landmarks, so a crop placed by it gives them away. The network's outline does not."""
    sketches = [tooth for tooth in example.teeth if tooth.sketched and tooth.confidence]
    readings = read_teeth(example.film, [tooth.pose for tooth in sketches], example.typical_length, network)
    redrawn = {
        tooth.number: replace(tooth, outline=resample(reading.outline, len(tooth.outline)))
        for tooth, reading in zip(sketches, readings, strict=True)
        if reading and 0.75 < reading.pose.length / tooth.pose.length < 1.3
    }
    return replace(example, teeth=[redrawn.get(tooth.number, tooth) for tooth in example.teeth])
