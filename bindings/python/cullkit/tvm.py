"""TVM's vision operators, with the arguments, defaults and results of `topi.vision`.

No operator here waits for a GPU. Caps and thresholds may be arrays of one element, which are read
on the device at every run.
"""

# mypy: disable-error-code="empty-body"
import math
from collections.abc import Sequence
from typing import Annotated, Any

from . import _raw
from ._arguments import integer, number, one_of, score_bound
from ._call import Call
from ._declaration import Arguments, Fields, Input, Option
from ._entry import planned_by
from ._errors import ArgumentError
from ._frameworks import Array
from ._parameters import Flag, FloatArray, InputArray, Integer, Number, OutputFlag
from ._plan import Outputs, Plan

__all__ = ["all_class_non_max_suppression", "get_valid_counts", "non_max_suppression"]

_DeviceNumber = Annotated[Any, Option(number, if_array=Call.read_on_device)]
_DeviceInteger = Annotated[Any, Option(integer, if_array=Call.read_on_device)]
_CapPerClass = Annotated[Any, Option(integer, "max_output_per_class", if_array=Call.read_on_device)]
_is_by_image = one_of({"onnx": False, "tensorflow": True})


def _plan_filter(plan: Plan) -> Outputs:
    shape = plan.open("tvm_filter")
    return {
        "counts": (shape[:1], plan.framework.dtype("int32")),
        "out_data": (shape, plan.dtype),
        "out_indices": (shape[:2], plan.framework.dtype("int32")),
    }


@planned_by(_plan_filter)
def get_valid_counts(
    data: FloatArray,
    score_threshold: _DeviceNumber = 0,
    id_index: Integer = 0,
    score_index: Integer = 1,
    *,
    out: Any = None,
    workspace: Array | None = None,
) -> tuple[Array, Array, Array]:
    """Moves the rows of [B, N, K] that pass to the front, in their order.

    A row passes if its score is above the threshold and, unless id_index is negative, its id is 0
    or more.

    Returns:
        int32 counts [B], the rows, and each row's old place as int32 [B, N]. The rest is -1.
    """


