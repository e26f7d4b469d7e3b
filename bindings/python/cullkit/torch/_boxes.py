"""NMS. No result tracks gradients."""

from typing import Any

import torch
from torch import Tensor

from .. import _nms as suppressing
from .._declaration import Arguments
from ._derived import as_tuple, at_most, derive
from ._detect import detect  # noqa: F401  # a model pickled with release 1.0 looks for it here
from ._refusals import RefusedValueError
from ._register import operator
from ._rehearsal import check_one_device, rehearse
from ._vmap import in_one_batch, one_by_one


def _plain_nms(
    boxes: Tensor,
    scores: Tensor,
    classes: Tensor | None,
    iou_threshold: float,
    workspace: Any = None,
) -> Any:
    return suppressing.nms(boxes, scores, iou_threshold, classes=classes, workspace=workspace)


def _fake_nms(boxes: Tensor, scores: Tensor, classes: Tensor | None, threshold: float) -> Tensor:
    check_one_device(boxes=boxes, scores=scores, classes=classes)
    rehearse(_plain_nms, boxes, scores, classes, threshold)
    return boxes.new_empty((torch.library.get_ctx().new_dynamic_size(),), dtype=torch.int64)


def _refuse_vmap(*_: Any) -> None:
    raise RefusedValueError("vmap: nms keeps a different number of each sample: use nms_padded")


# torchvision's autocast widens half floats to float32, which is what the library computes them in.
@operator(_fake_nms, "dynamic_output_shape", "cudagraph_unsafe", vmap=_refuse_vmap)
def _nms(boxes: Tensor, scores: Tensor, classes: Tensor | None, iou_threshold: float) -> Tensor:
    kept: Tensor = _plain_nms(boxes, scores, classes, iou_threshold)
    return kept


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """`torchvision.ops.nms`. Waits for the result."""
    kept: Tensor = _nms(boxes, scores, None, iou_threshold)
    return kept


def batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Tensor:
    """`torchvision.ops.batched_nms`. Waits for the result."""
    kept: Tensor = _nms(boxes, scores, idxs, iou_threshold)
    return kept


def _fake_padded(arguments: Arguments) -> list[Tensor]:
    boxes, slots = arguments["boxes"], arguments["max_output"]
    *batch, count = suppressing.per_box_shape(boxes.shape)
    if slots is None:
        slots = at_most(count, arguments["max_candidates"])
    results = [
        boxes.new_empty((*batch, slots), dtype=torch.int64),
        boxes.new_empty(batch, dtype=torch.int32),
    ]
    if arguments["return_suppressors"]:
        results.append(boxes.new_empty((*batch, count), dtype=torch.int64))
    return results


def _vmap_padded(registered: Any, boxes: Tensor, scores: Tensor, *rest: Any) -> Any:
    """One call serves if each tensor's axes say what it is, which a lone image's `valid` may not."""
    others = [each for each in rest if isinstance(each, Tensor)]
    if boxes.ndim == 4 and all(each.shape[:2] == boxes.shape[:2] for each in (scores, *others)):
        return in_one_batch(registered, boxes, scores, *rest)
    if boxes.ndim == 3 and all(each.ndim == 1 or each.shape == scores.shape for each in others):
        return registered(boxes, scores, *rest)
    return one_by_one(registered, boxes, scores, *rest)


nms_padded = derive(
    suppressing.nms_padded,
    fake=_fake_padded,
    to_tensors=list,
    from_tensors=as_tuple,
    required="""boxes scores max_output max_candidates return_suppressors iou_threshold valid
        classes score_threshold box_format metric iou_inclusive score_inclusive""",
    carried={},
    vmap=_vmap_padded,
)
