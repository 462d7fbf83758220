"""Every figure of a model for photographs, from the code that serves."""

from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from dicomnode.errors import RefusedError
from dicomnode.findings import OcclusalFindings, mapped
from dicomnode.geometry import Array
from dicomnode.inference.runner import choose_processor
from dicomnode.model_folder import ModelFolder
from dicomnode.occlusal.analysis import OcclusalAnalyser
from dicomnode.training.occlusal.copies import retaken
from dicomnode.training.occlusal.movement_trials import Shot, false_movement, known_movement, pairs_of, refusals
from dicomnode.training.occlusal.photographs import read_photographs
from dicomnode.training.occlusal.scores import Figures, outline_figures, overlap_of
from dicomnode.training.recipe import read_recipe


def evaluate_occlusal(data: Path, folder: ModelFolder, split: str, device: str) -> dict[str, Figures]:
    """Tables by title, each of named figures."""
    recipe = read_recipe(folder.path / "recipe.toml")
    analyse, random = partial(_findings, OcclusalAnalyser(folder, choose_processor(device))), np.random.default_rng(0)
    upper, other_views = [], []
    for photograph in read_photographs(data, folder.path / "labels", split, recipe.validation_share):
        pixels = photograph.pixels()
        if photograph.view == "upper-occlusal":
            upper.append(Shot(photograph, pixels, analyse(pixels)))
        else:
            other_views.append((analyse(pixels), analyse(retaken(pixels, random)[0])))
    copies, by_set, turned = [], defaultdict(list), []
    for shot in upper:
        pixels, to_copy = retaken(shot.pixels, random)
        copies.append(Shot(shot.photograph, pixels, analyse(pixels)))
        if shot.photograph.teeth:
            by_set[shot.photograph.image.folder.name].append(overlap_of(shot.photograph, shot.findings))
            turned.append(overlap_of(shot.photograph, mapped(copies[-1].findings, np.linalg.inv(to_copy))))
    outlined = [shot for shot in upper if shot.photograph.teeth]
    mirrors = [(shot, Shot(shot.photograph, flip := shot.pixels[:, ::-1], analyse(flip))) for shot in upper]
    return {
        "Outlines: all": outline_figures([one for overlaps in by_set.values() for one in overlaps]),
        **{f"Outlines: {name}": outline_figures(overlaps) for name, overlaps in by_set.items() if len(by_set) > 1},
        "Outlines: turned and relit": outline_figures(turned),
        "Views: as taken": _view_figures(upper, [found for found, _ in other_views]),
        "Views: turned and relit": _view_figures(copies, [found for _, found in other_views]),
        "False movement on a turned, scaled and relit copy": false_movement(list(zip(upper, copies, strict=True))),
        "False movement within one sitting": false_movement(pairs_of(upper, True, random)),
        "One tooth moved in the picture": known_movement(outlined * 2, analyse, random, widen=False),
        "The arch widened in the picture": known_movement(outlined, analyse, random, widen=True),
        "Refusals: different mouths": refusals(pairs_of(upper, False, random)),
        "Refusals: mirror images": refusals(mirrors),
    }


def _findings(analyser: OcclusalAnalyser, pixels: Array) -> OcclusalFindings | None:
    try:
        return analyser.analyse(pixels, side_assumed=True)
    except RefusedError:
        return None


def _view_figures(upper: list[Shot], others: list[OcclusalFindings | None]) -> Figures:
    return {
        "Upper occlusal": len(upper),
        "Accepted, %": 100 * sum(shot.findings is not None for shot in upper) / len(upper),
        "Other views": len(others),
        "Refused, %": 100 * others.count(None) / len(others) if others else "none labelled",
    }
