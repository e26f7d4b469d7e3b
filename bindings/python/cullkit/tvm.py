"""TVM's vision operators, with the arguments, defaults and results of `topi.vision`.

None waits for a GPU. Caps and thresholds may be arrays of one element, which are read on the device
at every run.
"""

from typing import Any

from . import _raw
from ._arguments import choice, integer, number, score_bound
from ._call import Call, unless_on_device
from ._frameworks import Array
from ._plan import Outputs, Plan

__all__ = ["all_class_non_max_suppression", "get_valid_counts", "non_max_suppression"]

_CAP = "max_output_boxes_per_class"


def _describe_filter(plan: Plan, least: Any, id_index: Any, score_index: Any) -> Outputs:
    shape = plan.open(
        "tvm_filter",
        id_index=integer(id_index, "id_index"),
        score_index=integer(score_index, "score_index"),
        **unless_on_device("score_threshold", least, number),
    )
    return {
        "counts": (shape[:1], plan.framework.dtype("int32")),
        "out_data": (shape, plan.dtype),
        "out_indices": (shape[:2], plan.framework.dtype("int32")),
    }


def get_valid_counts(
    data: Array,
    score_threshold: Any = 0,
    id_index: int = 0,
    score_index: int = 1,
    *,
    out: Any = None,
    workspace: Array | None = None,
) -> tuple[Array, Array, Array]:
    """Moves the rows of [B, N, K] that pass to the front, in their order.

    A row passes if its score is above the threshold and, unless id_index is negative, its id is 0
    or more.

    Returns:
        int32 counts [B], the rows, and where each was as int32 [B, N]. The rest is -1.
    """
    call = Call("data", data, "data")
    least = call.scalar("score_threshold", score_threshold)
    counts, rows, sources = call.run(
        _describe_filter, (least, id_index, score_index), out, workspace
    )
    return counts, rows, sources


def _describe_nms(
    plan: Plan,
    cap: Any,
    iou: Any,
    force_suppress: Any,
    top_k: Any,
    coord_start: Any,
    score_index: Any,
    id_index: Any,
    return_indices: Any,
    invalid_to_bottom: Any,
    separate: Any,
) -> Outputs:
    shape = plan.open(
        "tvm_nms",
        top_k=integer(top_k, "top_k"),
        coord_start=integer(coord_start, "coord_start"),
        score_index=integer(score_index, "score_index"),
        id_index=integer(id_index, "id_index"),
        force_suppress=bool(force_suppress),
        invalid_to_bottom=bool(invalid_to_bottom or (return_indices and not separate)),
        **unless_on_device("max_output_size", cap, integer),
        **unless_on_device("iou_threshold", iou, number),
    )
    int32, real = plan.framework.dtype("int32"), plan.dtype
    outputs: Outputs
    if separate:
        column = shape[:2], real
        outputs = {
            "out_boxes": ((*shape[:2], 4), real),
            "out_scores": column,
            "out_classes": column,
        }
    elif return_indices:
        outputs = {"out_indices": (shape[:2], int32)}
    else:
        outputs = {"out_data": (shape, real)}
    return outputs | {"counts": ((shape[0], 1), int32)}


def non_max_suppression(
    data: Array,
    valid_count: Array,
    indices: Array,
    max_output_size: Any = -1,
    iou_threshold: Any = 0.5,
    force_suppress: bool = False,
    top_k: int = -1,
    coord_start: int = 2,
    score_index: int = 1,
    id_index: int = 0,
    return_indices: bool = True,
    invalid_to_bottom: bool = False,
    *,
    separate: bool = False,
    out: Any = None,
    workspace: Array | None = None,
) -> Any:
    """NMS of the first valid_count rows of [B, N, K].

    An overlap equal to the threshold drops, and so does a score of 0 or less. max_output_size and
    top_k are off at 0 or less. An iou_threshold of 0 or less passes the valid rows through.

    Returns:
        With return_indices, the kept rows' entries of `indices` as int32 [B, N], and counts [B, 1].
        Without, the rows [B, N, K] by falling score, with -1 in place of each dropped one, or after
        the kept ones if invalid_to_bottom is set. With `separate`, in place of either: those rows'
        boxes [B, N, 4], scores [B, N] and ids [B, N], and the counts.
    """
    call = Call("data", data, "data")
    if valid_count is not None:
        call.give("valid_counts", valid_count, "valid_count")
    if indices is not None:
        call.give("indices", indices, "indices")
    arguments = (
        call.scalar("max_output_size", max_output_size), call.scalar("iou_threshold", iou_threshold),
        force_suppress, top_k, coord_start, score_index, id_index, return_indices, invalid_to_bottom,
        separate,
    )  # fmt: skip
    if out is not None and not (separate or return_indices):  # C still wants the counts
        int32 = call.framework.dtype("int32")
        out = out, call.framework.allocator(call.device, (len(data), 1), int32, False)[0]()
    outputs = call.run(_describe_nms, arguments, out, workspace)
    return tuple(outputs) if separate or return_indices else outputs[0]


def _describe_all_class(plan: Plan, cap: Any, iou: Any, least: Any, output_format: Any) -> Outputs:
    by_image = choice(output_format, "output_format", {"onnx": 0, "tensorflow": 1})
    plan.open(
        "class_nms",
        dialect=_raw.CULL_DIALECT_TVM,
        **unless_on_device("max_output_per_class", cap, integer, _CAP),
        **unless_on_device("iou_threshold", iou, number),
        **unless_on_device("score_threshold", least, score_bound),
    )
    shape = plan.shape_of("scores")
    images, rows, int64 = shape[0], shape[1] * shape[2], plan.framework.dtype("int64")
    if not by_image:
        return {"selected": ((images * rows, 3), int64), "counts": ((1,), int64)}
    return {
        "selected": ((images, rows, 2), int64),
        "selected_scores": ((images, rows), plan.framework.dtype("float32")),
        "counts": ((images,), int64),
    }


def all_class_non_max_suppression(
    boxes: Array,
    scores: Array,
    max_output_boxes_per_class: Any = -1,
    iou_threshold: Any = -1.0,
    score_threshold: Any = -1.0,
    output_format: str = "onnx",
    *,
    out: Any = None,
    workspace: Array | None = None,
) -> tuple[Array, ...]:
    """NMS of corner boxes [B, N, 4] for each class of scores [B, C, N].

    An overlap equal to the threshold drops. A cap of 0 or less is none, and an iou_threshold of 0
    or less selects nothing.

    Returns:
        For "onnx", int64 rows [B * C * N, 3] of (batch, class, box) and their count [1]. For
        "tensorflow", rows [B, C * N, 2] of (class, box), their float32 scores, and counts [B].
        Unused rows are -1.
    """
    call = Call("boxes", boxes, "boxes")
    call.give("scores", scores, "scores")
    arguments = (
        call.scalar("max_output_per_class", max_output_boxes_per_class, _CAP),
        call.scalar("iou_threshold", iou_threshold),
        call.scalar("score_threshold", score_threshold),
        output_format,
    )
    return tuple(call.run(_describe_all_class, arguments, out, workspace))
