"""Pooling's operators, and their results for fake and meta tensors.

`window` is the kernel, stride, padding and dilation of each axis, in one flat list. With no window,
a pool is adaptive, and gives `size`.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .. import _pool, _pool_backward
from ._layout import arranged, empty_planes, is_channels_last
from ._refusals import RefusedValueError
from ._register import float32_under_cpu_autocast, operator
from ._rehearsal import check_one_device, rehearse
from ._vmap import in_one_batch

Numbers = Sequence[int]

_pooling_operator = partial(operator, vmap=in_one_batch, differentiable=True)

# The integers that only PyTorch pools, and the floats of the same width.
_WIDE_INTEGERS = {
    torch.int16: torch.float16,
    torch.int32: torch.float32,
    torch.int64: torch.float64,
}


def _sliding(window: Numbers, ceil_mode: bool) -> dict[str, Any]:
    window = tuple(window)
    return {
        "kernel": window[0::4],
        "stride": window[1::4],
        "padding": window[2::4],
        "dilation": window[3::4],
        "ceil_mode": ceil_mode,
    }


def _pooled_size(x: Tensor, size: Numbers, window: Numbers, ceil_mode: bool) -> list[int]:
    """The library's own query cannot take symbolic sizes."""
    pooled = list(size)
    for axis in range(len(window) // 4):
        kernel, stride, padding, dilation = window[4 * axis : 4 * axis + 4]
        length = x.shape[2 + axis]
        room = length + 2 * padding - dilation * (kernel - 1) - 1
        last = (room + (stride - 1 if ceil_mode else 0)) // stride
        pooled.append(
            torch.sym_min(last, (length + padding - 1) // stride) + 1 if ceil_mode else last + 1
        )
    return pooled


def _not_empty(size: Numbers) -> list[int]:
    """PyTorch takes an output size of 0, and the library does not."""
    return [1 if isinstance(length, int) and length == 0 else length for length in size]


# Maxima


def _plain_maxima(
    x: Tensor, size: Numbers, window: Numbers, ceil_mode: bool, indices: bool, workspace: Any = None
) -> Any:
    if not window:
        return _pool.adaptive_max_pool(x, tuple(size), return_indices=indices, workspace=workspace)
    options = _sliding(window, ceil_mode)
    return _pool.max_pool(x, **options, return_indices=indices, workspace=workspace)


def _is_plain_row_maximum(x: Tensor, window: Numbers, indices: bool) -> bool:
    """PyTorch has a kernel apart for these, which takes only floats and gives row-major results."""
    return len(window) == 4 and not indices and x.is_cpu


def _pools_ranks(x: Tensor, window: Numbers, indices: bool) -> bool:
    return (
        x.dtype in _WIDE_INTEGERS
        and len(window) > 0
        and not (x.is_cuda or _is_plain_row_maximum(x, window, indices))
    )


def _maxima_are_channels_last(x: Tensor, window: Numbers, indices: bool) -> bool:
    if (x.ndim == 5 and not window) or _is_plain_row_maximum(x, window, indices):
        return False
    return is_channels_last(x)


def _fake_maxima(
    indices: bool, x: Tensor, size: Numbers, window: Numbers, ceil_mode: bool
) -> list[Tensor]:
    given = x.double() if _pools_ranks(x, window, indices) else x
    rehearse(_plain_maxima, given, _not_empty(size), window, ceil_mode, indices)
    layout = _pooled_size(x, size, window, ceil_mode), _maxima_are_channels_last(x, window, indices)
    return [empty_planes(x, *layout, dtype) for dtype in (x.dtype, torch.int64)[: 1 + indices]]


def _maxima(
    indices: bool, x: Tensor, size: Numbers, window: Numbers, ceil_mode: bool
) -> list[Tensor]:
    if 0 in size:
        return _fake_maxima(indices, x, size, window, ceil_mode)
    if _pools_ranks(x, window, indices):  # float64 holds every rank, but not every int64
        distinct, ranks = torch.unique(x, return_inverse=True)
        best, places = _plain_maxima(ranks.double(), size, window, ceil_mode, True)
        results = [distinct[best.long()], places][: 1 + indices]
    else:
        found = _plain_maxima(x, size, window, ceil_mode, indices)
        results = found if indices else [found]
    channels_last = _maxima_are_channels_last(x, window, indices)
    return [arranged(result, channels_last) for result in results]


@_pooling_operator(lambda *arguments: _fake_maxima(False, *arguments)[0])
def max_pool(x: Tensor, size: Numbers, window: Numbers, ceil_mode: bool) -> Tensor:
    return _maxima(False, x, size, window, ceil_mode)[0]


@_pooling_operator(lambda *arguments: tuple(_fake_maxima(True, *arguments)))
def max_pool_with_indices(
    x: Tensor, size: Numbers, window: Numbers, ceil_mode: bool
) -> tuple[Tensor, Tensor]:
    values, indices = _maxima(True, x, size, window, ceil_mode)
    return values, indices


# Means


def _averaging(
    window: Numbers, ceil_mode: bool, count_include_pad: bool, divisor: int | None
) -> dict[str, Any]:
    return _sliding(window, ceil_mode) | {
        "count_include_pad": count_include_pad,
        "divisor_override": divisor,
    }


def _plain_means(
    x: Tensor, size: Numbers, window: Numbers, *options: Any, workspace: Any = None
) -> Any:
    if not window:
        return _pool.adaptive_avg_pool(x, tuple(size), workspace=workspace)
    return _pool.avg_pool(x, **_averaging(window, *options), workspace=workspace)


def _truncates(x: Tensor, window: Numbers) -> bool:
    return x.dtype == torch.int64 and len(window) > 0 and not x.is_cuda


def _means_are_channels_last(x: Tensor, size: Numbers) -> bool:
    return (x.ndim < 5 or list(size) == [1, 1, 1]) and is_channels_last(x)


def _fake_means(x: Tensor, size: Numbers, window: Numbers, ceil_mode: bool, *rest: Any) -> Tensor:
    given = x.double() if _truncates(x, window) else x
    rehearse(_plain_means, given, _not_empty(size), window, ceil_mode, *rest)
    pooled = _pooled_size(x, size, window, ceil_mode)
    return empty_planes(x, pooled, _means_are_channels_last(x, size))


@_pooling_operator(_fake_means)
def avg_pool(
    x: Tensor,
    size: Numbers,
    window: Numbers,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor: int | None,
) -> Tensor:
    options = size, window, ceil_mode, count_include_pad, divisor
    if 0 in size:
        return _fake_means(x, *options)
    if _truncates(x, window):
        means = _plain_means(x.double(), *options).long()
    else:
        means = _plain_means(x, *options)
    return arranged(means, _means_are_channels_last(x, size))


# Unpooling


def _plain_unpool(x: Tensor, indices: Tensor, size: Numbers, workspace: Any = None) -> Any:
    return _pool.max_unpool(x, indices, tuple(size), workspace=workspace)


def _movable(x: Tensor) -> Tensor:
    """PyTorch unpools wide integers on a GPU. The library moves their bits as floats."""
    return x.view(_WIDE_INTEGERS[x.dtype]) if x.dtype in _WIDE_INTEGERS and not x.is_cpu else x


def _unpooled_is_channels_last(x: Tensor) -> bool:
    return x.ndim == 4 and x.is_cpu and is_channels_last(x)


def _check_in_plane(indices: Tensor, size: Numbers) -> None:
    if indices.numel() == 0:
        return
    last = min(math.prod(size) - 1, torch.iinfo(indices.dtype).max)
    least, most = indices.aminmax()
    if indices.is_cuda:  # reading the answer would wait for the GPU
        torch._assert_async((least >= 0) & (most <= last), "indices: one is outside output_size")
    elif int(least) < 0 or int(most) > last:
        raise RefusedValueError(
            f"indices: expected 0 to {last} for an output_size of {list(size)}, "
            f"got {int(least if least < 0 else most)}"
        )


def _fake_unpool(x: Tensor, indices: Tensor, size: Numbers) -> Tensor:
    check_one_device(x=x, indices=indices)
    rehearse(_plain_unpool, _movable(x), indices, size)
    return empty_planes(x, size, _unpooled_is_channels_last(x))


@_pooling_operator(_fake_unpool)
def max_unpool(x: Tensor, indices: Tensor, size: Numbers) -> Tensor:
    result = _plain_unpool(_movable(x), indices, size)
    _check_in_plane(indices, size)
    if result.dtype != x.dtype:
        result = result.view(x.dtype)
    return arranged(result, _unpooled_is_channels_last(x))


# Backward passes


def _plain_max_backward(
    grad: Tensor,
    input_size: Numbers,
    channels_last: bool,
    indices: Tensor,
    window: Numbers,
    ceil_mode: bool,
    workspace: Any = None,
) -> Any:
    backward: Any = (
        _pool_backward.max_pool_backward if window else _pool_backward.adaptive_max_pool_backward
    )
    options = _sliding(window, ceil_mode) if window else {}
    return backward(
        grad,
        indices,
        tuple(input_size),
        channels_last=channels_last,
        workspace=workspace,
        **options,
    )


def _plain_avg_backward(
    grad: Tensor,
    input_size: Numbers,
    channels_last: bool,
    window: Numbers,
    *rest: Any,
    workspace: Any = None,
) -> Any:
    backward: Any = (
        _pool_backward.avg_pool_backward if window else _pool_backward.adaptive_avg_pool_backward
    )
    options = _averaging(window, *rest) if window else {}
    return backward(
        grad, tuple(input_size), channels_last=channels_last, workspace=workspace, **options
    )


def _fake_backward(
    plain: Any, grad: Tensor, input_size: Numbers, channels_last: bool, *rest: Any
) -> Tensor:
    if 0 not in grad.shape[2:]:
        rehearse(plain, grad, input_size, channels_last, *rest)
    return empty_planes(grad, input_size, channels_last)


def _backward(
    plain: Any, grad: Tensor, input_size: Numbers, channels_last: bool, *rest: Any
) -> Tensor:
    if 0 in grad.shape[2:]:
        return empty_planes(grad, input_size, channels_last).zero_()
    result: Tensor = plain(grad, input_size, channels_last, *rest)
    return result


@_pooling_operator(partial(_fake_backward, _plain_max_backward))
def max_pool_backward(
    grad: Tensor,
    input_size: Numbers,
    channels_last: bool,
    indices: Tensor,
    window: Numbers,
    ceil_mode: bool,
) -> Tensor:
    options = indices, window, ceil_mode
    return _backward(_plain_max_backward, grad, input_size, channels_last, *options)


@_pooling_operator(partial(_fake_backward, _plain_avg_backward))
def avg_pool_backward(
    grad: Tensor,
    input_size: Numbers,
    channels_last: bool,
    window: Numbers,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor: int | None,
) -> Tensor:
    options = window, ceil_mode, count_include_pad, divisor
    return _backward(_plain_avg_backward, grad, input_size, channels_last, *options)


def _plain_unpool_backward(grad: Tensor, indices: Tensor, workspace: Any = None) -> Any:
    return _pool_backward.max_unpool_backward(grad, indices, workspace=workspace)


def _fake_unpool_backward(grad: Tensor, indices: Tensor) -> Tensor:
    rehearse(_plain_unpool_backward, grad, indices)
    return empty_planes(grad, indices.shape[2:], is_channels_last(grad))


@_pooling_operator(_fake_unpool_backward)
def max_unpool_backward(grad: Tensor, indices: Tensor) -> Tensor:
    return arranged(_plain_unpool_backward(grad, indices), is_channels_last(grad))


# PyTorch's autocast list for the CPU has unpooling, and every 3D pool but max_pool3d with indices.
# Its list for CUDA has no pool.
float32_under_cpu_autocast(max_pool, lambda x, *_: x.ndim == 5)
float32_under_cpu_autocast(max_pool_with_indices, lambda x, size, *_: len(size) == 3)
float32_under_cpu_autocast(avg_pool, lambda x, *_: x.ndim == 5)
float32_under_cpu_autocast(max_unpool, lambda *_: True)
