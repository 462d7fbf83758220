"""A training run: a new model folder that starts as a copy of another."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from dicomnode.errors import DicomnodeError
from dicomnode.model_folder import ModelFolder
from dicomnode.training.occlusal.train import train_occlusal
from dicomnode.training.panoramic.train import train_panoramic
from dicomnode.training.recipe import read_recipe

_UNFINISHED = "unfinished.txt"


def train_model(
    base: ModelFolder,
    data: Path,
    out: Path,
    *,
    device: str = "auto",
    only: Sequence[str] = (),
    steps: int | None = None,
    from_scratch: bool = False,
) -> None:
    """The same call resumes an interrupted run. `out` gets its metadata.json last, so nothing serves half a run."""
    recipe = read_recipe(base.path / "recipe.toml")
    parts = [*(["shape"] if recipe.kind == "panoramic" else []), *recipe.networks]
    if unknown := set(only) - set(parts):
        raise DicomnodeError(f"This model has no part {', '.join(sorted(unknown))}. It has {', '.join(parts)}.")
    if not from_scratch:
        recipe = recipe.fine_tuning()
    if steps:
        recipe = recipe.with_steps(steps)
    progress = out / _UNFINISHED
    if not progress.exists():
        _start(base, out, [part for part in parts if not only or part in only], from_scratch)
    train = train_panoramic if recipe.kind == "panoramic" else train_occlusal
    waiting = progress.read_text().split()
    for finished in train(data, recipe, base.path / "labels", out, device, tuple(waiting)):
        waiting.remove(finished)
        progress.write_text("\n".join(waiting))
    metadata = base.metadata.model_copy(update={"name": out.resolve().name, "version": f"{base.metadata.version}+"})
    (out / "metadata.json").write_text(metadata.model_dump_json(indent=2))
    progress.unlink()


def _start(base: ModelFolder, out: Path, parts: list[str], from_scratch: bool) -> None:
    if out.exists() and any(out.iterdir()):
        raise DicomnodeError(f"{out} is not empty, and holds no interrupted run. Name a new folder.")
    skipped = [f"{part}.safetensors" for part in parts if from_scratch]
    ignore = shutil.ignore_patterns("metadata.json", "MODEL_CARD.md", *skipped)
    shutil.copytree(base.path, out, ignore=ignore, copy_function=shutil.copyfile, dirs_exist_ok=True)
    (out / _UNFINISHED).write_text("\n".join(parts))
