"""Sharing a machine's GPUs and cores among several processes."""

import cv2
import torch

from dicomnode.inference.device import choose_device


def available_devices(name: str) -> tuple[str, ...]:
    """Every card for "cuda", and for "auto" where there is one. Otherwise the one device that `name` means."""
    device = choose_device(name)
    if device.type == "cuda" and device.index is None:
        return tuple(f"cuda:{index}" for index in range(torch.cuda.device_count()))
    return (str(device),)


def cpu_threads() -> int:
    """Before `use_threads`, one to a physical core, or OMP_NUM_THREADS."""
    return torch.get_num_threads()


def use_threads(count: int) -> None:
    if count != torch.get_num_threads():
        torch.set_num_threads(count)
        cv2.setNumThreads(count)
