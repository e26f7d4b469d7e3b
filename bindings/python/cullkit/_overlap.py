"""Pairwise overlaps."""

from typing import Any

from ._entry import planned_by
from ._frameworks import Array
from ._parameters import BoxFormat, InputArray, Metric
from ._plan import Outputs, Plan


def _plan(plan: Plan) -> Outputs:
    return {"overlaps": (plan.open("overlap"), plan.real_type("boxes", "others"))}


@planned_by(_plan)
def box_overlap(
    boxes: InputArray,
    others: InputArray,
    *,
    box_format: BoxFormat = "xyxy",
    metric: Metric = "iou",
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """The overlap of every pair, by the rules of `nms`. Never waits for a GPU.

    Args:
        boxes: [N, K] or [B, N, K], in a `box_format` of `nms`.
        others: [M, K] or [B, M, K].
        metric: "iou", "ios", "diou" or "probiou".

    Returns:
        [N, M] or [B, N, M]: float64 if either input is that or of integers, and otherwise float32.
    """
