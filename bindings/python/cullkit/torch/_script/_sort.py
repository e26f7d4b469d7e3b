"""sort, argsort and topk in TorchScript."""

from typing import NamedTuple

import torch
from torch import Tensor


class Sorted(NamedTuple):
    values: Tensor
    indices: Tensor


def _axis(dim: int, axis: int | None) -> int:
    if axis is None:
        return dim
    if dim != -1:
        raise TypeError("axis: expected either this or dim, got both")
    return axis


def sort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    stable: bool | None = False,
    axis: int | None = None,
) -> Sorted:
    values, indices = torch.ops.cullkit.sort(input, _axis(dim, axis), descending)
    return Sorted(values, indices)


def argsort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    stable: bool = False,
    axis: int | None = None,
) -> Tensor:
    indices: Tensor = torch.ops.cullkit.argsort(input, _axis(dim, axis), descending)
    return indices


def topk(
    input: Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    axis: int | None = None,
) -> Sorted:
    values, indices = torch.ops.cullkit.topk(input, k, _axis(dim, axis), largest)
    return Sorted(values, indices)
