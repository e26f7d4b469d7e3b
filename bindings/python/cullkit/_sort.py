"""Sort, argsort and top-k."""

from typing import Any

from . import _raw
from ._arguments import integer
from ._call import Call
from ._errors import ArgumentError
from ._frameworks import Array, index_type
from ._plan import Outputs, Plan

_INDEX_TYPES = ("int64", "int32", "float64", "float32")
_WHOLE_ROW = object()


def _describe(
    plan: Plan, axis: Any, k: Any, descending: Any, index_dtype: Any, with_values: bool
) -> Outputs:
    length = _raw.CULL_NO_LIMIT
    if k is not _WHOLE_ROW:
        length = integer(k, "k")
        if not 0 <= length < 2**63:
            raise ArgumentError(f"k: expected 0 to the row's length, got {length}")
    shape = plan.open("sort", axis=integer(axis, "axis"), k=length, descending=bool(descending))
    indices = {"indices": (shape, index_type(plan.framework, index_dtype, _INDEX_TYPES))}
    return {"values": (shape, plan.dtype), **indices} if with_values else indices


def _first_k(
    x: Array, valid_counts: Array, arguments: tuple[Any, ...], out: Any, workspace: Array
) -> list[Array]:
    call = Call("input", x, "x")
    if valid_counts is not None:
        call.give("valid_counts", valid_counts, "valid_counts")
    return call.run(_describe, arguments, out, workspace)


def sort(
    x: Array,
    axis: int = -1,
    *,
    descending: bool = False,
    valid_counts: Array | None = None,
    index_dtype: Any = None,
    out: Any = None,
    workspace: Array | None = None,
) -> tuple[Array, Array]:
    """Sorts along an axis, stably in both directions. Never waits for a GPU.

    -0 equals +0, all NaNs are equal and above +inf, and values keep their bits.

    Args:
        x: Floats, integers or booleans, with at least one axis.
        axis: A negative one counts from the end.
        descending: Largest first.
        valid_counts: Integers of x's shape without the axis. Only that many leading elements of
            each row are sorted, and the rest stay in place.
        index_dtype: int64 (the default), int32, float64 or float32, by name or as a dtype.

    Returns:
        The values, and each one's place along the axis of x. Neither tracks gradients.
    """
    values, indices = _first_k(
        x, valid_counts, (axis, _WHOLE_ROW, descending, index_dtype, True), out, workspace
    )
    return values, indices


def argsort(
    x: Array,
    axis: int = -1,
    *,
    descending: bool = False,
    valid_counts: Array | None = None,
    index_dtype: Any = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """The indices of `sort`."""
    return _first_k(
        x, valid_counts, (axis, _WHOLE_ROW, descending, index_dtype, False), out, workspace
    )[0]


def topk(
    x: Array,
    k: int,
    axis: int = -1,
    *,
    largest: bool = True,
    valid_counts: Array | None = None,
    index_dtype: Any = None,
    out: Any = None,
    workspace: Array | None = None,
) -> tuple[Array, Array]:
    """The first k of `sort`: best first, the lower index first among equals.

    k is from 0 to the length of the axis.
    """
    values, indices = _first_k(
        x, valid_counts, (axis, k, largest, index_dtype, True), out, workspace
    )
    return values, indices
