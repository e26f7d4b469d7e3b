"""Pooling and unpooling of [N, C, 1 to 3 spatial axes]."""

from collections.abc import Sequence
from typing import Any

from . import _planes
from ._frameworks import Array
from ._geometry import (
    Padding,
    Sizes,
    adaptive,
    averaging,
    sizes,
    sliding,
    spatial_axes,
)
from ._raw import CULL_POOL_AVERAGE, CULL_POOL_MAX


def max_pool(
    x: Array,
    kernel: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    *,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    index_dtype: Any = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Any:
    """The maximum of each window. Never waits for a GPU.

    The first maximum in row-major order wins. NaN propagates, with the last NaN's index.

    Args:
        x: [N, C, 1 to 3 spatial axes] of floats, int8 or uint8.
        kernel: The window's size: like stride and dilation, one for all axes or one for each.
        stride: By default the window's size.
        padding: One for all axes, or for each an int or (begin, end). It is never a maximum.
        dilation: The distance between a window's taps.
        ceil_mode: Lets a last window overhang, unless it would start past the input.
        return_indices: Also gives each maximum's row-major position in its own (n, c) plane.
        index_dtype: int64 (the default) or int32, by name or as a dtype.

    Returns:
        The maxima, or those and the indices, channels-last if x is. Neither tracks gradients.
    """
    windows = sliding, kernel, stride, padding, dilation, ceil_mode
    return _planes.pool(x, windows, out, workspace, return_indices, index_dtype)


def avg_pool(
    x: Array,
    kernel: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    *,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """The mean of each window of floats, which are laid out as in `max_pool`.

    A sum is divided by divisor_override, or else by the window's size. That counts padding if
    count_include_pad is set, but never ceil_mode's overhang.
    """
    geometry = kernel, stride, padding, dilation, ceil_mode
    return _planes.pool(
        x, (averaging, count_include_pad, divisor_override, *geometry), out, workspace
    )


def adaptive_max_pool(
    x: Array,
    output_size: int | Sequence[int | None],
    *,
    return_indices: bool = False,
    index_dtype: Any = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Any:
    """`max_pool` with the windows that give output_size. None keeps an axis's size."""
    windows = adaptive, CULL_POOL_MAX, output_size
    return _planes.pool(x, windows, out, workspace, return_indices, index_dtype)


def adaptive_avg_pool(
    x: Array,
    output_size: int | Sequence[int | None],
    *,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """`avg_pool` with the windows that give output_size. None keeps an axis's size."""
    return _planes.pool(x, (adaptive, CULL_POOL_AVERAGE, output_size), out, workspace)


def global_max_pool(
    x: Array,
    *,
    return_indices: bool = False,
    index_dtype: Any = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Any:
    """The maximum of each plane. Every spatial axis stays, with size 1."""
    return adaptive_max_pool(
        x, 1, return_indices=return_indices, index_dtype=index_dtype, out=out, workspace=workspace
    )


def global_avg_pool(x: Array, *, out: Any = None, workspace: Array | None = None) -> Array:
    """The mean of each plane. Every spatial axis stays, with size 1."""
    return adaptive_avg_pool(x, 1, out=out, workspace=workspace)


def max_unpool(
    x: Array, indices: Array, output_size: Sizes, *, out: Any = None, workspace: Array | None = None
) -> Array:
    """Puts each value at its index in planes of output_size, and 0 everywhere else.

    The last of repeated indices wins, and one outside the plane is skipped. output_size is the
    spatial sizes, or the whole shape.
    """
    return _planes.unpool(x, indices, output_size, out, workspace)


def pool_output_shape(
    shape: Sequence[int],
    kernel: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    *,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
) -> tuple[int, ...]:
    """The shape that `max_pool` or `avg_pool` gives for an input of that shape."""
    axes = spatial_axes(shape, "shape")
    windows = sliding(shape, kernel, stride, padding, dilation, ceil_mode)
    return _planes.pooled_shape(windows, sizes(shape, axes + 2, "shape", 0))
