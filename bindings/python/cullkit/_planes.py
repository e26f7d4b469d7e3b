"""Runs the C operators on [N, C, spatial axes], and gives results the layout of their input.

`windows` is a function of a shape and the arguments that follow it.
"""

from collections.abc import Callable
from typing import Any

from . import _dlpack
from ._call import Call
from ._frameworks import Array, index_type
from ._geometry import Windows, spatial_axes, spatial_sizes
from ._operator import operator_with
from ._plan import Outputs, Plan

MakeWindows = Callable[..., Windows]


def pooled_shape(windows: Windows, shape: tuple[int, ...]) -> tuple[int, ...]:
    operator = operator_with("pool", _dlpack.CPU, **windows._asdict())
    fields = {"input": _dlpack.describe(shape, None, "float32", _dlpack.CPU)}
    return operator.output_shape(operator.tensors(fields))


def _describe_pool(
    plan: Plan, return_indices: Any, index_dtype: Any, windows: MakeWindows, *arguments: Any
) -> Outputs:
    shape = plan.open("pool", **windows(plan.shape, *arguments)._asdict())
    plan.keep_layout()
    outputs = {"output": (shape, plan.dtype)}
    if return_indices:
        outputs["indices"] = shape, index_type(plan.framework, index_dtype)
    return outputs


def pool(
    x: Array,
    windows: tuple[Any, ...],
    out: Any,
    workspace: Array,
    return_indices: bool = False,
    index_dtype: Any = None,
) -> Any:
    arguments = (return_indices, index_dtype, *windows)
    results = Call("input", x, "x").run(_describe_pool, arguments, out, workspace)
    return tuple(results) if return_indices else results[0]


def _describe_unpool(plan: Plan, output_size: Any) -> Outputs:
    spatial_axes(plan.shape, "x")
    shape = plan.open("unpool", output_size=spatial_sizes(output_size, plan.shape, "output_size"))
    plan.keep_layout()
    return {"output": (shape, plan.dtype)}


def unpool(x: Array, indices: Array, output_size: Any, out: Any, workspace: Array) -> Array:
    call = Call("input", x, "x")
    call.give("indices", indices, "indices")
    return call.run(_describe_unpool, (output_size,), out, workspace)[0]


def _describe_backward(
    plan: Plan, channels_last: Any, input_size: Any, windows: MakeWindows | None, *arguments: Any
) -> Outputs:
    spatial_axes(plan.shape, "grad_output")
    if windows is None:
        size = plan.shape_of("indices")[2:]
        spatial_axes(plan.shape_of("indices"), "indices")
        plan.open_backward("unpool", output_size=tuple(plan.shape[2:]))
    else:
        size = spatial_sizes(input_size, plan.shape, "input_size")
        plan.open_backward("pool", **windows(plan.shape, *arguments)._asdict())
    plan.keep_layout()
    if channels_last is not None:
        plan.channels_last = bool(channels_last)
    return {"grad_input": ((*plan.shape[:2], *size), plan.dtype)}


def backward(
    call: Call,
    input_size: Any,
    windows: tuple[Any, ...],
    channels_last: bool | None,
    out: Any,
    workspace: Array,
) -> Array:
    """Of pooling, or with windows of (None,) of unpooling."""
    return call.run(_describe_backward, (channels_last, input_size, *windows), out, workspace)[0]
