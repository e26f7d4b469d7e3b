"""The operators for sort, argsort and top-k. A tensor with no axes is a row of one element."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from .. import _sort
from ._autograd import linear
from ._refusals import RefusedAxisError
from ._register import operator
from ._rehearsal import rehearse


def _check_axis(dim: int, axes: int) -> None:
    count = max(axes, 1)
    if not -count <= dim < count:
        raise RefusedAxisError(f"dim: expected an axis from {-count} to {count - 1}, got {dim}")


def _rows(x: Tensor, dim: int) -> Tensor:
    _check_axis(dim, x.ndim)
    return x if x.ndim else x[None]


def _like(x: Tensor) -> tuple[Tensor, Tensor]:
    """PyTorch gives sorted values and their indices in the input's order of axes."""
    return torch.empty_like(x), torch.empty_like(x, dtype=torch.int64)


def _is_row_major(x: Tensor) -> bool:
    """Leaves out axes of length 1, whose strides `is_contiguous` ignores and PyTorch keeps."""
    return x.ndim > 0 and x.is_contiguous() and x.numel() > 0 and 1 not in x.shape


def _vmap(registered: Any, x: Tensor, dim: int, *rest: Any, k: tuple[int, ...] = ()) -> Any:
    _check_axis(dim, x.ndim - 1)
    if x.ndim > 1:
        return registered(x, *k, dim if dim < 0 else dim + 1, *rest)
    results = registered(x[:, None], *[each or 1 for each in k], 1, *rest)
    return tree_map(lambda result: result[:, 0], results)


def _plain_sort(
    x: Tensor, dim: int, descending: bool, out: Any = None, workspace: Any = None
) -> Any:
    return _sort.sort(_rows(x, dim), dim, descending=descending, out=out, workspace=workspace)


def _fake_sort(x: Tensor, dim: int, descending: bool) -> tuple[Tensor, Tensor]:
    rehearse(_plain_sort, x, dim, descending)
    return _like(x)


@operator(_fake_sort, vmap=_vmap, differentiable=True)
def sort(x: Tensor, dim: int, descending: bool) -> tuple[Tensor, Tensor]:
    results: tuple[Tensor, Tensor]
    if _is_row_major(x):
        results = _plain_sort(x, dim, descending)
    else:
        results = _like(x)
        _plain_sort(x, dim, descending, [_rows(result, dim) for result in results])
    return results


@operator(lambda *arguments: _fake_sort(*arguments)[1], vmap=_vmap)
def argsort(x: Tensor, dim: int, descending: bool) -> Tensor:
    indices = torch.empty_like(x, dtype=torch.int64)
    _sort.argsort(_rows(x, dim), dim, descending=descending, out=_rows(indices, dim))
    return indices


def _plain_topk(x: Tensor, k: int, dim: int, largest: bool, workspace: Any = None) -> Any:
    k = k if x.ndim else k or 1  # a result with no axes cannot be empty
    return _sort.topk(_rows(x, dim), k, dim, largest=largest, workspace=workspace)


def _fake_topk(x: Tensor, k: int, dim: int, largest: bool) -> tuple[Tensor, Tensor]:
    rehearse(_plain_topk, x, k, dim, largest)
    shape = list(x.shape)
    if shape:
        shape[dim] = k
    return x.new_empty(shape), x.new_empty(shape, dtype=torch.int64)


def _vmap_topk(registered: Any, x: Tensor, k: int, dim: int, largest: bool) -> Any:
    return _vmap(registered, x, dim, largest, k=(k,))


@operator(_fake_topk, vmap=_vmap_topk, differentiable=True)
def topk(x: Tensor, k: int, dim: int, largest: bool) -> tuple[Tensor, Tensor]:
    values, indices = _plain_topk(x, k, dim, largest)
    return (values, indices) if x.ndim else (values.squeeze_(0), indices.squeeze_(0))


def _put_back(grad: Tensor, ctx: Any, indices: Tensor) -> Tensor:
    return grad.new_zeros(ctx.input_shape).scatter(ctx.options["dim"], indices, grad)


def _picked(tangent: Tensor, ctx: Any, indices: Tensor) -> Tensor:
    return tangent.gather(ctx.options["dim"], indices)


linear(sort, _put_back, forward=_picked)
linear(topk, _put_back, forward=_picked)
