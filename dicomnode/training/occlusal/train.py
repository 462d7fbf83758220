"""Training both networks for photographs."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from dicomnode.errors import DicomnodeError
from dicomnode.inference.network import PyramidNet
from dicomnode.occlusal import designs
from dicomnode.training.loop import fit, starting_network
from dicomnode.training.occlusal.arch_task import ArchTask
from dicomnode.training.occlusal.examples import prepare
from dicomnode.training.occlusal.photographs import read_photographs
from dicomnode.training.occlusal.view_task import ViewTask
from dicomnode.training.recipe import Recipe

log = logging.getLogger(__name__)

_TASKS: dict[str, type[ViewTask | ArchTask]] = {"view": ViewTask, "arch": ArchTask}


def train_occlusal(
    data: Path, recipe: Recipe, labels: Path, out: Path, device: str, parts: Sequence[str]
) -> Iterator[str]:
    """Names each network as it is finished, on from any weights in `out`. `labels` holds more outlines."""
    wanted = set(parts)
    if unknown := wanted - (set(_TASKS) & set(recipe.networks)):
        raise DicomnodeError(
            f"Cannot train {', '.join(sorted(unknown))}: the networks for photographs are "
            f"{' and '.join(_TASKS)}, and each needs a table in the recipe."
        )
    photographs = read_photographs(data, labels, "train", recipe.validation_share)
    out.mkdir(parents=True, exist_ok=True)
    view_weights = out / "view.safetensors"
    if "view" in wanted and all(photograph.view != "lower-occlusal" for photograph in photographs):
        if not view_weights.exists():
            raise DicomnodeError('A new view network needs photographs whose "view" is "lower-occlusal" as well.')
        log.warning("The view network stays as it is: with no lower arch to see, it would forget to refuse one")
        wanted.remove("view")
        yield "view"
    for name in (name for name in _TASKS if name in wanted):
        kind, weights = _TASKS[name], out / f"{name}.safetensors"
        task = kind([prepare(photograph, kind.arch_pixels) for photograph in photographs])
        if name == "arch" and not weights.exists() and view_weights.exists():
            network = _arch_from_view(view_weights)
        else:
            network = starting_network(task.design, weights)
        fit(network, task, recipe.networks[name], weights, device)
        yield name


def _arch_from_view(view_weights: Path) -> PyramidNet:
    """The view network knows teeth already, and differs only in its last layers."""
    network, fresh = starting_network(designs.VIEW, view_weights), PyramidNet(designs.ARCH)
    fresh.maps.weight.data[:2] = network.maps.weight.data[:2]
    fresh.maps.get_parameter("bias").data[:2] = network.maps.get_parameter("bias").data[:2]
    # Few cells are centres: starting from that spares the first steps a very large loss.
    fresh.maps.get_parameter("bias").data[designs.ARCH_CENTRES] = -3
    network.maps, network.scalars = fresh.maps, fresh.scalars
    return network
