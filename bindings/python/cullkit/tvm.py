"""TVM's vision operators, with the arguments, defaults and results of `topi.vision`.

None waits for a GPU. Caps and thresholds may be arrays of one element, which are read on the device
at every run.
"""

from typing import Any

from . import _raw
from ._arguments import choice, integer, number, score_bound
from ._call import Call
from ._frameworks import Array

__all__ = ["all_class_non_max_suppression", "get_valid_counts", "non_max_suppression"]


def get_valid_counts(
    data: Array, score_threshold: Any = 0, id_index: int = 0, score_index: int = 1
) -> tuple[Array, Array, Array]:
    """Moves the rows of [B, N, K] that pass to the front, in their order.

    A row passes if its score is above the threshold and, unless id_index is negative, its id is 0
    or more.

    Returns:
        int32 counts [B], the rows, and where each was as int32 [B, N]. The rest is -1.
    """
    call = Call("tvm_filter", data, "data")
    call.give("data", data)
    call.give_scalar("score_threshold", score_threshold, "score_threshold", number)
    call.options["id_index"] = integer(id_index, "id_index")
    call.options["score_index"] = integer(score_index, "score_index")
    shape, int32 = call.open(), call.framework.int32
    results = (
        call.make("counts", shape[:1], int32),
        call.make("out_data", shape, call.framework.dtype_of(data)),
        call.make("out_indices", shape[:2], int32),
    )
    call.run()
    return results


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
    call = Call("tvm_nms", data, "data")
    call.give("data", data)
    if valid_count is not None:
        call.give("valid_counts", valid_count, "valid_count")
    if indices is not None:
        call.give("indices", indices)
    call.give_scalar("max_output_size", max_output_size, "max_output_size", integer)
    call.give_scalar("iou_threshold", iou_threshold, "iou_threshold", number)
    call.options |= {
        "top_k": integer(top_k, "top_k"),
        "coord_start": integer(coord_start, "coord_start"),
        "score_index": integer(score_index, "score_index"),
        "id_index": integer(id_index, "id_index"),
        "force_suppress": bool(force_suppress),
        "invalid_to_bottom": bool(invalid_to_bottom or (return_indices and not separate)),
    }
    shape, int32, real = call.open(), call.framework.int32, call.framework.dtype_of(data)
    counts = call.make("counts", (shape[0], 1), int32)
    results: Any
    if separate:
        boxes = call.make("out_boxes", (*shape[:2], 4), real)
        scores, ids = (call.make(name, shape[:2], real) for name in ("out_scores", "out_classes"))
        results = boxes, scores, ids, counts
    elif return_indices:
        results = call.make("out_indices", shape[:2], int32), counts
    else:
        results = call.make("out_data", shape, real)
    call.run()
    return results


def all_class_non_max_suppression(
    boxes: Array,
    scores: Array,
    max_output_boxes_per_class: Any = -1,
    iou_threshold: Any = -1.0,
    score_threshold: Any = -1.0,
    output_format: str = "onnx",
) -> tuple[Array, ...]:
    """NMS of corner boxes [B, N, 4] for each class of scores [B, C, N].

    An overlap equal to the threshold drops. A cap of 0 or less is none, and an iou_threshold of 0
    or less selects nothing.

    Returns:
        For "onnx", int64 rows [B * C * N, 3] of (batch, class, box) and their count [1]. For
        "tensorflow", rows [B, C * N, 2] of (class, box), their float32 scores, and counts [B].
        Unused rows are -1.
    """
    by_image = choice(output_format, "output_format", {"onnx": 0, "tensorflow": 1})
    call = Call("class_nms", boxes, "boxes")
    call.give("boxes", boxes)
    call.give("scores", scores)
    cap_name = "max_output_boxes_per_class"
    call.give_scalar("max_output_per_class", max_output_boxes_per_class, cap_name, integer)
    call.give_scalar("iou_threshold", iou_threshold, "iou_threshold", number)
    call.give_scalar("score_threshold", score_threshold, "score_threshold", score_bound)
    call.options["dialect"] = _raw.CULL_DIALECT_TVM
    call.open()
    images, classes, length = scores.shape
    int64 = call.framework.int64
    results: tuple[Array, ...]
    if by_image:
        results = (
            call.make("selected", (images, classes * length, 2), int64),
            call.make("selected_scores", (images, classes * length), call.framework.module.float32),
            call.make("counts", (images,), int64),
        )
    else:
        rows = call.make("selected", (images * classes * length, 3), int64)
        results = rows, call.make("counts", (1,), int64)
    call.run()
    return results
