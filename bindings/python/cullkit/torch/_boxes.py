"""NMS and detect. No result tracks gradients."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _detect as detecting
from .. import _nms as suppressing
from .._declaration import Arguments
from .._detect import Detections
from ._derived import Carried, derive
from ._register import operator


def _at_most(count: Any, cap: int | None) -> Any:
    return count if cap is None else torch.sym_min(count, cap)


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
        slots = _at_most(count, arguments["max_candidates"])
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


def _fake_detect(arguments: Arguments) -> list[Tensor]:
    head, boxes, slots = arguments["head"], arguments["boxes"], arguments["max_detections"]
    channels = detecting.classes_and_extras(head.shape, boxes is None, arguments)
    classes = channels if arguments["num_classes"] is None else arguments["num_classes"]
    if slots is None:
        count = head.shape[1 if arguments["layout"] == "channels_last" else 2]
        candidates = count * classes if arguments["multi_label"] else count
        slots = _at_most(candidates, arguments["max_candidates"])
    shape = head.shape[0], slots
    real = torch.promote_types(head.dtype, torch.float32)
    box_real = real if boxes is None else torch.promote_types(boxes.dtype, torch.float32)
    results = [
        head.new_empty((*shape, detecting.box_columns(arguments["box_format"])), dtype=box_real),
        *(head.new_empty(shape, dtype=dtype) for dtype in (real, torch.int64, torch.int64)),
        head.new_empty(shape[:1], dtype=torch.int32),
    ]
    if arguments["return_extras"]:
        results.append(head.new_empty((*shape, channels - classes), dtype=real))
    return results


def _detached(value: Tensor | None) -> Tensor | None:
    return None if value is None else value.detach()


def _per_image(head: Tensor, value: Any) -> Tensor | None:
    if value is None or isinstance(value, Tensor):
        return None if value is None else value.detach()
    values = torch.tensor(value, dtype=torch.float64, device=head.device)
    return values.expand(head.shape[0], 2) if isinstance(value, tuple) else values


def _class_ids(class_filter: Any) -> list[int] | None:
    """A schema has no unions, so a filter that is not a tensor has an argument of its own."""
    if class_filter is None or isinstance(class_filter, Tensor):
        return None
    return detecting.wanted_classes(class_filter)


def _as_detections(tensors: list[Tensor]) -> Detections:
    return Detections(*tensors)


detect = derive(
    detecting.detect,
    fake=_fake_detect,
    to_tensors=detecting.arrays_of,
    from_tensors=_as_detections,
    required="""head boxes num_classes multi_label max_candidates max_detections layout box_format
        has_objectness return_extras score_threshold iou_threshold class_agnostic metric
        angle_after_box sigmoid background_class class_filter class_ids scale offset clip
        iou_inclusive score_inclusive""",
    carried={
        "head": Carried(lambda head: head.detach()),
        "boxes": Carried(_detached),
        "class_filter": Carried(
            pack=lambda value: value if isinstance(value, Tensor) else None,
            unpack=lambda value, class_ids: value if class_ids is None else class_ids,
        ),
        "class_ids": Carried(_class_ids, annotation=Sequence[int] | None),
        **dict.fromkeys(("scale", "offset", "clip"), Carried(_per_image)),
    },
)