def _invalid_to_bottom(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    """TVM always packs the indices that it returns."""
    return {name: bool(options[name] or (options["return_indices"] and not options["separate"]))}


def _plan_nms(plan: Plan) -> Outputs:
    shape = plan.open("tvm_nms")
    int32, real = plan.framework.dtype("int32"), plan.dtype
    outputs: Outputs
    if plan.options["separate"]:
        column = shape[:2], real
        outputs = {
            "out_boxes": ((*shape[:2], 4), real),
            "out_scores": column,
            "out_classes": column,
        }
    elif plan.options["return_indices"]:
        is_soft = plan.fields["soft_nms_sigma"] > 0
        outputs = {"out_data": (shape, real)} if is_soft else {}
        outputs["out_indices"] = shape[:2], int32
    else:
        outputs = {"out_data": (shape, real)}
    return outputs | {"counts": ((shape[0], 1), int32)}


def _images(shape: Sequence[int]) -> int:
    """Of rows or boxes, which may lack the batch axis."""
    return shape[0] if len(shape) >= 3 else 1


def _run_nms(call: Call, return_indices: bool, separate: bool, out: Any, workspace: Array) -> Any:
    if separate or return_indices:
        return call.run(out, workspace)
    if out is not None:  # C always writes the counts, which TVM does not return with the rows
        shape, int32 = (_images(call.first_shape),), call.framework.dtype("int32")
        out = out, call.framework.allocator(call.device, shape, int32, False)[0]()
    return call.run(out, workspace)[0]


@planned_by(_plan_nms, run=_run_nms)
def non_max_suppression(
    data: FloatArray,
    valid_count: Annotated[Array, Input("valid_counts", optional=True)],
    indices: Annotated[Array, Input(optional=True)],
    max_output_size: _DeviceInteger = -1,
    iou_threshold: _DeviceNumber = 0.5,
    force_suppress: Flag = False,
    top_k: Integer = -1,
    coord_start: Integer = 2,
    score_index: Integer = 1,
    id_index: Integer = 0,
    return_indices: OutputFlag = True,
    invalid_to_bottom: Annotated[bool, Option(convert=_invalid_to_bottom)] = False,
    soft_nms_sigma: Number = 0.0,
    score_threshold: Number = 0.0,
    *,
    separate: OutputFlag = False,
    out: Any = None,
    workspace: Array | None = None,
) -> Any:
    """NMS of the first valid_count rows of [B, N, K].

    An overlap equal to the threshold drops, and so does a score of 0 or less. max_output_size and
    top_k are off at 0 or less. An iou_threshold of 0 or less passes the valid rows through.

    Args:
        soft_nms_sigma: Above 0, a kept row also multiplies the score of each row of its class that
            it does not drop by exp(-iou² / (2 * sigma)). Kept rows then come first, with those
            scores, and with return_indices the rows are returned too, before the indices.
        score_threshold: As in TVM, only a positive sigma reads it. A row stays while above it.

    Returns:
        With return_indices, the kept rows' entries of `indices` as int32 [B, N], and counts [B, 1].
        Without, the rows [B, N, K] by falling score, with -1 in place of each dropped row, or after
        the kept rows if invalid_to_bottom is set. With `separate`, in place of either: the rows'
        boxes [B, N, 4], scores [B, N] and ids [B, N], and the counts.
    """


def _output_rows(shape: Any, needed: int) -> int:
    is_pair = isinstance(shape, Sequence) and len(shape) == 2
    rows, columns = [integer(size, "output_shape") for size in shape] if is_pair else (0, 0)
    if rows < needed or columns != 3:
        raise ArgumentError(f"output_shape: expected ({needed} or more, 3), got {shape!r}")
    return rows


def _plan_all_class(plan: Plan) -> Outputs:
    by_image = _is_by_image(plan.options["output_format"], "output_format")
    needed = plan.open("class_nms", dialect=_raw.CULL_DIALECT_TVM)[0]
    shape, images = plan.shapes["scores"], _images(plan.shape)
    rows, int64 = math.prod(shape if images == 1 else shape[1:]), plan.framework.dtype("int64")
    if not by_image:
        wanted = plan.options["output_shape"]
        total = images * rows if wanted is None else _output_rows(wanted, needed)
        return {"selected": ((total, 3), int64), "counts": ((1,), int64)}
    return {
        "selected": ((images, rows, 2), int64),
        "selected_scores": ((images, rows), plan.framework.dtype("float32")),
        "counts": ((images,), int64),
    }


@planned_by(_plan_all_class)
def all_class_non_max_suppression(
    boxes: InputArray,
    scores: InputArray,
    max_output_boxes_per_class: _CapPerClass = -1,
    iou_threshold: _DeviceNumber = -1.0,
    score_threshold: Annotated[Any, Option(score_bound, if_array=Call.read_on_device)] = -1.0,
    output_format: Annotated[str, Option()] = "onnx",
    output_shape: Annotated[Sequence[int] | None, Option()] = None,
    *,
    out: Any = None,
    workspace: Array | None = None,
) -> tuple[Array, ...]:
    """NMS of corner boxes [B, N, 4] for each class of scores [B, C, N].

    An overlap equal to the threshold drops. A cap of 0 or less is none, and an iou_threshold of 0
    or less selects nothing.

    Args:
        output_shape: (R, 3), the shape of the "onnx" rows. R is at least B * C * min(cap, N), or
            B * C * N if the cap is none or an array. As in TVM, "tensorflow" ignores it.

    Returns:
        For "onnx", int64 rows [B * C * N, 3] of (batch, class, box) and their count [1]. For
        "tensorflow", rows [B, C * N, 2] of (class, box), their float32 scores, and counts [B].
        Unused rows are -1.
    """
