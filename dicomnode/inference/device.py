"""Which processor runs the networks, and at what precision."""

import torch

from dicomnode.errors import DicomnodeError


def choose_device(name: str) -> torch.device:
    """The device for "auto", "cpu", "cuda" or "cuda:N"."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise DicomnodeError(f'Unknown device "{name}". Use "auto", "cpu", "cuda" or "cuda:N".') from error
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise DicomnodeError(
            f'The device is set to "{name}", but PyTorch {torch.__version__} finds {torch.cuda.device_count()} '
            'CUDA GPUs. Install the NVIDIA driver and a CUDA build of PyTorch, or set the device to "auto".'
        )
    return device


def fast_precision(device: torch.device, training: bool = False) -> torch.dtype:
    """Half precision only where the hardware has it: emulated, it is slower than single."""
    if device.type == "cuda":
        if not training:
            return torch.float16
        # Gradients underflow in float16.
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def place(network: torch.nn.Module, device: torch.device) -> None:
    """Move a network to a device, laid out as that device runs it fastest."""
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    for module in network.modules():
        # On one thread, torch keeps plain 1x1 kernels from oneDNN. Dilating one changes nothing else.
        if device.type == "cpu" and isinstance(module, torch.nn.Conv2d) and module.kernel_size == (1, 1):
            module.dilation = (2, 2)
