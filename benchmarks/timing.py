"""The two clocks. Both give a median in microseconds."""

import statistics
import time
from collections.abc import Callable, Sequence

import torch


def _burst(call: Callable[[], object], device: str) -> list[float]:
    times: list[float] = []
    deadline = time.perf_counter() + 0.1
    while not times or (len(times) < 200 and time.perf_counter() < deadline):
        start = time.perf_counter()
        call()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return times


def call_us(calls: Sequence[Callable[[], object]], device: str) -> list[float]:
    """One Python call of each, waited for. They take turns, so that all meet the same noise."""
    times: list[list[float]] = [[] for _ in calls]
    deadline = time.perf_counter() + 5
    for turn in range(9):
        if turn >= 3 and time.perf_counter() > deadline:
            break
        for call, own in zip(calls, times, strict=True):
            own += _burst(call, device)
    return [statistics.median(own) * 1e6 for own in times]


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
