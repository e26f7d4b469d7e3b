"""Pairwise overlaps."""

from typing import Any

from . import _raw
from ._arguments import BOX_FORMATS, METRICS, choice
from ._call import Call, Outputs
from ._frameworks import Array, real_type


def _describe(call: Call, box_format: Any, metric: Any, other_bytes: int) -> Outputs:
    shape = call.open(
        "overlap",
        box_format=choice(box_format, "box_format", BOX_FORMATS),
        metric=choice(metric, "metric", METRICS),
    )
    return {"overlaps": (shape, real_type(call.framework, max(call.like.itemsize, other_bytes)))}


def box_overlap(
    boxes: Array, others: Array, *, box_format: str = "xyxy", metric: str = "iou"
) -> Array:
    """The overlap of every pair, as `nms` measures it. Never waits for a GPU.

    Args:
        boxes: [N, K] or [B, N, K] floats, in a `box_format` of `nms`.
        others: [M, K] or [B, M, K].
        metric: "iou", "ios" or "diou".

    Returns:
        [N, M] or [B, N, M]: float64 if either input is, and otherwise float32.
    """
    call = Call(_raw.cull_overlap_tensors, "boxes", boxes, "boxes")
    call.give("others", others)
    return call.run(_describe, box_format, metric, others.itemsize)[0]
