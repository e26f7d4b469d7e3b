"""Non-maximum suppression."""

import ctypes
import functools
from typing import Any

from . import _raw
from ._arguments import BOX_FORMATS, cap, choice, number, optional_score_bound, slot_count
from ._errors import ArgumentError
from ._frameworks import Array, borrow, framework_of, index_type, lend
from ._library import check, defaults, lib
from ._operator import Operator

_METRICS = {"iou": _raw.CULL_METRIC_IOU}
_TENSORS_SIZE = ctypes.sizeof(_raw.cull_nms_tensors)
_NO_LIMIT = _raw.CULL_NO_LIMIT


class _Nms(Operator):
    def __init__(
        self,
        device: int,
        iou_threshold: float,
        score_threshold: float | None,
        max_output: int,
        max_candidates: int,
        box_format: int,
        metric: int,
        iou_inclusive: bool,
        score_inclusive: bool,
    ) -> None:
        options = defaults(_raw.cull_nms_options)
        options.iou_threshold = iou_threshold
        options.score_threshold = optional_score_bound(
            score_threshold, "score_threshold", score_inclusive
        )
        options.max_output = self.max_output = max_output
        options.max_candidates = self.max_candidates = max_candidates
        options.box_format = box_format
        options.metric = metric
        options.iou_inclusive = iou_inclusive
        options.score_inclusive = score_inclusive
        super().__init__("nms", device, options)


_cached_operator = functools.lru_cache(maxsize=128)(_Nms)


def _operator(
    device: int,
    iou_threshold: Any,
    score_threshold: Any,
    max_output: Any,
    max_candidates: Any,
    box_format: Any,
    metric: Any,
    iou_inclusive: Any,
    score_inclusive: Any,
) -> _Nms:
    """Reads the arguments anew each time, since a threshold may be held in an array."""
    return _cached_operator(
        device,
        iou_threshold if type(iou_threshold) is float else number(iou_threshold, "iou_threshold"),
        None if score_threshold is None else number(score_threshold, "score_threshold"),
        _NO_LIMIT if max_output is None else cap(max_output, "max_output"),
        _NO_LIMIT if max_candidates is None else cap(max_candidates, "max_candidates"),
        choice(box_format, "box_format", BOX_FORMATS),
        choice(metric, "metric", _METRICS),
        bool(iou_inclusive),
        bool(score_inclusive),
    )


def _inputs(
    boxes: Array, scores: Array, classes: Array, capsules: list[object]
) -> _raw.cull_nms_tensors:
    return _raw.cull_nms_tensors(
        _TENSORS_SIZE,
        borrow(boxes, "boxes", capsules),
        borrow(scores, "scores", capsules),
        None if classes is None else borrow(classes, "classes", capsules),
    )


def nms(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    *,
    classes: Array | None = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
    box_format: str = "xyxy",
    metric: str = "iou",
    max_candidates: int | None = None,
    iou_inclusive: bool = False,
    score_inclusive: bool = False,
    index_dtype: Any = None,
) -> Array:
    """Greedy non-maximum suppression of one image. Waits for the result.

    Boxes are visited by falling score, the lower index first among equals. A box is dropped when
    a kept box of its class overlaps it by more than `iou_threshold`.

    Args:
        boxes: [N, 4] floats.
        scores: [N] floats. A NaN score is never selected.
        iou_threshold: From 0 to 1.
        classes: [N] integer or float ids. Boxes of different classes never drop each other.
        score_threshold: Only boxes that score above it take part.
        max_output: Stop after keeping this many.
        box_format: "xyxy" (opposite corners), "xywh" (corner, size) or "cxcywh" (centre, size).
        metric: The overlap measure, "iou".
        max_candidates: Only this many of the best passing boxes take part.
        iou_inclusive: An overlap equal to the threshold drops too.
        score_inclusive: A score equal to the threshold passes too.
        index_dtype: int64 (the default) or int32, by name or as the framework's dtype.

    Returns:
        The kept boxes' indices, best first, in the framework and on the device of `boxes`.
    """
    framework = framework_of(boxes, "boxes")
    device, stream = framework.place(boxes)
    operator = _operator(
        device, iou_threshold, score_threshold, max_output, max_candidates,
        box_format, metric, iou_inclusive, score_inclusive,
    )  # fmt: skip
    shape = boxes.shape
    if len(shape) != 2:
        hint = "; nms_padded takes a batch" if len(shape) == 3 else ""
        raise ArgumentError(f"boxes: expected shape [N, 4], got {list(shape)}{hint}")
    capsules: list[object] = []
    tensors = _inputs(boxes, scores, classes, capsules)
    size = operator.workspace_size(tensors, (shape, boxes.dtype, scores.dtype))

    slots = shape[0] if max_output is None else min(shape[0], operator.max_output)
    dtype = framework.int64 if index_dtype is None else index_type(framework, index_dtype)
    indices = framework.vector(boxes, device, slots, dtype)
    tensors.indices = lend(framework, indices, capsules)
    _held, workspace = framework.workspace(boxes, device, size) if size else (None, 0)
    count = operator.context.take_count()
    tensors.counts = count.tensor
    status = lib.cull_nms_run(operator.handle, ctypes.addressof(tensors), workspace, size, stream)
    if status:
        operator.context.idle_counts.append(count)
        check(status)
    del capsules, tensors, _held  # while the GPU is busy anyway
    return framework.shorten(indices, count.collect(stream))


def nms_padded(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    *,
    valid: Array | None = None,
    classes: Array | None = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
    box_format: str = "xyxy",
    metric: str = "iou",
    max_candidates: int | None = None,
    iou_inclusive: bool = False,
    score_inclusive: bool = False,
    index_dtype: Any = None,
) -> tuple[Array, Array]:
    """`nms` of every image in a batch. Never waits, so it can be captured in a CUDA graph.

    Args:
        boxes: [B, N, 4] floats. For one image, leave B out of every argument and result.
        scores: [B, N] floats.
        valid: Either [B] integers, how many leading boxes of each image take part, or a [B, N]
            mask of those that do.
        classes: [B, N] ids. The remaining arguments are as for `nms`, and apply to each image.

    Returns:
        Indices [B, M], best first and padded with -1, and int32 counts [B]. M is `max_output` if
        that is given, and otherwise the lesser of N and `max_candidates`.
    """
    framework = framework_of(boxes, "boxes")
    device, stream = framework.place(boxes)
    operator = _operator(
        device, iou_threshold, score_threshold, max_output, max_candidates,
        box_format, metric, iou_inclusive, score_inclusive,
    )  # fmt: skip
    capsules: list[object] = []
    tensors = _inputs(boxes, scores, classes, capsules)
    if valid is not None:
        address = borrow(valid, "valid", capsules)
        if valid.ndim == scores.ndim:
            tensors.valid_mask = address
        else:
            tensors.valid_counts = address
    size = operator.workspace_size(tensors, (boxes.shape, boxes.dtype, scores.dtype))

    *batch, slots, _ = boxes.shape
    if max_output is not None:
        slots = slot_count(max_output, "max_output")
    elif max_candidates is not None:
        slots = min(slots, operator.max_candidates)
    indices = framework.empty(boxes, (*batch, slots), index_type(framework, index_dtype))
    counts = framework.empty(boxes, tuple(batch), framework.int32)
    tensors.indices = lend(framework, indices, capsules)
    tensors.counts = lend(framework, counts, capsules)
    operator.run(tensors, size, framework, boxes, stream)
    return indices, counts
