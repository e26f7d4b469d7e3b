"""Calls the CUB and Thrust sorts in sort_peers.cu, from the library that CULLKIT_SORT_PEERS names."""

import ctypes
import os
from functools import partial

import torch
from timing import gpu_us

SEGMENTED_SORT, SEGMENTED_RADIX_SORT, RADIX_SORT_EACH_ROW, THRUST_TWICE = range(4)

# With more rows than this, a device-wide sort of each is never CUB's best.
MOST_ROWS_ONE_BY_ONE = 16


def times(x: torch.Tensor, expected_indices: torch.Tensor) -> dict[str, float]:
    """CUB's best time for sorting a matrix's rows, and Thrust's if the indices are int64."""
    sort = ctypes.CDLL(os.environ["CULLKIT_SORT_PEERS"]).sort_with_peer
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
