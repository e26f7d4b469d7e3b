"""ONNX's operators: inputs by position, and attributes by keyword with ONNX's names and defaults."""

# mypy: disable-error-code="empty-body"
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Annotated, Any

from . import _raw
from ._arguments import flag, integer, number, one_of, or_default, score_bound
from ._call import Call, lone_value
from ._declaration import ON_DEVICE, Arguments, Fields, Input, Option
from ._entry import planned_by
from ._errors import ArgumentError, naming, warn
from ._frameworks import Array, tolist
from ._geometry import sizes, spatial_axes, spatial_sizes
from ._parameters import InputArray, Integer, OutputFlag, Planes
from ._plan import Outputs, Plan
from ._pool import plan_pool
from ._roi_align import MODES, plan_roi_align
from ._sort import topk

__all__ = [
    "average_pool", "max_pool", "max_unpool", "non_max_suppression", "non_max_suppression_padded",
    "roi_align", "top_k",
]  # fmt: skip

_CAP = "max_output_boxes_per_class"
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


def _text(choices: Mapping[str, int], value: Any, name: str) -> int:
    if isinstance(value, bytes):  # as onnx.helper gives strings
        value = value.decode(errors="replace")
    return one_of(choices)(value, name)


def _kernel(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    return {"kernel": sizes(options[name], len(shape) - 2, name)}


def _steps(field: str, name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    return {field: sizes(1 if options[name] is None else options[name], len(shape) - 2, name)}


def _pads(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    axes = len(shape) - 2
    both_ends = sizes(0 if options[name] is None else options[name], 2 * axes, name, 0)
    return {"pad_begin": both_ends[:axes], "pad_end": both_ends[axes:]}


_Flag = Annotated[int, Option(_flag)]
_AutoPad = Annotated[str | bytes, Option(partial(_text, _AUTO_PADS))]
_Kernel = Annotated[Sequence[int], Option(convert=_kernel)]
_Strides = Annotated[Sequence[int] | None, Option(convert=partial(_steps, "stride"))]
_Dilations = Annotated[Sequence[int] | None, Option(convert=partial(_steps, "dilation"))]
_Pads = Annotated[Sequence[int] | None, Option(convert=_pads)]

_plan_pool = partial(plan_pool, input_name="X", index_scope=_raw.CULL_INDEX_IN_TENSOR)


@planned_by(partial(_plan_pool, reduction=_raw.CULL_POOL_MAX))
def max_pool(
    X: Planes,
    *,
    kernel_shape: _Kernel,
    auto_pad: _AutoPad = "NOTSET",
    ceil_mode: _Flag = 0,
    dilations: _Dilations = None,
    pads: _Pads = None,
    storage_order: Annotated[int, Option(_flag, "column_major_indices")] = 0,
    strides: _Strides = None,
    return_indices: OutputFlag = False,
    out: Any = None,
    workspace: Array | None = None,
) -> Any:
    """MaxPool. Gives Y, or with return_indices also int64 Indices over the whole tensor."""


@planned_by(partial(_plan_pool, reduction=_raw.CULL_POOL_AVERAGE))
def average_pool(
    X: Planes,
    *,
    kernel_shape: _Kernel,
    auto_pad: _AutoPad = "NOTSET",
    ceil_mode: _Flag = 0,
    count_include_pad: _Flag = 0,
    dilations: _Dilations = None,
    pads: _Pads = None,
    strides: _Strides = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """AveragePool, as of opset 19."""


def _output_shape(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    if options[name] is None:
        return {}
    return {"output_size": spatial_sizes(options[name], shape, name)}


def _on_host(array: Any, name: str) -> Any:
    return tolist(array, name)


def _plan_unpool(plan: Plan) -> Outputs:
    axes = spatial_axes(plan.shape, "X")
    by_default = None
    if plan.options["output_shape"] is not None and plan.options["indices_in_output"] is None:
        by_default = plan.open("onnx_unpool", spatial_axes=axes, output_size=())
    shape = plan.open("onnx_unpool", spatial_axes=axes)
    if by_default not in (None, shape):
        warn(
            f"output_shape: ONNX counts indices in the default shape, {by_default}, but "
            f"onnxruntime, and a MaxPool of the output's shape, count them in {shape}. "
            "Choose with indices_in_output=False or True"
        )
    return {"output": (shape, plan.dtype)}


@planned_by(_plan_unpool)
def max_unpool(
    X: Planes,
    I: Annotated[Array, Input("indices")],
    output_shape: Annotated[Any, Option(convert=_output_shape, if_array=_on_host)] = None,
    *,
    kernel_shape: _Kernel,
    pads: _Pads = None,
    strides: _Strides = None,
    indices_in_output: Annotated[bool | None, Option(or_default(flag))] = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """MaxUnpool: X at the indices I, which count over a whole tensor, among zeros.

    Args:
        output_shape: By default (size - 1) * stride + kernel - pads on each spatial axis. An array
            is read on the host.
        indices_in_output: True counts I in output_shape, as onnxruntime does, and so undoes a
            `max_pool` of that shape. False counts I in the default shape and then pads it, as
            ONNX's reference does. So does None, with a warning if the two shapes differ.
    """


def _whole_number(array: Any, name: str) -> int:
    """Takes a plain integer too. Waits for an array on a GPU."""
    return integer(lone_value(array, name), name)


def top_k(
    X: Array,
    K: Any,
    *,
    axis: int = -1,
    largest: int = 1,
    sorted: int = 1,
    out: Any = None,
    workspace: Array | None = None,
) -> tuple[Array, Array]:
    """TopK. Gives Values and Indices, which are always sorted. An array K is read on the host."""
    _flag(sorted, "sorted")
    return topk(
        X,
        _whole_number(K, "K"),
        axis,
        largest=_flag(largest, "largest"),
        out=out,
        workspace=workspace,
    )


def _box_format(value: Any, name: str) -> int:
    return _raw.CULL_BOX_CXCYWH if _flag(value, name) else _raw.CULL_BOX_XYXY


def _bound_on_cap(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    if options[_CAP] is not ON_DEVICE or options[name] is None:
        return {}
    bound = integer(options[name], name)
    if bound < 1:
        raise ArgumentError(f"{name}: expected 1 or more, got {options[name]}")
    return {"max_output_per_class": bound}


_Cap = Annotated[
    Any, Option(or_default(integer), "max_output_per_class", if_array=Call.read_on_device)
]
# A call that waits anyway reads the cap, and so allocates fewer rows.
_CapOnHost = Annotated[
    Any, Option(or_default(integer), "max_output_per_class", if_array=_whole_number)
]
_IouThreshold = Annotated[Any, Option(or_default(number), if_array=Call.read_on_device)]
_ScoreThreshold = Annotated[Any, Option(or_default(score_bound), if_array=Call.read_on_device)]
_CenterPointBox = Annotated[int, Option(_box_format, "box_format")]


def _plan_rows(plan: Plan) -> Outputs:
    """Nobody sees the padding of rows that are trimmed, unless they are the caller's."""
    if plan.most_rows is not None:
        plan.options[_CAP] = min(plan.options[_CAP], plan.most_rows)
    rows, columns = plan.open("class_nms", skip_padding=plan.out is None)
    return {"selected": ((plan.most_rows or rows, columns), plan.framework.dtype("int64"))}


def _plan_rows_and_count(plan: Plan) -> Outputs:
    dtype = plan.framework.dtype
    return {"selected": (plan.open("class_nms"), dtype("int64")), "counts": ((1,), dtype("int32"))}


@planned_by(_plan_rows_and_count)
def non_max_suppression_padded(
    boxes: InputArray,
    scores: InputArray,
    max_output_boxes_per_class: _Cap = None,
    iou_threshold: _IouThreshold = None,
    score_threshold: _ScoreThreshold = None,
    *,
    center_point_box: _CenterPointBox = 0,
    most_per_class: Annotated[int | None, Option(convert=_bound_on_cap)] = None,
    out: Any = None,
    workspace: Array | None = None,
) -> tuple[Array, Array]:
    """NonMaxSuppression of boxes [B, N, 4] and scores [B, C, N]. Never waits for a GPU.

    The cap and the thresholds may be arrays of one element. An array on the device of `boxes` is
    read at every run. An invalid value there selects nothing, as does a cap that is absent or not
    positive.

    Args:
        most_per_class: Shortens the result by bounding a cap that is read on the device.

    Returns:
        int64 rows [B * C * min(cap, N), 3] of (batch, class, box), padded with -1, and their int32
        count [1]. A cap on the device gives B * C * min(most_per_class, N) rows.
    """


@planned_by(_plan_rows, trims=True)
def non_max_suppression(
    boxes: InputArray,
    scores: InputArray,
    max_output_boxes_per_class: _CapOnHost = None,
    iou_threshold: _IouThreshold = None,
    score_threshold: _ScoreThreshold = None,
    *,
    center_point_box: _CenterPointBox = 0,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """NonMaxSuppression. Waits, and gives `non_max_suppression_padded`'s rows without padding."""


def _one_scale(value: Any, name: str) -> tuple[float]:
    return (number(value, name),)


_Coordinates = Annotated[
    str | bytes, Option(partial(_text, {"half_pixel": 1, "output_half_pixel": 0}), "aligned")
]


@planned_by(plan_roi_align, reword=naming(spatial_scales="spatial_scale", output="out"))
def roi_align(
    X: Planes,
    rois: InputArray,
    batch_indices: InputArray,
    *,
    coordinate_transformation_mode: _Coordinates = "half_pixel",
    mode: Annotated[str | bytes, Option(partial(_text, MODES), "reduction")] = "avg",
    output_height: Integer = 1,
    output_width: Integer = 1,
    sampling_ratio: Integer = 0,
    spatial_scale: Annotated[float, Option(_one_scale, "spatial_scales")] = 1.0,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """RoiAlign, as of opset 16. For opset 10, transform coordinates by "output_half_pixel"."""
