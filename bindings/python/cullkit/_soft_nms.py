"""Soft-NMS."""

from typing import Any

from . import _raw
from ._arguments import BOX_FORMATS, METRICS, choice, number
from ._frameworks import Array
from ._nms import open_padded, scored_boxes
from ._plan import Outputs, Plan

_DECAYS = {"gaussian": _raw.CULL_DECAY_GAUSSIAN, "linear": _raw.CULL_DECAY_LINEAR}


def _describe(
    plan: Plan,
    decay: Any,
    sigma: Any,
    iou_threshold: Any,
    score_threshold: Any,
    max_output: Any,
    box_format: Any,
    metric: Any,
    score_inclusive: Any,
    index_dtype: Any,
) -> Outputs:
    outputs = open_padded(
        plan,
        "soft_nms",
        max_output,
        index_dtype,
        decay=choice(decay, "decay", _DECAYS),
        sigma=number(sigma, "sigma"),
        iou_threshold=number(iou_threshold, "iou_threshold"),
        score_threshold=number(score_threshold, "score_threshold"),
        box_format=choice(box_format, "box_format", BOX_FORMATS),
        metric=choice(metric, "metric", METRICS),
        score_inclusive=bool(score_inclusive),
    )
    decayed = outputs["indices"][0], plan.real_type("scores")
    return {"indices": outputs["indices"], "out_scores": decayed, "counts": outputs["counts"]}


def soft_nms(
    boxes: Array,
    scores: Array,
    *,
    decay: str = "gaussian",
    sigma: float = 0.5,
    iou_threshold: float = 0.3,
    score_threshold: float = 0.001,
    max_output: int | None = None,
    valid: Array | None = None,
    classes: Array | None = None,
    box_format: str = "xyxy",
    metric: str = "iou",
    score_inclusive: bool = False,
    index_dtype: Any = None,
    out: Any = None,
    workspace: Array | None = None,
) -> tuple[Array, Array, Array]:
    """Keeps the best box, lowers the scores of those that it overlaps, and repeats. Never waits.

    Args:
        decay: "gaussian" multiplies a score by exp(-overlap² / sigma). "linear" multiplies it by
            1 - overlap, if the overlap is above iou_threshold.
        score_threshold: The floor, 0 or more. A box is out once its score is not above it.
        max_output: Stop after keeping this many. The other arguments are as for `nms_padded`.

    Returns:
        Indices [B, M] in the order kept and padded with -1, their decayed scores [B, M] padded with
        0, and int32 counts [B]. M is `max_output` if that is given, and otherwise N.
    """
    arguments = (
        decay, sigma, iou_threshold, score_threshold, max_output, box_format, metric,
        score_inclusive, index_dtype,
    )  # fmt: skip
    call = scored_boxes(boxes, scores, classes, valid)
    indices, decayed, counts = call.run(_describe, arguments, out, workspace)
    return indices, decayed, counts
