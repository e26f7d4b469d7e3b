"""Calls sort_peers.cu and topk_peer.cu, as built in the folder that CULLKIT_SORT_PEERS names."""

import ctypes
import os
from functools import partial
from pathlib import Path

import torch
from timing import gpu_us

SEGMENTED_SORT, SEGMENTED_RADIX_SORT, RADIX_SORT_EACH_ROW, THRUST_TWICE = range(4)

# With more rows than this, a device-wide sort of each is never CUB's best.
MOST_ROWS_ONE_BY_ONE = 16

CUDA_NOT_SUPPORTED = 801


def _load(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(Path(os.environ["CULLKIT_SORT_PEERS"]) / f"lib{name}.so"))


def times(x: torch.Tensor, expected_indices: torch.Tensor) -> dict[str, float]:
    """CUB's best time for sorting a matrix's rows, and Thrust's if the indices are int64."""
    sort = _load("sort_peers").sort_with_peer
    sort.argtypes = [ctypes.c_int] * 4 + [ctypes.c_void_p] * 8
    rows, length = x.shape
    values = torch.empty_like(x)
    indices, spare = (torch.empty_like(expected_indices) for _ in range(2))
    offsets = torch.arange(rows + 1, dtype=torch.int32, device=x.device) * length
    scratch = torch.empty(96 * x.numel() + (1 << 20), dtype=torch.uint8, device=x.device)
    pointers = [t.data_ptr() for t in (x, values, indices, offsets, spare, scratch)]

    def run(peer: int) -> None:
        stream = torch.cuda.current_stream().cuda_stream
        if status := sort(
            peer, rows, length, indices.element_size(), *pointers, len(scratch), stream
        ):
            raise RuntimeError(f"peer {peer} gave CUDA error {status}")

    def time(peer: int) -> float:
        indices.fill_(-1)
        # The segmented sort waits on the stream, so it cannot be captured.
        result = gpu_us(partial(run, peer), capturable=peer not in (SEGMENTED_SORT, THRUST_TWICE))
        if not torch.equal(indices, expected_indices):
            raise SystemExit(f"peer {peer} did not sort {rows} x {length}")
        return result

    cub = [] if rows == 1 else [SEGMENTED_SORT, SEGMENTED_RADIX_SORT]
    cub += [RADIX_SORT_EACH_ROW] if rows <= MOST_ROWS_ONE_BY_ONE else []
    found = {"CUB": min(map(time, cub))}
    if rows > 1 and indices.dtype == torch.int64:
        found["Thrust twice"] = time(THRUST_TWICE)
    return found


def topk_times(x: torch.Tensor, k: int) -> dict[str, float]:
    """The time of CUB's sorted top-k of a matrix's rows, unless it has none for this card."""
    topk = _load("topk_peer").topk_with_cub
    topk.argtypes = [ctypes.c_int] * 3 + [ctypes.c_void_p] * 6
    values = x.new_zeros(len(x), k)
    indices = torch.zeros_like(values, dtype=torch.int32)
    scratch = torch.empty(16 * x.numel() + (1 << 20), dtype=torch.uint8, device=x.device)
    pointers = [t.data_ptr() for t in (x, values, indices, scratch)]

    def run() -> int:
        stream = torch.cuda.current_stream().cuda_stream
        return int(topk(*x.shape, k, *pointers, len(scratch), stream))

    status = run()
    if status == CUDA_NOT_SUPPORTED:
        return {}
    expected = x.topk(k).values
    if status or not all(map(expected.equal, (values, x.gather(1, indices.long())))):
        raise SystemExit(f"CUB did not find the top {k} of {list(x.shape)}: status {status}")
    return {"CUB": gpu_us(run)}
