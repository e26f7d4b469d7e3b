"""Pairwise overlaps."""

from typing import Any

from ._arguments import BOX_FORMATS, METRICS, choice
from ._call import Call
from ._frameworks import Array
from ._plan import Outputs, Plan


def _describe(plan: Plan, box_format: Any, metric: Any) -> Outputs:
    shape = plan.open(
        "overlap",
        box_format=choice(box_format, "box_format", BOX_FORMATS),
        metric=choice(metric, "metric", METRICS),
    )
    return {"overlaps": (shape, plan.real_type("boxes", "others"))}


def box_overlap(
    boxes: Array,
    others: Array,
    *,
    box_format: str = "xyxy",
    metric: str = "iou",
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """The overlap of every pair, as `nms` measures it. Never waits for a GPU.

    Args:
        boxes: [N, K] or [B, N, K] floats, in a `box_format` of `nms`.
        others: [M, K] or [B, M, K].
        metric: "iou", "ios" or "diou".

    Returns:
        [N, M] or [B, N, M]: float64 if either input is, and otherwise float32.
    """
    call = Call("boxes", boxes, "boxes")
    call.give("others", others, "others")
    return call.run(_describe, (box_format, metric), out, workspace)[0]
