"""NMS and detect. No result tracks gradients."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _detect as detecting
from .. import _nms as suppressing
from .._detect import Detections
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


def _fake_padded(
    boxes: Tensor,
    scores: Tensor,
    max_output: int | None,
    max_candidates: int | None,
    return_suppressors: bool,
    *_: Any,
) -> list[Tensor]:
    *batch, count = scores.shape
    slots = _at_most(count, max_candidates) if max_output is None else max_output
    results = [
        boxes.new_empty((*batch, slots), dtype=torch.int64),
        boxes.new_empty(batch, dtype=torch.int32),
    ]
    return (
        [*results, boxes.new_empty(scores.shape, dtype=torch.int64)]
        if return_suppressors
        else results
    )


@operator(_fake_padded)
def _nms_padded(
    boxes: Tensor,
    scores: Tensor,
    max_output: int | None,
    max_candidates: int | None,
    return_suppressors: bool,
    iou_threshold: float,
    valid: Tensor | None,
    classes: Tensor | None,
    score_threshold: float | None,
    box_format: str,
    metric: str,
    iou_inclusive: bool,
    score_inclusive: bool,
) -> list[Tensor]:
    return list(suppressing.nms_padded(**locals()))


def nms_padded(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    *,
    valid: Tensor | None = None,
    classes: Tensor | None = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
    box_format: str = "xyxy",
    metric: str = "iou",
    max_candidates: int | None = None,
    iou_inclusive: bool = False,
    score_inclusive: bool = False,
    return_suppressors: bool = False,
) -> tuple[Tensor, ...]:
    """`cullkit.nms_padded`."""
    results = _nms_padded(
        boxes, scores, max_output, max_candidates, return_suppressors, iou_threshold, valid,
        classes, score_threshold, box_format, metric, iou_inclusive, score_inclusive,
    )  # fmt: skip
    return tuple(results)


def _fake_detect(
    head: Tensor,
    boxes: Tensor | None,
    num_classes: int | None,
    multi_label: bool,
    max_candidates: int | None,
    max_detections: int | None,
    layout: str,
    box_format: str,
    has_objectness: bool,
    return_extras: bool,
    *_: Any,
) -> list[Tensor]:
    channels = detecting.classes_and_extras(
        head.shape, layout, boxes is not None, has_objectness, box_format
    )
    classes = channels if num_classes is None else num_classes
    candidates = head.shape[1 if layout == "channels_last" else 2] * (classes if multi_label else 1)
    slots = _at_most(candidates, max_candidates) if max_detections is None else max_detections
    shape = head.shape[0], slots
    real = torch.promote_types(head.dtype, torch.float32)
    box_real = real if boxes is None else torch.promote_types(boxes.dtype, torch.float32)
    results = [
        head.new_empty((*shape, detecting.columns_of(box_format)), dtype=box_real),
        *(head.new_empty(shape, dtype=dtype) for dtype in (real, torch.int64, torch.int64)),
        head.new_empty(shape[:1], dtype=torch.int32),
    ]
    return (
        [*results, head.new_empty((*shape, channels - classes), dtype=real)]
        if return_extras
        else results
    )


@operator(_fake_detect)
def _detect(
    head: Tensor,
    boxes: Tensor | None,
    num_classes: int | None,
    multi_label: bool,
    max_candidates: int | None,
    max_detections: int | None,
    layout: str,
    box_format: str,
    has_objectness: bool,
    return_extras: bool,
    score_threshold: float | None,
    iou_threshold: float,
    class_agnostic: bool,
    metric: str,
    angle_after_box: bool,
    sigmoid: bool,
    background_class: int | None,
    class_filter: Tensor | None,
    class_ids: Sequence[int] | None,
    scale: Tensor | None,
    offset: Tensor | None,
    clip: Tensor | None,
    iou_inclusive: bool,
    score_inclusive: bool,
) -> list[Tensor]:
    options: dict[str, Any] = dict(
        locals(), class_filter=class_filter if class_ids is None else class_ids
    )
    del options["class_ids"]
    return detecting.arrays_of(detecting.detect(**options))


def _per_image(head: Tensor, given: Any) -> Tensor | None:
    if given is None or isinstance(given, Tensor):
        return None if given is None else given.detach()
    values = torch.tensor(given, dtype=torch.float64, device=head.device)
    return values.expand(head.shape[0], 2) if isinstance(given, tuple) else values


def detect(
    head: Tensor,
    *,
    num_classes: int | None = None,
    score_threshold: float | None = 0.25,
    iou_threshold: float = 0.45,
    multi_label: bool = False,
    class_agnostic: bool = False,
    max_candidates: int | None = None,
    max_detections: int | None = 300,
    boxes: Tensor | None = None,
    layout: str = "channels_first",
    box_format: str = "cxcywh",
    metric: str = "iou",
    angle_after_box: bool = False,
    has_objectness: bool = False,
    sigmoid: bool = False,
    background_class: int | None = None,
    class_filter: Any = None,
    scale: Any = None,
    offset: Any = None,
    clip: Any = None,
    return_extras: bool = False,
    iou_inclusive: bool = False,
    score_inclusive: bool = False,
) -> Detections:
    """`cullkit.detect`."""
    as_tensor = class_filter if isinstance(class_filter, Tensor) else None
    listed = class_filter is not None and as_tensor is None
    results = _detect(
        head.detach(), None if boxes is None else boxes.detach(), num_classes, multi_label,
        max_candidates, max_detections, layout, box_format, has_objectness, return_extras,
        score_threshold, iou_threshold, class_agnostic, metric, angle_after_box, sigmoid,
        background_class, as_tensor, detecting.wanted_classes(class_filter) if listed else None,
        _per_image(head, scale), _per_image(head, offset), _per_image(head, clip),
        iou_inclusive, score_inclusive,
    )  # fmt: skip
    return Detections(*results)
