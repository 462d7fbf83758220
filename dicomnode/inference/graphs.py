"""CUDA graphs. The networks are hundreds of small kernels, which Python would launch one by one."""

from collections.abc import Callable

import torch
from torch import Tensor

Forward = Callable[[Tensor], tuple[Tensor, Tensor]]
Replay = Callable[[], tuple[Tensor, Tensor]]
Record = Callable[[Forward, Tensor], Replay]
"""Gives what runs `forward` again on whatever that tensor then holds, into the same outputs each time."""

_WARM_UP_RUNS = 3


class Replayer:
    """A recording has one batch size, so batches are padded to a power of two, or to `limit`."""

    def __init__(self, forward: Forward, limit: int, record: Record) -> None:
        self._forward, self._limit, self._record = forward, limit, record
        self._recordings: dict[int, tuple[Tensor, Replay]] = {}

    def __call__(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """The next call overwrites the outputs."""
        count = len(pictures)
        size = min(1 << (count - 1).bit_length(), self._limit)
        if size not in self._recordings:
            inputs = pictures.new_zeros((size, *pictures.shape[1:]))
            self._recordings[size] = inputs, self._record(self._forward, inputs)
        inputs, replay = self._recordings[size]
        inputs[:count] = pictures
        maps, scalars = replay()
        return maps[:count], scalars[:count]


class CudaRecorder:
    """Its graphs share their working memory, so only one may run at a time."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._pool = device, torch.cuda.graph_pool_handle()
        self._stream = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]

    def __call__(self, forward: Forward, inputs: Tensor) -> Replay:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.device(self._device):
            # cuDNN and cuBLAS set themselves up in the first runs, which cannot be recorded.
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                for _ in range(_WARM_UP_RUNS):
                    forward(inputs)
            with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
                outputs = forward(inputs)

        def replay() -> tuple[Tensor, Tensor]:
            with torch.cuda.device(self._device):
                graph.replay()
            return outputs

        return replay
