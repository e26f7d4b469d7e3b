"""The backward passes of pooling and unpooling. Each gives the same bits on every run."""

from . import _planes
from ._frameworks import Array, shape_of
from ._geometry import Padding, Sizes, adaptive, averaging, sliding, spatial_axes, spatial_sizes
from ._raw import CULL_POOL_AVERAGE, CULL_POOL_MAX


def _input_sizes(grad_output: Array, input_size: Sizes) -> tuple[int, ...]:
    shape = shape_of(grad_output, "grad_output")
    spatial_axes(shape, "grad_output")
    return spatial_sizes(input_size, shape, "input_size")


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
) -> Array:
    """The gradient of the input of `max_pool`, given the indices and arguments of that call.

    input_size is the input's spatial sizes, or its whole shape. The result is in grad_output's
    layout, unless channels_last says otherwise.
    """
    size = _input_sizes(grad_output, input_size)
    windows = sliding(len(size), CULL_POOL_MAX, kernel, stride, padding, dilation, ceil_mode)
    return _planes.backward(grad_output, indices, size, windows, channels_last)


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
) -> Array:
    """The gradient of the input of `avg_pool`. See `max_pool_backward`."""
    size = _input_sizes(grad_output, input_size)
    windows = sliding(len(size), CULL_POOL_AVERAGE, kernel, stride, padding, dilation, ceil_mode)
    windows = averaging(windows, count_include_pad, divisor_override)
    return _planes.backward(grad_output, None, size, windows, channels_last)


def adaptive_max_pool_backward(
    grad_output: Array, indices: Array, input_size: Sizes, *, channels_last: bool | None = None
) -> Array:
    """The gradient of the input of adaptive or global max pooling. See `max_pool_backward`."""
    size = _input_sizes(grad_output, input_size)
    windows = adaptive(grad_output.shape, "grad_output", CULL_POOL_MAX, None)
    return _planes.backward(grad_output, indices, size, windows, channels_last)


def adaptive_avg_pool_backward(
    grad_output: Array, input_size: Sizes, *, channels_last: bool | None = None
) -> Array:
    """The gradient of the input of adaptive or global average pooling. See `max_pool_backward`."""
    size = _input_sizes(grad_output, input_size)
    windows = adaptive(grad_output.shape, "grad_output", CULL_POOL_AVERAGE, None)
    return _planes.backward(grad_output, None, size, windows, channels_last)


def max_unpool_backward(
    grad_output: Array, indices: Array, *, channels_last: bool | None = None
) -> Array:
    """The gradient of the input of `max_unpool`: grad_output at each index, or 0 outside it."""
    shape = shape_of(indices, "indices")
    spatial_axes(shape, "indices")
    spatial_axes(shape_of(grad_output, "grad_output"), "grad_output")
    return _planes.backward(grad_output, indices, shape[2:], None, channels_last)
