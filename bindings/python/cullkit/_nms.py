"""Non-maximum suppression."""

# mypy: disable-error-code="empty-body"
import math
from collections.abc import Sequence
from typing import Annotated, Any

from ._arguments import limit, slot_limit
from ._call import Call
from ._declaration import Arguments, Fields, Input, Option
from ._entry import planned_by
from ._errors import ArgumentError
from ._few_boxes import nms_of_few_boxes
from ._frameworks import Array
from ._parameters import (
    BoxFormat,
    Flag,
    IndexType,
    InputArray,
    Limit,
    Metric,
    Number,
    OptionalArray,
    OutputFlag,
    ScoreThreshold,
    SlotLimit,
    Suppression,
)
from ._plan import Outputs, Plan


def per_box_shape(shape: Sequence[int]) -> tuple[int, ...]:
    """The shape of the scores of boxes of any shape that C takes."""
    return tuple(shape[:2] if len(shape) == 4 else shape[:-1] or shape)


def _give_valid(call: Call, valid: Array) -> None:
    """A mask has an entry for each box, and counts have one for each image."""
    call.give("valid_mask", valid, "valid")
    shape, strides, *_ = call.inputs[-1][2]
    per_box = per_box_shape(call.first_shape)
    size, has_box_axis = math.prod(shape), len(shape) >= len(per_box)
    fits_mask, fits_counts = size == math.prod(per_box), size == math.prod(per_box[:-1])
    # A shape that fits both or neither is told by its number of axes.
    if fits_counts if fits_mask != fits_counts else not has_box_axis:
        call.restate_last("valid_counts", shape, strides)


def _at_most_every_box(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    """A trimmed result needs no slots beyond the number of boxes."""
    most = None if options[name] is None else min(limit(options[name], name), shape[0])
    return {name: slot_limit(most, name)}


Valid = Annotated[Array | None, Input(optional=True, give=_give_valid)]
_TrimmedLimit = Annotated[int | None, Option(convert=_at_most_every_box)]


def open_padded(plan: Plan, name: str) -> Outputs:
    """Gives the indices and counts, with room for all of max_output."""
    *batch, slots = plan.open(name)
    return {
        "indices": ((*batch, max(slots, plan.fields["max_output"])), plan.index_type()),
        "counts": (tuple(batch), plan.framework.dtype("int32")),
    }


def _plan_padded(plan: Plan) -> Outputs:
    outputs = open_padded(plan, "nms")
    if plan.options["return_suppressors"]:
        outputs["suppressors"] = per_box_shape(plan.shape), outputs["indices"][1]
    return outputs


def _plan_trimmed(plan: Plan) -> Outputs:
    shape = plan.shape
    if len(shape) != 2 and tuple(shape) != (0,):
        hint = "; nms_padded takes a batch" if len(shape) > 2 else ""
        raise ArgumentError(f"boxes: expected shape [N, K], got {list(shape)}{hint}")
    if plan.most_rows is not None:
        plan.options["max_output"] = plan.most_rows
    outputs = _plan_padded(plan)
    del outputs["counts"]
    return outputs


@planned_by(_plan_trimmed, trims=True, shortcut=nms_of_few_boxes)
def nms(
    boxes: InputArray,
    scores: InputArray,
    iou_threshold: Number,
    *,
    classes: OptionalArray = None,
    score_threshold: ScoreThreshold = None,
    max_output: _TrimmedLimit = None,
    box_format: BoxFormat = "xyxy",
    metric: Metric = "iou",
    suppression: Suppression = "greedy",
    max_candidates: Limit = None,
    iou_inclusive: Flag = False,
    score_inclusive: Flag = False,
    index_dtype: IndexType = None,
    return_suppressors: OutputFlag = False,
    out: Any = None,
    workspace: Array | None = None,
) -> Any:
    """Greedy non-maximum suppression of one image. Waits for the result.

    Boxes are visited by falling score, the lower index first among equals. A box is dropped when
    a kept box of its class overlaps it by more than `iou_threshold`.

    Args:
        boxes: [N, K]. Integers, here and as scores, are computed in float64.
        scores: [N]. A NaN score is never selected.
        iou_threshold: From 0 to 1.
        classes: [N] integer or float ids. Boxes of different classes never drop each other.
        score_threshold: Only boxes with a higher score take part.
        max_output: Stop after keeping this many.
        box_format: "xyxy" (opposite corners), "xywh" (corner, size), "cxcywh" (centre, size),
            "cxcywhr" (centre, size, radians from +x toward +y), "xyzxyz" (corners in 3D), or
            "lidar" (x, y, z, dx, dy, dz, yaw and any more, seen from above).
        metric: "iou", "ios" (intersection over the smaller box), for upright boxes "diou", or for
            rotated ones "probiou" (1 less the Hellinger distance of their Gaussians).
        suppression: "greedy", or "fast": any better box of its class drops a box, kept or not.
        max_candidates: Only this many of the best passing boxes take part.
        iou_inclusive: An overlap equal to the threshold drops too.
        score_inclusive: A score equal to the threshold passes too.
        index_dtype: int64 (the default) or int32, by name or as the framework's dtype.
        return_suppressors: Also gives, for each box, the best kept box that drops it: its own
            index if it is kept, and -1 if it took no part or was only cut off by max_output.
            Only for greedy suppression.
        out: An array to write into, or a tuple of them if there are several results. Here the
            indices are [M]: M caps the result, which is a view of that array.
        workspace: A vector of at least `workspace_size` bytes, to use as scratch on a GPU.

    Returns:
        The kept boxes' indices, best first, in the framework and on the device of `boxes`.
    """


@planned_by(_plan_padded)
def nms_padded(
    boxes: InputArray,
    scores: InputArray,
    iou_threshold: Number,
    *,
    valid: Valid = None,
    classes: OptionalArray = None,
    score_threshold: ScoreThreshold = None,
    max_output: SlotLimit = None,
    box_format: BoxFormat = "xyxy",
    metric: Metric = "iou",
    suppression: Suppression = "greedy",
    max_candidates: Limit = None,
    iou_inclusive: Flag = False,
    score_inclusive: Flag = False,
    index_dtype: IndexType = None,
    return_suppressors: OutputFlag = False,
    out: Any = None,
    workspace: Array | None = None,
) -> tuple[Array, ...]:
    """`nms` of every image in a batch. Never waits, so a CUDA graph can capture the call.

    Args:
        boxes: [B, N, K]. For one image, leave B out of every argument and result.
        scores: [B, N].
        valid: Either [B] integers, how many leading boxes of each image take part, or a [B, N]
            mask of the boxes that take part.
        classes: [B, N] ids. The remaining arguments are as for `nms`, and apply to each image.

    Returns:
        Indices [B, M], best first and padded with -1, and int32 counts [B]. M is `max_output` if
        given, and otherwise the lesser of N and `max_candidates`. Then any suppressors
        [B, N].
    """
