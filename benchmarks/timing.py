"""The two clocks. Both give a median in microseconds."""

import functools
import statistics
import time
from collections.abc import Callable, Sequence

import torch


def _burst(call: Callable[[], object], device: str, seconds: float) -> list[float]:
    times: list[float] = []
    most = 200 if device == "cuda" else 20_000
    deadline = time.perf_counter() + seconds
    while not times or (len(times) < most and time.perf_counter() < deadline):
        start = time.perf_counter()
        call()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return times


def call_us(
    calls: Sequence[Callable[[], object]], device: str, burst_seconds: float = 0.1, turns: int = 9
) -> list[float]:
    """One Python call of each, waited for. They take turns, so that all meet the same noise."""
    times: list[list[float]] = [[] for _ in calls]
    deadline = time.perf_counter() + 5
    for turn in range(turns):
        if turn >= 3 and time.perf_counter() > deadline:
            break
        for call, own in zip(calls, times, strict=True):
            own += _burst(call, device, burst_seconds)
    return [statistics.median(own) * 1e6 for own in times]


@functools.cache
def _larger_than_l2() -> torch.Tensor:
    return torch.zeros(64 << 20, device="cuda")


def gpu_us(call: Callable[[], object], capturable: bool = True) -> float:
    """The call's kernels after the L2 cache has been flushed, in a replayed graph if it can be.

    Otherwise its launches are queued while the flush is still running.
    """
    start, end = (torch.cuda.Event(enable_timing=True, external=capturable) for _ in range(2))

    def flush_and_call() -> None:
        for _ in range(1 if capturable else 4):
            _larger_than_l2().sum()  # reading leaves no dirty lines for the call to write back
        start.record()
        call()
        end.record()

    flush_and_call()
    replay: Callable[[], object] = flush_and_call
    if capturable:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            flush_and_call()
        replay = graph.replay
    times = []
    for _ in range(15):
        replay()
        torch.cuda.synchronize()
        times.append(start.elapsed_time(end))
    return float(statistics.median(times)) * 1e3


@functools.cache
def _copied_bytes_per_us() -> float:
    source = torch.rand(256 << 20, device="cuda")
    target = torch.empty_like(source)
    return 2 * source.nbytes / gpu_us(lambda: torch.neg(source, out=target))


def floor_us(moved: int) -> float:
    """The GPU time of reading or writing that many bytes at the speed of a large copy."""
    return moved / _copied_bytes_per_us()


def times_us(calls: dict[str, Callable[[], object]], device: str) -> dict[str, float]:
    """GPU time on a GPU, and a call's time on the CPU."""
    clock = (
        map(gpu_us, calls.values()) if device == "cuda" else call_us(list(calls.values()), device)
    )
    return dict(zip(calls, clock, strict=True))
