"""Training a panoramic model folder: the shape model, the arch network and the tooth network."""

import logging
from collections.abc import Sequence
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


def train_panoramic(data: Path, recipe: Recipe, labels: Path, out: Path, device: str, only: Sequence[str] = ()) -> None:
    """Training goes on from any weights that are already in `out`."""
    labelled = read_radiographs(data, labels, recipe.validation_share, "train")
    examples = [prepare(radiograph) for radiograph in track(labelled, "Reading images")]
    if not any(example.teeth for example in examples):
        raise DicomnodeError(f'No tooth in {data} has an FDI number. Name each label by its number, such as "36".')
    if not only or "shape" in only:
        try:
            learn_shape_model(examples).save(out / "shape.safetensors")
        except TooFewOutlinesError as error:
            if not (out / "shape.safetensors").exists():
                raise
            log.warning("%s The existing one is kept.", error)
    plans = {name: plan for name, plan in recipe.networks.items() if not only or name in only}
    if plans and (out / "tooth.safetensors").exists():
        outliner = choose_processor(device).load(out / "tooth.safetensors", designs.TOOTH)
        examples = [with_sketches_redrawn(example, outliner) for example in examples]
    for name, plan in plans.items():
        task, weights = _make_task(name, examples), out / f"{name}.safetensors"
        fit(starting_network(task.design, weights), task, plan, weights, device)


def _make_task(name: str, examples: list[Example]) -> Task:
    examples = examples + drawn_examples(len(examples) // _RADIOGRAPHS_TO_A_PHANTOM)
    return ArchTask(examples) if name == "arch" else ToothTask(examples)
