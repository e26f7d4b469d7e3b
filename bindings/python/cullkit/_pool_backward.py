"""The backward passes of pooling and unpooling. Each gives the same bits on every run."""

from typing import Any

from . import _planes
from ._call import Call
from ._frameworks import Array, shape_of
from ._geometry import Padding, Sizes, adaptive, averaging, sliding
from ._raw import CULL_POOL_AVERAGE, CULL_POOL_MAX


def _call(grad_output: Array, indices: Array | None = None) -> Call:
    call = Call("grad_output", grad_output, "grad_output")
    if indices is not None:
        call.give("indices", indices, "indices")
    return call


def max_pool_backward(
    grad_output: Array,
    indices: Array,
    input_size: Sizes,
    kernel: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    *,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    channels_last: bool | None = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """The gradient of the input of `max_pool`, given the indices and arguments of that call.

    input_size is the input's spatial sizes, or its whole shape. The result is in grad_output's
    layout, unless channels_last says otherwise.
    """
    windows = sliding, kernel, stride, padding, dilation, ceil_mode
    return _planes.backward(
        _call(grad_output, indices), input_size, windows, channels_last, out, workspace
    )


def avg_pool_backward(
    grad_output: Array,
    input_size: Sizes,
    kernel: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    *,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    channels_last: bool | None = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """The gradient of the input of `avg_pool`. See `max_pool_backward`."""
    geometry = kernel, stride, padding, dilation, ceil_mode
    windows = averaging, count_include_pad, divisor_override, *geometry
    return _planes.backward(_call(grad_output), input_size, windows, channels_last, out, workspace)


def adaptive_max_pool_backward(
    grad_output: Array,
    indices: Array,
    input_size: Sizes,
    *,
    channels_last: bool | None = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """The gradient of the input of adaptive or global max pooling. See `max_pool_backward`."""
    windows = adaptive, CULL_POOL_MAX, None
    return _planes.backward(
        _call(grad_output, indices), input_size, windows, channels_last, out, workspace
    )


def adaptive_avg_pool_backward(
    grad_output: Array,
    input_size: Sizes,
    *,
    channels_last: bool | None = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """The gradient of the input of adaptive or global average pooling. See `max_pool_backward`."""
    windows = adaptive, CULL_POOL_AVERAGE, None
    return _planes.backward(_call(grad_output), input_size, windows, channels_last, out, workspace)


def max_unpool_backward(
    grad_output: Array,
    indices: Array,
    *,
    channels_last: bool | None = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """The gradient of the input of `max_unpool`: grad_output at each index, or 0 outside it."""
    shape_of(indices, "indices")
    return _planes.backward(
        _call(grad_output, indices), None, (None,), channels_last, out, workspace
    )
