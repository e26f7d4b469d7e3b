"""ONNX's operators: inputs by position, and attributes by keyword with ONNX's names and defaults."""

from collections.abc import Sequence
from typing import Any

from . import _planes, _raw
from ._arguments import choice
from ._errors import ArgumentError
from ._frameworks import Array, shape_of
from ._geometry import Windows, sizes, spatial_axes

__all__ = ["average_pool", "max_pool"]

_AUTO_PADS = {
    "NOTSET": _raw.CULL_PAD_EXPLICIT,
    "SAME_UPPER": _raw.CULL_PAD_SAME_UPPER,
    "SAME_LOWER": _raw.CULL_PAD_SAME_LOWER,
    "VALID": _raw.CULL_PAD_VALID,
}


def _flag(value: Any, name: str) -> bool:
    if value not in (0, 1):
        raise ArgumentError(f"{name}: expected 0 or 1, got {value!r}")
    return bool(value)


def _windows(
    x: Array,
    reduction: int,
    kernel_shape: Sequence[int],
    auto_pad: str | bytes,
    ceil_mode: int,
    dilations: Sequence[int] | None,
    pads: Sequence[int] | None,
    strides: Sequence[int] | None,
) -> Windows:
    axes = spatial_axes(shape_of(x, "X"), "X")
    both_ends = sizes(0 if pads is None else pads, 2 * axes, "pads", 0)
    if isinstance(auto_pad, bytes):  # as onnx.helper gives it
        auto_pad = auto_pad.decode(errors="replace")
    return Windows(
        axes,
        reduction,
        sizes(kernel_shape, axes, "kernel_shape"),
        sizes(1 if strides is None else strides, axes, "strides"),
        sizes(1 if dilations is None else dilations, axes, "dilations"),
        both_ends[:axes],
        both_ends[axes:],
        _flag(ceil_mode, "ceil_mode"),
        auto_pad=choice(auto_pad, "auto_pad", _AUTO_PADS),
    )


def max_pool(
    X: Array,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str | bytes = "NOTSET",
    ceil_mode: int = 0,
    dilations: Sequence[int] | None = None,
    pads: Sequence[int] | None = None,
    storage_order: int = 0,
    strides: Sequence[int] | None = None,
    return_indices: bool = False,
) -> Any:
    """MaxPool. Gives Y, or with return_indices also int64 Indices over the whole tensor."""
    windows = _windows(
        X, _raw.CULL_POOL_MAX, kernel_shape, auto_pad, ceil_mode, dilations, pads, strides
    )._replace(
        index_scope=_raw.CULL_INDEX_IN_TENSOR,
        column_major_indices=_flag(storage_order, "storage_order"),
    )
    return _planes.pool(X, windows, return_indices)


def average_pool(
    X: Array,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str | bytes = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Sequence[int] | None = None,
    pads: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
) -> Array:
    """AveragePool, as of opset 19."""
    windows = _windows(
        X, _raw.CULL_POOL_AVERAGE, kernel_shape, auto_pad, ceil_mode, dilations, pads, strides
    )._replace(count_include_pad=_flag(count_include_pad, "count_include_pad"))
    return _planes.pool(X, windows)
