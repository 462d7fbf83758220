"""The one training loop: resumable, with averaged weights written at every checkpoint."""

import ctypes
import logging
import platform
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from rich.progress import Progress
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader, Dataset

from dicomnode.inference.device import choose_device, fast_precision, place
from dicomnode.inference.interface import Design
from dicomnode.inference.network import PyramidNet, standardise
from dicomnode.training.pretrained import load_pretrained_encoder
from dicomnode.training.recipe import Plan

log = logging.getLogger(__name__)

# These run at the highest resolution: leaving them as pretrained saves a third of each step.
_FROZEN_LAYERS = 3
_WARM_UP_STEPS = 60


class Task(Protocol):
    """What one network learns."""

    design: Design

    def sample(self, random: np.random.Generator) -> dict[str, Any]:
        """One augmented example: "picture", bytes of shape (H, W, C), and its targets."""

    def losses(self, maps: Tensor, scalars: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Named terms, which the loop adds up."""


class _Samples(Dataset[dict[str, Any]]):
    """Example n depends on n and the seed alone, so a resumed run sees what an unbroken one would."""

    def __init__(self, task: Task, seed: int) -> None:
        self.task, self.seed = task, seed

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.task.sample(np.random.default_rng([self.seed, index]))


def starting_network(design: Design, weights: Path) -> PyramidNet:
    """The network saved at `weights`, or a pretrained encoder where there is none yet."""
    network = PyramidNet(design)
    if weights.exists():
        network.load_state_dict(load_file(weights))
    else:
        load_pretrained_encoder(network)
    network.encoder[:_FROZEN_LAYERS].requires_grad_(False)
    return network


def fit(network: nn.Module, task: Task, plan: Plan, weights: Path, device_name: str = "auto") -> None:
    """Train into `weights`. A checkpoint beside it resumes an interrupted run, and goes at the end."""
    _keep_freed_memory()
    device = choose_device(device_name)
    place(network, device)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.96), use_buffers=True)  # type: ignore[no-untyped-call]
    learnt = [parameter for parameter in network.parameters() if parameter.requires_grad]
    groups = [
        {"params": [p for p in learnt if p.ndim > 1], "weight_decay": plan.weight_decay},
        {"params": [p for p in learnt if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    parts: dict[str, Any] = {"network": network, "average": average, "optimiser": optimiser}
    checkpoint = weights.with_suffix(".checkpoint")
    done = _resume(checkpoint, parts, device)
    _set_training_mode(network)
    precision = fast_precision(device, training=True)
    totals: dict[str, list[float]] = defaultdict(list)
    for step, batch in enumerate(_batches(task, plan, done, device, f"Training {weights.stem}"), done + 1):
        for group in optimiser.param_groups:
            group["lr"] = _learning_rate(plan, step)
        with torch.autocast(device.type, precision, enabled=precision != torch.float32):
            maps, scalars = network(standardise(batch["picture"]))
        losses = task.losses(maps.float(), scalars.float(), batch)
        optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(learnt, 5.0, error_if_nonfinite=True, foreach=True)
        optimiser.step()
        if step % 5 == 0 or step == plan.steps:
            average.update_parameters(network)
        for name, loss in losses.items():
            totals[name].append(loss.item())
        if step % plan.checkpoint_steps == 0 or step == plan.steps:
            _save(step, parts, checkpoint, weights)
            means = ", ".join(f"{name} {np.mean(values):.3f}" for name, values in totals.items())
            log.info("%s, step %d of %d: %s", weights.stem, step, plan.steps, means)
            totals.clear()
    checkpoint.unlink(missing_ok=True)


def _learning_rate(plan: Plan, step: int) -> float:
    falling = (plan.steps - step + 1) / (plan.steps * plan.decay_share)
    return plan.learning_rate * min(step / _WARM_UP_STEPS, 1.0, falling)


def _batches(task: Task, plan: Plan, done: int, device: torch.device, title: str) -> Iterator[dict[str, Tensor]]:
    indices = range(done * plan.batch, plan.steps * plan.batch)
    # On a CPU, the cores are better spent on the network than on loaders.
    loaders = 0 if device.type == "cpu" else torch.get_num_threads()
    with Progress() as progress:
        bar = progress.add_task(title, total=plan.steps, completed=done)
        for batch in DataLoader(_Samples(task, plan.seed), plan.batch, sampler=indices, num_workers=loaders):
            yield {name: value.to(device) for name, value in batch.items()}
            progress.advance(bar)


def _set_training_mode(network: nn.Module) -> None:
    network.train()
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d) and not module.weight.requires_grad:
            module.eval()


def _resume(checkpoint: Path, parts: dict[str, Any], device: torch.device) -> int:
    if not checkpoint.exists():
        return 0
    state = torch.load(checkpoint, device, weights_only=True)
    for name, part in parts.items():
        part.load_state_dict(state[name])
    log.info("%s resumes after step %d", checkpoint.stem, state["step"])
    return int(state["step"])


def _save(step: int, parts: dict[str, Any], checkpoint: Path, weights: Path) -> None:
    unfinished = weights.with_suffix(".unfinished")
    torch.save({"step": step} | {name: part.state_dict() for name, part in parts.items()}, unfinished)
    unfinished.replace(checkpoint)
    state = parts["average"].module.state_dict()
    halves = {name: (v.half() if v.is_floating_point() else v).contiguous() for name, v in state.items()}
    save_file(halves, unfinished)
    unfinished.chmod(0o644)
    unfinished.replace(weights)


def _keep_freed_memory() -> None:
    """glibc gives large blocks back to the kernel, which then zeroes them again at every step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)
