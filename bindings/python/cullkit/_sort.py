"""Sort, argsort and top-k."""

# mypy: disable-error-code="empty-body"
from typing import Annotated, Any

from ._arguments import flag, integer
from ._declaration import Option
from ._entry import planned_by
from ._errors import ArgumentError
from ._frameworks import Array
from ._parameters import Flag, IndexType, Integer, MainInput, OptionalArray
from ._plan import Outputs, Plan

_INDEX_TYPES = ("int64", "int32", "float64", "float32")


def _length(value: Any, name: str) -> int:
    length = integer(value, name)
    if not 0 <= length < 2**63:
        raise ArgumentError(f"{name}: expected 0 to the row's length, got {length}")
    return length


def _plan_indices(plan: Plan) -> Outputs:
    return {"indices": (plan.open("sort"), plan.index_type(_INDEX_TYPES))}


def _plan_values_and_indices(plan: Plan) -> Outputs:
    outputs = _plan_indices(plan)
    return {"values": (outputs["indices"][0], plan.dtype), **outputs}


@planned_by(_plan_values_and_indices)
def sort(
    x: MainInput,
    axis: Integer = -1,
    *,
    descending: Flag = False,
    valid_counts: OptionalArray = None,
    index_dtype: IndexType = None,
    out: Any = None,
    workspace: Array | None = None,
) -> tuple[Array, Array]:
    """Sorts along an axis, stably in both directions. Never waits for a GPU.

    -0 equals +0, all NaNs are equal and above +inf, and values keep their bits.

    Args:
        x: Floats, integers or booleans, with at least one axis.
        axis: A negative axis counts from the end.
        descending: Largest first.
        valid_counts: Integers of x's shape without the axis. Only that many leading elements of
            each row are sorted, and the rest stay in place.
        index_dtype: int64 (the default), int32, float64 or float32, by name or as a dtype.

    Returns:
        The values, and each value's place along the axis of x. No result tracks gradients.
    """


@planned_by(_plan_indices)
def argsort(
    x: MainInput,
    axis: Integer = -1,
    *,
    descending: Flag = False,
    valid_counts: OptionalArray = None,
    index_dtype: IndexType = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """The indices of `sort`."""


@planned_by(_plan_values_and_indices)
def topk(
    x: MainInput,
    k: Annotated[int, Option(_length)],
    axis: Integer = -1,
    *,
    largest: Annotated[bool, Option(flag, "descending")] = True,
    valid_counts: OptionalArray = None,
    index_dtype: IndexType = None,
    out: Any = None,
    workspace: Array | None = None,
) -> tuple[Array, Array]:
    """The first k of `sort`: best first, the lower index first among equals.

    k is from 0 to the length of the axis.
    """
