"""The two clocks. Both give a median in microseconds."""

import statistics
import time
from collections.abc import Callable

import torch


def call_us(call: Callable[[], object], device: str) -> float:
    """One Python call, waited for. The first is a warm-up."""
    times: list[float] = []
    deadline = time.perf_counter() + 1
    while len(times) < 3 or (len(times) < 500 and time.perf_counter() < deadline):
        start = time.perf_counter()
        call()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) * 1e6


def gpu_us(call: Callable[[], object]) -> float:
    """The call's kernels in a replayed graph, after the L2 cache has been flushed."""
    flush = torch.zeros(64 << 20, device="cuda")
    start, end = (torch.cuda.Event(enable_timing=True, external=True) for _ in range(2))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        flush.sum()  # reading leaves no dirty lines for the call to write back
        start.record()
        call()
        end.record()
    times = []
    for _ in range(30):
        graph.replay()
        torch.cuda.synchronize()
        times.append(start.elapsed_time(end))
    return float(statistics.median(times)) * 1e3
