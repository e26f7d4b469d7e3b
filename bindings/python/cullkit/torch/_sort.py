"""The signatures of `torch.sort`, `torch.argsort` and `torch.topk`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from . import _sort_operators as operators
from ._arguments import check_flag, check_tensor, integer
from ._refusals import RefusedTypeError, RefusedValueError
from ._tracing import traceable


def _axis(input: Tensor, dim: Any, axis: Any) -> Any:
    check_tensor(input, "input")
    if axis is None:
        return integer(dim, "dim")
    if dim != -1:
        raise RefusedTypeError("axis: expected either this or dim, got both")
    return integer(axis, "axis")


def _check_order(descending: Any, stable: Any) -> None:
    check_flag(descending, "descending")
    if stable is not None:
        check_flag(stable, "stable")


def _written(results: Sequence[Tensor], out: Any) -> Any:
    """Copies, so that `out` may be the input. A tensor of another shape is resized."""
    if not isinstance(out, (tuple, list)) or len(out) != len(results):
        raise RefusedTypeError(f"out: expected {len(results)} tensors")
    for target, result in zip(out, results, strict=True):
        check_tensor(target, "out")
        if target.dtype != result.dtype:
            raise RefusedTypeError(f"out: expected {result.dtype}, got {target.dtype}")
        if target.device != result.device:
            raise RefusedValueError(f"out: expected {result.device}, got {target.device}")
        if torch.is_grad_enabled() and (target.requires_grad or result.requires_grad):
            raise RefusedValueError("out: expected no argument to require gradients")
    for target, result in zip(out, results, strict=True):
        if target.shape != result.shape:
            target.resize_(result.shape)
        target.copy_(result)
    return tuple(out)


def sort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool | None = False,
    axis: int | None = None,
    out: Sequence[Tensor] | None = None,
) -> torch.return_types.sort:
    """`torch.sort`. The sort is always stable. `axis` is another name for `dim`."""
    _check_order(descending, stable)
    results = operators.sort(input, _axis(input, dim, axis), descending)
    return torch.return_types.sort(results if out is None else _written(results, out))


def argsort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool = False,
    axis: int | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`torch.argsort`: the indices of `sort`."""
    _check_order(descending, stable)
    indices: Tensor = operators.argsort(input, _axis(input, dim, axis), descending)
    if out is None:
        return indices
    _written([indices], [out])
    return out


def topk(
    input: Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    axis: int | None = None,
    out: Sequence[Tensor] | None = None,
) -> torch.return_types.topk:
    """`torch.topk`. The result is always sorted, with the lower index first among equals."""
    operator = operators.topk if isinstance(k, int) else traceable(operators.topk)
    results = operator(input, integer(k, "k"), _axis(input, dim, axis), largest)
    return torch.return_types.topk(results if out is None else _written(results, out))
