"""Pooling's operators, their result shapes for tracing, and their gradients.

`window` is the kernel, stride, padding and dilation of each axis, in one flat list. With no window,
a pool is adaptive, and gives `size`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _pool, _pool_backward
from .._frameworks import is_channels_last
from ._register import operator

Numbers = Sequence[int]


def _sliding(window: Numbers, ceil_mode: bool) -> dict[str, Any]:
    window = tuple(window)
    return {
        "kernel": window[0::4],
        "stride": window[1::4],
        "padding": window[2::4],
        "dilation": window[3::4],
        "ceil_mode": ceil_mode,
    }


def _planes(
    like: Tensor, size: Numbers, channels_last: bool | None = None, dtype: torch.dtype | None = None
) -> Tensor:
    if is_channels_last(like.shape, like.stride()) if channels_last is None else channels_last:
        return like.new_empty((like.shape[0], *size, like.shape[1]), dtype=dtype).movedim(-1, 1)
    return like.new_empty((*like.shape[:2], *size), dtype=dtype)


def _fake_pool(x: Tensor, size: Numbers, window: Numbers, ceil_mode: bool, *_: Any) -> Tensor:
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
    return _planes(x, pooled)


def _fake_with_indices(x: Tensor, *arguments: Any) -> tuple[Tensor, Tensor]:
    values = _fake_pool(x, *arguments)
    return values, _planes(x, values.shape[2:], dtype=torch.int64)


def _fake_backward(grad: Tensor, input_size: Numbers, channels_last: bool, *_: Any) -> Tensor:
    return _planes(grad, input_size, channels_last)


def _maxima(x: Tensor, size: Numbers, window: Numbers, ceil_mode: bool, indices: bool) -> Any:
    if not window:
        return _pool.adaptive_max_pool(x, tuple(size), return_indices=indices)
    return _pool.max_pool(x, **_sliding(window, ceil_mode), return_indices=indices)


@operator(_fake_pool)
def max_pool(x: Tensor, size: Numbers, window: Numbers, ceil_mode: bool) -> Tensor:
    values: Tensor = _maxima(x, size, window, ceil_mode, False)
    return values


@operator(_fake_with_indices)
def max_pool_with_indices(
    x: Tensor, size: Numbers, window: Numbers, ceil_mode: bool
) -> tuple[Tensor, Tensor]:
    values, indices = _maxima(x, size, window, ceil_mode, True)
    return values, indices


@operator(_fake_backward)
def max_pool_backward(
    grad: Tensor,
    input_size: Numbers,
    channels_last: bool,
    indices: Tensor,
    window: Numbers,
    ceil_mode: bool,
) -> Tensor:
    backward: Any = (
        _pool_backward.max_pool_backward if window else _pool_backward.adaptive_max_pool_backward
    )
    options = _sliding(window, ceil_mode) if window else {}
    result: Tensor = backward(
        grad, indices, tuple(input_size), channels_last=channels_last, **options
    )
    return result


def _averaging(
    window: Numbers, ceil_mode: bool, count_include_pad: bool, divisor: int | None
) -> dict[str, Any]:
    return _sliding(window, ceil_mode) | {
        "count_include_pad": count_include_pad,
        "divisor_override": divisor,
    }


@operator(_fake_pool)
def avg_pool(
    x: Tensor,
    size: Numbers,
    window: Numbers,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor: int | None,
) -> Tensor:
    result: Tensor = (
        _pool.avg_pool(x, **_averaging(window, ceil_mode, count_include_pad, divisor))
        if window
        else _pool.adaptive_avg_pool(x, tuple(size))
    )
    return result


@operator(_fake_backward)
def avg_pool_backward(
    grad: Tensor,
    input_size: Numbers,
    channels_last: bool,
    window: Numbers,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor: int | None,
) -> Tensor:
    backward: Any = (
        _pool_backward.avg_pool_backward if window else _pool_backward.adaptive_avg_pool_backward
    )
    options = _averaging(window, ceil_mode, count_include_pad, divisor) if window else {}
    result: Tensor = backward(grad, tuple(input_size), channels_last=channels_last, **options)
    return result


@operator(lambda x, indices, size: _planes(x, size))
def max_unpool(x: Tensor, indices: Tensor, size: Numbers) -> Tensor:
    result: Tensor = _pool.max_unpool(x, indices, tuple(size))
    return result


@operator(lambda grad, indices: _planes(grad, indices.shape[2:]))
def max_unpool_backward(grad: Tensor, indices: Tensor) -> Tensor:
    result: Tensor = _pool_backward.max_unpool_backward(grad, indices)
    return result


def _differentiate(forward: Any, gradient: Callable[..., Any], saved: str | None = None) -> None:
    """Registers gradient(grad, ctx, the saved tensor if any).

    ctx has the `input_size` and `channels_last` of forward's first argument, and forward's other
    `options` by name. `saved` names an argument, or "indices" for the second result.
    """
    names = [argument.name for argument in forward._schema.arguments]
    no_gradients = [None] * (len(names) - 1)

    def remember(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        x, options = inputs[0], dict(zip(names, inputs, strict=True))
        if saved:
            ctx.save_for_backward(options.pop(saved) if saved in options else output[1])
        options.pop(names[0], None)  # ctx must hold tensors only through save_for_backward
        ctx.options = options
        ctx.input_size, ctx.channels_last = x.shape[2:], is_channels_last(x.shape, x.stride())

    def backward(ctx: Any, grad: Tensor, *_: object) -> tuple[Any, ...]:
        return gradient(grad, ctx, *ctx.saved_tensors), *no_gradients

    torch.library.register_autograd(forward, backward, setup_context=remember)


def _of_maxima(grad: Tensor, ctx: Any, indices: Tensor) -> Any:
    window, ceil_mode = ctx.options["window"], ctx.options["ceil_mode"]
    return max_pool_backward(grad, ctx.input_size, ctx.channels_last, indices, window, ceil_mode)


def _of_maxima_without_indices(grad: Tensor, ctx: Any, x: Tensor) -> Any:
    """For a graph that was traced without gradients."""
    return _of_maxima(grad, ctx, max_pool_with_indices(x, **ctx.options)[1])


def _window_options(ctx: Any) -> dict[str, Any]:
    """The options that avg_pool and avg_pool_backward share."""
    names = "window", "ceil_mode", "count_include_pad", "divisor"
    return {name: ctx.options[name] for name in names}


def _of_means(grad: Tensor, ctx: Any) -> Any:
    return avg_pool_backward(grad, ctx.input_size, ctx.channels_last, **_window_options(ctx))


def _averaged(grad: Tensor, ctx: Any) -> Any:
    return avg_pool(grad, [] if ctx.options["window"] else ctx.input_size, **_window_options(ctx))


def _gathered(grad: Tensor, ctx: Any, indices: Tensor) -> Any:
    return max_unpool_backward(grad, indices)


def _scattered(grad: Tensor, ctx: Any, indices: Tensor) -> Tensor:
    zeros = grad.new_zeros((*grad.shape[:2], *ctx.input_size))
    return (
        zeros.flatten(2).scatter_add(2, indices.flatten(2).long(), grad.flatten(2)).view_as(zeros)
    )


_differentiate(max_pool, _of_maxima_without_indices, saved="x")
_differentiate(max_pool_with_indices, _of_maxima, saved="indices")
_differentiate(max_pool_backward, _gathered, saved="indices")
_differentiate(max_unpool, _gathered, saved="indices")
_differentiate(max_unpool_backward, _scattered, saved="indices")
_differentiate(avg_pool, _of_means)
_differentiate(avg_pool_backward, _averaged)
