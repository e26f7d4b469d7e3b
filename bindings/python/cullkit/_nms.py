"""Non-maximum suppression."""

from typing import Any

from . import _raw
from ._arguments import BOX_FORMATS, METRICS, cap, choice, number, optional_score_bound, slot_count
from ._call import Call
from ._errors import ArgumentError
from ._frameworks import Array, index_type, shape_of
from ._plan import Outputs, Plan


def scored_boxes(boxes: Array, scores: Array, classes: Array, valid: Array) -> Call:
    call = Call("boxes", boxes, "boxes")
    call.give("scores", scores, "scores")
    if classes is not None:
        call.give("classes", classes, "classes")
    if valid is not None:
        shape = shape_of(valid, "valid")
        is_mask = len(shape) == scores.ndim and (shape != (1,) or scores.shape == shape)
        call.give("valid_mask" if is_mask else "valid_counts", valid, "valid")
    return call


def open_padded(
    plan: Plan, name: str, max_output: Any, index_dtype: Any, **options: Any
) -> Outputs:
    """Gives the indices and counts, with room for all of max_output."""
    limit = _raw.CULL_NO_LIMIT if max_output is None else slot_count(max_output, "max_output")
    *batch, slots = plan.open(name, max_output=limit, **options)
    return {
        "indices": ((*batch, max(slots, limit)), index_type(plan.framework, index_dtype)),
        "counts": (tuple(batch), plan.framework.dtype("int32")),
    }


def _describe_padded(
    plan: Plan,
    max_output: Any,
    iou_threshold: Any,
    score_threshold: Any,
    max_candidates: Any,
    box_format: Any,
    metric: Any,
    iou_inclusive: Any,
    score_inclusive: Any,
    index_dtype: Any,
    return_suppressors: Any,
) -> Outputs:
    outputs = open_padded(
        plan,
        "nms",
        max_output,
        index_dtype,
        iou_threshold=number(iou_threshold, "iou_threshold"),
        score_threshold=optional_score_bound(score_threshold, "score_threshold", score_inclusive),
        max_candidates=(
            _raw.CULL_NO_LIMIT if max_candidates is None else cap(max_candidates, "max_candidates")
        ),
        box_format=choice(box_format, "box_format", BOX_FORMATS),
        metric=choice(metric, "metric", METRICS),
        iou_inclusive=bool(iou_inclusive),
        score_inclusive=bool(score_inclusive),
    )
    if return_suppressors:
        outputs["suppressors"] = tuple(plan.shape[:-1]), outputs["indices"][1]
    return outputs


def _describe(plan: Plan, max_output: Any, *arguments: Any) -> Outputs:
    shape = plan.shape
    if len(shape) != 2:
        hint = "; nms_padded takes a batch" if len(shape) == 3 else ""
        raise ArgumentError(f"boxes: expected shape [N, K], got {list(shape)}{hint}")
    most = None if max_output is None else min(cap(max_output, "max_output"), shape[0])
    outputs = _describe_padded(plan, most, *arguments)
    del outputs["counts"]
    return outputs


def nms(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    *,
    classes: Array | None = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
    box_format: str = "xyxy",
    metric: str = "iou",
    max_candidates: int | None = None,
    iou_inclusive: bool = False,
    score_inclusive: bool = False,
    index_dtype: Any = None,
    return_suppressors: bool = False,
    out: Any = None,
    workspace: Array | None = None,
) -> Any:
    """Greedy non-maximum suppression of one image. Waits for the result.

    Boxes are visited by falling score, the lower index first among equals. A box is dropped when
    a kept box of its class overlaps it by more than `iou_threshold`.

    Args:
        boxes: [N, K] floats.
        scores: [N] floats. A NaN score is never selected.
        iou_threshold: From 0 to 1.
        classes: [N] integer or float ids. Boxes of different classes never drop each other.
        score_threshold: Only boxes that score above it take part.
        max_output: Stop after keeping this many.
        box_format: "xyxy" (opposite corners), "xywh" (corner, size), "cxcywh" (centre, size),
            "cxcywhr" (those, and radians that turn +x toward +y), "xyzxyz" (corners in 3D), or
            "lidar" (x, y, z, dx, dy, dz, yaw and any more, seen from above).
        metric: "iou", "ios" (intersection over the smaller box), or for upright boxes "diou".
        max_candidates: Only this many of the best passing boxes take part.
        iou_inclusive: An overlap equal to the threshold drops too.
        score_inclusive: A score equal to the threshold passes too.
        index_dtype: int64 (the default) or int32, by name or as the framework's dtype.
        return_suppressors: Also gives, for each box, the best kept box that drops it: its own
            index if it is kept, and -1 if it took no part or was only cut off by max_output.
        out: An array to write into, or a tuple of them if there are several results. Here the
            indices are [M], which caps the result, and the result is a view of them.
        workspace: A vector of at least `workspace_size` bytes, to use as scratch on a GPU.

    Returns:
        The kept boxes' indices, best first, in the framework and on the device of `boxes`.
    """
    arguments = (
        max_output, iou_threshold, score_threshold, max_candidates, box_format, metric,
        iou_inclusive, score_inclusive, index_dtype, return_suppressors,
    )  # fmt: skip
    call = scored_boxes(boxes, scores, classes, None)
    outputs = call.run(_describe, arguments, out, workspace, True)
    return tuple(outputs) if return_suppressors else outputs[0]


def nms_padded(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    *,
    valid: Array | None = None,
    classes: Array | None = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
    box_format: str = "xyxy",
    metric: str = "iou",
    max_candidates: int | None = None,
    iou_inclusive: bool = False,
    score_inclusive: bool = False,
    index_dtype: Any = None,
    return_suppressors: bool = False,
    out: Any = None,
    workspace: Array | None = None,
) -> tuple[Array, ...]:
    """`nms` of every image in a batch. Never waits, so it can be captured in a CUDA graph.

    Args:
        boxes: [B, N, K] floats. For one image, leave B out of every argument and result.
        scores: [B, N] floats.
        valid: Either [B] integers, how many leading boxes of each image take part, or a [B, N]
            mask of those that do.
        classes: [B, N] ids. The remaining arguments are as for `nms`, and apply to each image.

    Returns:
        Indices [B, M], best first and padded with -1, and int32 counts [B]. M is `max_output` if
        that is given, and otherwise the lesser of N and `max_candidates`. Then any suppressors
        [B, N].
    """
    arguments = (
        max_output, iou_threshold, score_threshold, max_candidates, box_format, metric,
        iou_inclusive, score_inclusive, index_dtype, return_suppressors,
    )  # fmt: skip
    call = scored_boxes(boxes, scores, classes, valid)
    return tuple(call.run(_describe_padded, arguments, out, workspace))
