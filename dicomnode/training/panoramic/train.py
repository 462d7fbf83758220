"""Training a panoramic model folder: the shape model, the arch network and the tooth network."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.progress import track

from dicomnode.errors import DicomnodeError
from dicomnode.inference.runner import choose_processor
from dicomnode.panoramic import designs
from dicomnode.training.loop import Task, fit, starting_network
from dicomnode.training.panoramic.arch_task import ArchTask
from dicomnode.training.panoramic.examples import Example, prepare
from dicomnode.training.panoramic.extra_examples import drawn_examples, with_sketches_redrawn
from dicomnode.training.panoramic.sets import read_radiographs
from dicomnode.training.panoramic.shapes import TooFewOutlinesError, learn_shape_model
from dicomnode.training.panoramic.tooth_task import ToothTask
from dicomnode.training.recipe import Recipe

log = logging.getLogger(__name__)

_RADIOGRAPHS_TO_A_PHANTOM = 20


def train_panoramic(
    data: Path, recipe: Recipe, labels: Path, out: Path, device: str, parts: Sequence[str]
) -> Iterator[str]:
    """Names each part as it is finished. Training goes on from any weights that are already in `out`."""
    labelled = read_radiographs(data, labels, recipe.validation_share, "train")
    examples = [prepare(radiograph) for radiograph in track(labelled, "Reading images")]
    if not any(example.teeth for example in examples):
        raise DicomnodeError(f'No tooth in {data} has an FDI number. Name each label by its number, such as "36".')
    for part in parts:
        weights = out / f"{part}.safetensors"
        if part == "shape":
            _learn_shapes(examples, weights)
        else:
            task = _make_task(part, _redrawn(examples, out / "tooth.safetensors", device))
            fit(starting_network(task.design, weights), task, recipe.networks[part], weights, device)
        yield part


def _learn_shapes(examples: list[Example], weights: Path) -> None:
    try:
        learn_shape_model(examples).save(weights)
    except TooFewOutlinesError as error:
        if not weights.exists():
            raise
        log.warning("%s The existing one is kept.", error)


def _redrawn(examples: list[Example], tooth_weights: Path, device: str) -> list[Example]:
    if not tooth_weights.exists():
        return examples
    outliner = choose_processor(device).load(tooth_weights, designs.TOOTH)
    return [with_sketches_redrawn(example, outliner) for example in examples]


def _make_task(name: str, examples: list[Example]) -> Task:
    examples = examples + drawn_examples(len(examples) // _RADIOGRAPHS_TO_A_PHANTOM)
    return ArchTask(examples) if name == "arch" else ToothTask(examples)
