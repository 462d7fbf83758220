"""Scoring a panoramic model end to end, through the code that serves it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.progress import track

from dicomnode.errors import RefusedError
from dicomnode.findings import Tooth, mapped
from dicomnode.geometry import Array, scaling, transform
from dicomnode.inference.runner import choose_processor
from dicomnode.model_folder import ModelFolder
from dicomnode.panoramic.analysis import PanoramicAnalyser
from dicomnode.training.agreement import Tables
from dicomnode.training.panoramic.baselines import networks_alone, shape_model_alone
from dicomnode.training.panoramic.labels import LabelledRadiograph
from dicomnode.training.panoramic.scores import (
    OutlineScore,
    crest_figures,
    crest_pairs,
    outline_figures,
    score_outlines,
)
from dicomnode.training.panoramic.sets import read_radiographs
from dicomnode.training.recipe import read_recipe

_PRODUCT = "product"
_WORST_SHOWN = 8


@dataclass(frozen=True)
class Scored:
    labelled: LabelledRadiograph
    refused: bool
    outlines: dict[str, OutlineScore]
    """By method. Empty where the image has no mask for each tooth."""
    crests: Array


def evaluate_panoramic(data: Path, folder: ModelFolder, split: str, device: str, baselines: bool = False) -> Tables:
    share = read_recipe(folder.path / "recipe.toml").validation_share
    radiographs = read_radiographs(data, folder.path / "labels", share, split)
    analyser = PanoramicAnalyser(folder, choose_processor(device))
    return tabulate([score(radiograph, analyser, baselines) for radiograph in track(radiographs, "Scoring")])


def score(labelled: LabelledRadiograph, analyser: PanoramicAnalyser, baselines: bool) -> Scored:
    """A refused image scores as one in which no tooth was found."""
    picture = labelled.picture()
    methods: dict[str, dict[int, Array]] = {"networks alone": {}, "shape model alone": {}} if baselines else {}
    teeth: tuple[Tooth, ...] | None = None
    try:
        look = analyser.look(picture.pixels, labelled.true_aspect(picture))
        to_stored = picture.to_stored @ look.film_to_pixels
        if baselines and labelled.masks:
            for method, found in zip(
                methods, (networks_alone(look), shape_model_alone(look, analyser.shapes)), strict=True
            ):
                methods[method] = {number: transform(to_stored, outline) for number, outline in found.items()}
        teeth = mapped(analyser.interpret(look).teeth, picture.to_stored)
    except RefusedError:
        pass
    # Outlines are of teeth: an implant has none in the labels.
    methods[_PRODUCT] = {tooth.fdi: tooth.outline for tooth in teeth or () if tooth.kind != "implant"}
    scores = {method: score_outlines(labelled.masks, found) for method, found in methods.items() if labelled.masks}
    stretch = labelled.aspect * picture.source.Rows / picture.source.Columns if labelled.aspect else 1.0
    return Scored(labelled, teeth is None, scores, crest_pairs(labelled.landmarks, teeth or (), scaling(stretch, 1)))


def tabulate(scored: list[Scored]) -> Tables:
    tables: Tables = {"Images": {"scored": len(scored), "refused": sum(image.refused for image in scored)}}
    outlined = [image for image in scored if image.outlines]
    sound = [image for image in outlined if not image.labelled.label_fault]
    for source, images in _by_source(sound).items():
        for method in images[0].outlines:
            tables[f"Teeth: {source}, {method}"] = outline_figures([image.outlines[method] for image in images])
    if len(sound) < len(outlined):
        for source, images in _by_source(outlined).items():
            tables[f"Teeth: {source}, with label faults"] = outline_figures([i.outlines[_PRODUCT] for i in images])
    for source, images in _by_source(image for image in scored if len(image.crests)).items():
        tables[f"Bone: {source}"] = crest_figures(np.vstack([image.crests for image in images]))
    dice = {image.labelled.name: outline_figures([image.outlines[_PRODUCT]])["Dice"] for image in sound}
    if dice:
        tables["Lowest Dice"] = dict(sorted(dice.items(), key=lambda item: item[1])[:_WORST_SHOWN])
    return tables


def _by_source(images: Iterable[Scored]) -> dict[str, list[Scored]]:
    sources = defaultdict(list)
    for image in images:
        sources[image.labelled.source].append(image)
    together = {"all": [image for own in sources.values() for image in own]} if len(sources) > 1 else {}
    return dict(sources) | together
