"""NMS. No result tracks gradients."""

from typing import Any

import torch
from torch import Tensor

from .. import _nms as suppressing
from .._declaration import Arguments
from ._derived import at_most, derive
from ._register import operator


def _fake_nms(boxes: Tensor, *_: Any) -> Tensor:
    return boxes.new_empty((torch.library.get_ctx().new_dynamic_size(),), dtype=torch.int64)


@operator(_fake_nms, torch.Tag.dynamic_output_shape, torch.Tag.cudagraph_unsafe)
def _nms(boxes: Tensor, scores: Tensor, classes: Tensor | None, iou_threshold: float) -> Tensor:
    kept: Tensor = suppressing.nms(boxes, scores, iou_threshold, classes=classes)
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
    boxes, scores, slots = arguments["boxes"], arguments["scores"], arguments["max_output"]
    *batch, count = scores.shape
    if slots is None:
        slots = at_most(count, arguments["max_candidates"])
    results = [
        boxes.new_empty((*batch, slots), dtype=torch.int64),
        boxes.new_empty(batch, dtype=torch.int32),
    ]
    if arguments["return_suppressors"]:
        results.append(boxes.new_empty(scores.shape, dtype=torch.int64))
    return results


def _as_tuple(tensors: list[Tensor]) -> tuple[Tensor, ...]:
    return tuple(tensors)


nms_padded = derive(
    suppressing.nms_padded,
    fake=_fake_padded,
    to_tensors=list,
    from_tensors=_as_tuple,
    required="""boxes scores max_output max_candidates return_suppressors iou_threshold valid
        classes score_threshold box_format metric iou_inclusive score_inclusive""",
    carried={},
)
