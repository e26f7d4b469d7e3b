"""Pooling and unpooling of [N, C, 1 to 3 spatial axes]."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from . import _dlpack
from ._declaration import DECLARATIONS
from ._entry import planned_by
from ._frameworks import Array
from ._geometry import (
    AdaptiveSize,
    BothEnds,
    Divisor,
    EachAxis,
    Padding,
    Sizes,
    Stride,
    UnpooledSize,
    sizes,
    spatial_axes,
)
from ._operator import operator_with
from ._parameters import Flag, IndexType, InputArray, OutputFlag, Planes
from ._plan import Outputs, Plan
from ._raw import CULL_POOL_AVERAGE, CULL_POOL_MAX


def plan_pool(plan: Plan, input_name: str = "x", **undeclared: Any) -> Outputs:
    shape = plan.open("pool", spatial_axes=spatial_axes(plan.shape, input_name), **undeclared)
    plan.keep_layout()
    outputs = {"output": (shape, plan.dtype)}
    if plan.options.get("return_indices"):
        outputs["indices"] = shape, plan.index_type()
    return outputs


def _plan_unpool(plan: Plan) -> Outputs:
    spatial_axes(plan.shape, "x")
    shape = plan.open("unpool")
    plan.keep_layout()
    return {"output": (shape, plan.dtype)}


_plan_max = partial(plan_pool, reduction=CULL_POOL_MAX)
_plan_average = partial(plan_pool, reduction=CULL_POOL_AVERAGE)


@planned_by(_plan_max)
def max_pool(
    x: Planes,
    kernel: EachAxis,
    stride: Stride = None,
    padding: BothEnds = 0,
    *,
    dilation: EachAxis = 1,
    ceil_mode: Flag = False,
    return_indices: OutputFlag = False,
    index_dtype: IndexType = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Any:
    """The maximum of each window. Never waits for a GPU.

    The first maximum in row-major order wins. NaN propagates, with the last NaN's index.

    Args:
        x: [N, C, 1 to 3 spatial axes] of floats, int8 or uint8.
        kernel: The window's size: like stride and dilation, one for all axes or one for each.
        stride: By default the window's size.
        padding: One for all axes, or for each an int or (begin, end). Padding is never a maximum.
        dilation: The distance between a window's taps.
        ceil_mode: A last window may overhang, but may not start past the input.
        return_indices: Also gives each maximum's row-major position in its own (n, c) plane.
        index_dtype: int64 (the default) or int32, by name or as a dtype.

    Returns:
        The maxima, with any indices, channels-last if x is. No result tracks gradients.
    """


@planned_by(_plan_average)
def avg_pool(
    x: Planes,
    kernel: EachAxis,
    stride: Stride = None,
    padding: BothEnds = 0,
    *,
    dilation: EachAxis = 1,
    ceil_mode: Flag = False,
    count_include_pad: Flag = True,
    divisor_override: Divisor = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """The mean of each window of floats. Windows are laid out as in `max_pool`.

    A sum is divided by divisor_override, or else by the window's size. The size counts padding
    if count_include_pad is set, but never ceil_mode's overhang.
    """


@planned_by(_plan_max)
def adaptive_max_pool(
    x: Planes,
    output_size: AdaptiveSize,
    *,
    return_indices: OutputFlag = False,
    index_dtype: IndexType = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Any:
    """`max_pool` with the windows that give output_size. None keeps an axis's size."""


@planned_by(_plan_average)
def adaptive_avg_pool(
    x: Planes,
    output_size: AdaptiveSize,
    *,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """`avg_pool` with the windows that give output_size. None keeps an axis's size."""


@planned_by(partial(_plan_max, adaptive=True))
def global_max_pool(
    x: Planes,
    *,
    return_indices: OutputFlag = False,
    index_dtype: IndexType = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Any:
    """The maximum of each plane. Every spatial axis stays, with size 1."""


@planned_by(partial(_plan_average, adaptive=True))
def global_avg_pool(x: Planes, *, out: Any = None, workspace: Array | None = None) -> Array:
    """The mean of each plane. Every spatial axis stays, with size 1."""


@planned_by(_plan_unpool)
def max_unpool(
    x: Planes,
    indices: InputArray,
    output_size: UnpooledSize,
    *,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """Puts each value at its index in planes of output_size, and 0 everywhere else.

    The last of repeated indices wins, and an index outside the plane is skipped. output_size is
    the spatial sizes, or the whole shape.
    """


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
    options = locals()
    axes = spatial_axes(shape, "shape")
    fields = DECLARATIONS[max_pool].fields(options, shape)
    described = _dlpack.describe(sizes(shape, axes + 2, "shape", 0), None, "float32", _dlpack.CPU)
    operator = operator_with("pool", _dlpack.CPU, spatial_axes=axes, **fields)
    return operator.output_shape(operator.tensors({"input": described}))
