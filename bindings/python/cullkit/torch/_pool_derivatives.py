"""Pooling's derivatives. Each is another of these operators, so every order works."""

import math
from typing import Any

from torch import Tensor

from . import _pool_operators as operators
from ._autograd import linear, when_tracked
from ._layout import looks_channels_last


def _input_layout(ctx: Any) -> tuple[Any, bool]:
    """A gradient is channels-last if the result was."""
    return ctx.input_shape[2:], looks_channels_last(ctx.result_shape, ctx.result_strides)


def _mean_options(ctx: Any) -> list[Any]:
    """The options that avg_pool and avg_pool_backward share."""
    return [ctx.options[name] for name in ("window", "ceil_mode", "count_include_pad", "divisor")]


def _of_maxima(grad: Tensor, ctx: Any, indices: Tensor) -> Any:
    window, ceil_mode = ctx.options["window"], ctx.options["ceil_mode"]
    return operators.max_pool_backward(grad, *_input_layout(ctx), indices, window, ceil_mode)


def _of_means(grad: Tensor, ctx: Any) -> Any:
    return operators.avg_pool_backward(grad, *_input_layout(ctx), *_mean_options(ctx))


def _averaged(grad: Tensor, ctx: Any) -> Any:
    size = [] if ctx.options["window"] else ctx.input_shape[2:]
    return operators.avg_pool(grad, size, *_mean_options(ctx))


def _gathered(planes: Tensor, ctx: Any, indices: Tensor) -> Any:
    return operators.max_unpool_backward(planes, indices)


def _scattered(grad: Tensor, ctx: Any, indices: Tensor) -> Tensor:
    rows = *grad.shape[:2], math.prod(grad.shape[2:])
    zeros = grad.new_zeros((*grad.shape[:2], math.prod(ctx.input_shape[2:])))
    summed = zeros.scatter_add(2, indices.reshape(rows).long(), grad.reshape(rows))
    return summed.view(ctx.input_shape)


when_tracked(operators.max_pool, lambda _, *given: operators.max_pool_with_indices(*given)[0])
linear(operators.max_pool_with_indices, _of_maxima, forward=_gathered)
linear(operators.max_pool_backward, _gathered)
linear(operators.max_unpool, _gathered)
linear(operators.max_unpool_backward, _scattered)
linear(operators.avg_pool, _of_means)
linear(operators.avg_pool_backward, _averaged)
