"""Sort, argsort and top-k."""

import ctypes
import functools
from typing import Any

from . import _raw
from ._arguments import integer
from ._errors import ArgumentError
from ._frameworks import Array, borrow, framework_of, index_type, lend
from ._library import defaults
from ._operator import Operator

_TENSORS_SIZE = ctypes.sizeof(_raw.cull_sort_tensors)
_INDEX_TYPES = ("int64", "int32", "float64", "float32")


@functools.lru_cache(maxsize=128)
def _operator(device: int, axis: int, k: int | None, descending: bool) -> Operator:
    options = defaults(_raw.cull_sort_options)
    options.axis, options.descending = axis, descending
    if options.axis != axis:  # ctypes wrapped it around
        raise ArgumentError(f"axis: expected an axis of x, got {axis}")
    if k is not None:
        if not 0 <= k < 2**63:
            raise ArgumentError(f"k: expected 0 to the row's length, got {k}")
        options.k = k
    return Operator("sort", device, options)


def _first_k(
    x: Array,
    axis: Any,
    k: int | None,
    descending: bool,
    valid_lengths: Array,
    index_dtype: Any,
    with_values: bool,
) -> tuple[Array, Array]:
    framework = framework_of(x, "x")
    device, stream = framework.place(x)
    axis = integer(axis, "axis")
    operator = _operator(device, axis, k, bool(descending))
    capsules: list[object] = []
    tensors = _raw.cull_sort_tensors(_TENSORS_SIZE, borrow(x, "x", capsules))
    if valid_lengths is not None:
        tensors.valid_lengths = borrow(valid_lengths, "valid_lengths", capsules)
    size = operator.workspace_size(tensors, (x.shape, x.dtype))

    shape = list(x.shape)
    if k is not None:
        shape[axis] = k
    indices = framework.empty(x, tuple(shape), index_type(framework, index_dtype, _INDEX_TYPES))
    tensors.indices = lend(framework, indices, capsules)
    values = None
    if with_values:
        values = framework.empty(x, tuple(shape), framework.dtype_of(x))
        tensors.values = lend(framework, values, capsules)
    operator.run(tensors, size, framework, x, stream)
    return values, indices


def sort(
    x: Array,
    axis: int = -1,
    *,
    descending: bool = False,
    valid_lengths: Array | None = None,
    index_dtype: Any = None,
) -> tuple[Array, Array]:
    """Sorts along an axis, stably in both directions. Never waits for a GPU.

    -0 equals +0, all NaNs are equal and above +inf, and values keep their bits.

    Args:
        x: Floats, integers or booleans, with at least one axis.
        axis: A negative one counts from the end.
        descending: Largest first.
        valid_lengths: Integers of x's shape without the axis. Only that many leading elements of
            each row are sorted, and the rest stay in place.
        index_dtype: int64 (the default), int32, float64 or float32, by name or as a dtype.

    Returns:
        The values, and each one's place along the axis of x. Neither tracks gradients.
    """
    return _first_k(x, axis, None, descending, valid_lengths, index_dtype, True)


def argsort(
    x: Array,
    axis: int = -1,
    *,
    descending: bool = False,
    valid_lengths: Array | None = None,
    index_dtype: Any = None,
) -> Array:
    """The indices of `sort`."""
    return _first_k(x, axis, None, descending, valid_lengths, index_dtype, False)[1]


def topk(
    x: Array,
    k: int,
    axis: int = -1,
    *,
    largest: bool = True,
    valid_lengths: Array | None = None,
    index_dtype: Any = None,
) -> tuple[Array, Array]:
    """The first k of `sort`: best first, the lower index first among equals.

    k is from 0 to the length of the axis.
    """
    return _first_k(x, axis, integer(k, "k"), largest, valid_lengths, index_dtype, True)
