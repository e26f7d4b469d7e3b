"""The peaks of heat maps."""

# mypy: disable-error-code="empty-body"
from typing import Any

from ._entry import planned_by
from ._frameworks import Array
from ._parameters import FloatArray, IndexType, Integer, ScoreThreshold, SlotLimit
from ._plan import Outputs, Plan


def _plan(plan: Plan) -> Outputs:
    images, slots = plan.open("peaks")
    shape = images, max(slots, plan.fields["k"])
    return {
        "out_scores": (shape, plan.real_type("heat")),
        "indices": (shape, plan.index_type()),
        "counts": ((images,), plan.framework.dtype("int32")),
    }


@planned_by(_plan)
def peaks(
    heat: FloatArray,
    k: SlotLimit,
    kernel: Integer = 3,
    *,
    score_threshold: ScoreThreshold = None,
    index_dtype: IndexType = None,
    out: Any = None,
    workspace: Array | None = None,
) -> tuple[Array, Array, Array]:
    """Each image's best local maxima, as CenterNet takes them. Never waits for a GPU.

    A peak is a cell that equals the maximum of the window around it in its own channel, so a window
    that holds a NaN has none. Ties go to the lower index.

    Args:
        heat: [B, C, H, W] floats.
        k: The most peaks of an image. None is C * H * W.
        kernel: The window's side, which is odd.
        score_threshold: Only higher peaks count. The other arguments are as for `nms`.

    Returns:
        Scores [B, k], best first and padded with 0; indices [B, k], which count over C, H and W
        and are padded with -1; and int32 counts [B].
    """
