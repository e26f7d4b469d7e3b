"""The backward passes of pooling and unpooling. Each pass gives the same bits on every run."""

from functools import partial
from typing import Annotated, Any

from ._declaration import Input, Option
from ._entry import planned_by
from ._frameworks import Array
from ._geometry import (
    BothEnds,
    Divisor,
    EachAxis,
    Sizes,
    Stride,
    adaptive_sizes,
    spatial_axes,
    spatial_sizes,
)
from ._parameters import Flag, FloatArray, InputArray
from ._plan import Outputs, Plan
from ._raw import CULL_POOL_AVERAGE, CULL_POOL_MAX

_Indices = Annotated[Array, Input(optional=True)]  # the library says when indices are missing
_InputSize = Annotated[Sizes, Option()]
_ChannelsLast = Annotated[bool | None, Option()]


def _gradient(plan: Plan, size: tuple[int, ...]) -> Outputs:
    plan.keep_layout()
    if plan.options["channels_last"] is not None:
        plan.channels_last = bool(plan.options["channels_last"])
    return {"grad_input": ((*plan.shape[:2], *size), plan.dtype)}


def _plan_pool(plan: Plan, reduction: int, adaptive: bool = False) -> Outputs:
    axes = spatial_axes(plan.shape, "grad_output")
    size = spatial_sizes(plan.options["input_size"], plan.shape, "input_size")
    plan.open_backward(
        "pool",
        spatial_axes=axes,
        reduction=reduction,
        adaptive=adaptive,
        output_size=adaptive_sizes(None, plan.shape) if adaptive else (),
    )
    return _gradient(plan, size)


def _plan_unpool(plan: Plan) -> Outputs:
    spatial_axes(plan.shape, "grad_output")
    spatial_axes(plan.shapes["indices"], "indices")
    plan.open_backward("unpool", output_size=tuple(plan.shape[2:]))
    return _gradient(plan, plan.shapes["indices"][2:])


_plan_max = partial(_plan_pool, reduction=CULL_POOL_MAX)
_plan_average = partial(_plan_pool, reduction=CULL_POOL_AVERAGE)


@planned_by(_plan_max)
def max_pool_backward(
    grad_output: FloatArray,
    indices: _Indices,
    input_size: _InputSize,
    kernel: EachAxis,
    stride: Stride = None,
    padding: BothEnds = 0,
    *,
    dilation: EachAxis = 1,
    ceil_mode: Flag = False,
    channels_last: _ChannelsLast = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """The gradient of the input of `max_pool`, given the indices and arguments of that call.

    input_size is the input's spatial sizes, or its whole shape. The result is in grad_output's
    layout, unless channels_last says otherwise.
    """


@planned_by(_plan_average)
def avg_pool_backward(
    grad_output: FloatArray,
    input_size: _InputSize,
    kernel: EachAxis,
    stride: Stride = None,
    padding: BothEnds = 0,
    *,
    dilation: EachAxis = 1,
    ceil_mode: Flag = False,
    count_include_pad: Flag = True,
    divisor_override: Divisor = None,
    channels_last: _ChannelsLast = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """The gradient of the input of `avg_pool`. See `max_pool_backward`."""


@planned_by(partial(_plan_max, adaptive=True))
def adaptive_max_pool_backward(
    grad_output: FloatArray,
    indices: _Indices,
    input_size: _InputSize,
    *,
    channels_last: _ChannelsLast = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """The gradient of the input of adaptive or global max pooling. See `max_pool_backward`."""


@planned_by(partial(_plan_average, adaptive=True))
def adaptive_avg_pool_backward(
    grad_output: FloatArray,
    input_size: _InputSize,
    *,
    channels_last: _ChannelsLast = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """The gradient of the input of adaptive or global average pooling. See `max_pool_backward`."""


@planned_by(_plan_unpool)
def max_unpool_backward(
    grad_output: FloatArray,
    indices: InputArray,
    *,
    channels_last: _ChannelsLast = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """The gradient of the input of `max_unpool`: grad_output at each index, or 0 off the plane."""
