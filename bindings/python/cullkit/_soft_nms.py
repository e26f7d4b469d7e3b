"""Soft-NMS."""

# mypy: disable-error-code="empty-body"
from typing import Annotated, Any

from . import _raw
from ._arguments import one_of
from ._declaration import Option
from ._entry import planned_by
from ._frameworks import Array
from ._nms import Valid, open_padded
from ._parameters import (
    BoxFormat,
    Flag,
    IndexType,
    InputArray,
    Metric,
    Number,
    OptionalArray,
    SlotLimit,
)
from ._plan import Outputs, Plan

_DECAYS = {"gaussian": _raw.CULL_DECAY_GAUSSIAN, "linear": _raw.CULL_DECAY_LINEAR}


def _plan(plan: Plan) -> Outputs:
    outputs = open_padded(plan, "soft_nms")
    decayed = outputs["indices"][0], plan.real_type("scores")
    return {"indices": outputs["indices"], "out_scores": decayed, "counts": outputs["counts"]}


@planned_by(_plan)
def soft_nms(
    boxes: InputArray,
    scores: InputArray,
    *,
    decay: Annotated[str, Option(one_of(_DECAYS))] = "gaussian",
    sigma: Number = 0.5,
    iou_threshold: Number = 0.3,
    score_threshold: Number = 0.001,
    max_output: SlotLimit = None,
    valid: Valid = None,
    classes: OptionalArray = None,
    box_format: BoxFormat = "xyxy",
    metric: Metric = "iou",
    score_inclusive: Flag = False,
    index_dtype: IndexType = None,
    out: Any = None,
    workspace: Array | None = None,
) -> tuple[Array, Array, Array]:
    """Keeps the best box, lowers the scores of the boxes it overlaps, and repeats. Never waits.

    Args:
        decay: "gaussian" multiplies a score by exp(-overlap² / sigma). "linear" multiplies a
            score by 1 - overlap, if the overlap is above iou_threshold.
        score_threshold: The floor, 0 or more. A box is out once its score is no higher.
        max_output: Stop after keeping this many. The other arguments are as for `nms_padded`.

    Returns:
        Indices [B, M] in the order kept and padded with -1, their decayed scores [B, M] padded with
        0, and int32 counts [B]. M is `max_output` if given, and otherwise N.
    """
