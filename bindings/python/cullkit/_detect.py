"""A detector's whole post-processing."""

import ctypes
import dataclasses
import functools
import math
import sys
from collections.abc import Iterable
from typing import Any

from . import _raw
from ._arguments import BOX_FORMATS, cap, choice, integer, number
from ._errors import ArgumentError, ArgumentTypeError
from ._frameworks import Array, Framework, borrow, framework_of, index_type, is_array, lend
from ._operator import Operator, operator_with

_LAYOUTS = {"channels_first": _raw.CULL_CHANNELS_FIRST, "channels_last": _raw.CULL_CHANNELS_LAST}
_TENSORS_SIZE = ctypes.sizeof(_raw.cull_detect_tensors)
_NO_LIMIT = _raw.CULL_NO_LIMIT
_MOST_SLOTS = 2**31 - 1


@dataclasses.dataclass(eq=False)
class Detections:
    """Each image's detections, best first. Past its count, integers are -1 and floats are 0."""

    boxes: Array
    """[B, M, 4] corners x1, y1, x2, y2."""
    scores: Array
    """[B, M]."""
    classes: Array
    """[B, M]."""
    indices: Array
    """[B, M]: which of the N boxes each is."""
    counts: Array
    """[B] int32."""
    extras: Array | None = None
    """[B, M, E]: the channels after the classes, if return_extras was set."""


@functools.lru_cache(maxsize=128)
def _operator(device: int, *values: Any) -> Operator:
    """Takes the options in the order of their struct."""
    names = [field[0] for field in _raw.cull_detect_options._fields_[1:]]
    options = dict(zip(names, values, strict=True))
    if options["score_threshold"] is None:
        options["score_threshold"] = -math.inf
    elif options["score_threshold"] == -math.inf and not options["score_inclusive"]:
        options["score_threshold"] = -sys.float_info.max  # to C, -inf means no threshold
    return operator_with("detect", device, **options)


@functools.cache  # for good: a captured graph may hold a mask's address
def _mask(framework: Framework, device: Any, wanted: frozenset[int], classes: int) -> Array:
    if not all(0 <= label < classes for label in wanted):
        raise ArgumentError(f"classes: expected ids under {classes}, got {sorted(wanted)}")
    flags = [label in wanted for label in range(classes)]
    return framework.from_values(device, flags, framework.module.uint8)


def _class_filter(framework: Framework, like: Array, given: Any, classes: int) -> Array:
    if is_array(given) and given.dtype == framework.boolean:
        return given
    if not isinstance(given, Iterable):
        raise ArgumentTypeError(f"classes: expected a list of ids or a bool mask, got {given!r}")
    wanted = frozenset(integer(label, "classes") for label in given)
    return _mask(framework, framework.device_of(like), wanted, classes)


def _per_image(framework: Framework, like: Array, given: Any, name: str) -> Array:
    if is_array(given):
        return given
    try:
        values = framework.from_values(framework.device_of(like), given, framework.module.float64)
        shape = (len(like), 2) if values.ndim else (len(like),)
        return framework.module.broadcast_to(values, shape)
    except (RuntimeError, TypeError, ValueError):
        expected = "a number, (x, y), one such pair an image, or an array"
        raise ArgumentError(f"{name}: expected {expected}, got {given!r}") from None


def detect(
    head: Array,
    *,
    num_classes: int | None = None,
    score_threshold: float | None = 0.25,
    iou_threshold: float = 0.45,
    multi_label: bool = False,
    class_agnostic: bool = False,
    max_candidates: int | None = None,
    max_detections: int | None = 300,
    boxes: Array | None = None,
    layout: str = "channels_first",
    box_format: str = "cxcywh",
    objectness: bool = False,
    sigmoid: bool = False,
    background_class: int | None = None,
    classes: Any = None,
    scale: Any = None,
    offset: Any = None,
    clip: Any = None,
    return_extras: bool = False,
    iou_inclusive: bool = False,
    score_inclusive: bool = False,
    index_dtype: Any = None,
) -> Detections:
    """Turns a detector's raw output into detections. Never waits, so it can be captured.

    A score is objectness times class, after any sigmoid. Ties go to the lower box, then class.

    Args:
        head: [B, 4 + C + extra, N] floats. With `boxes`, the class scores alone.
        num_classes: C. By default every channel after the box and objectness is a class.
        score_threshold: Only scores above it take part.
        iou_threshold: A box is dropped when a better one of its class overlaps it by more.
        multi_label: Every class of a box is a candidate, not only its best.
        class_agnostic: Boxes of different classes drop each other too.
        max_candidates: Only this many of an image's best scores take part.
        max_detections: Of an image. It is also M; with None, M is the number of candidates.
        boxes: [B, N, 4], or [B, N, C, 4] with a box for each class, if the head has none.
        layout: "channels_first", or "channels_last" for a head of [B, N, channels].
        box_format: Of the input: "cxcywh", "xyxy" or "xywh".
        objectness: The head has that channel between the box and the classes.
        sigmoid: Classes and objectness are logits.
        background_class: Is removed before a box's best class is chosen.
        classes: Keeps only these ids, or those of a [C] bool mask, after that choice.
        scale: With offset and clip, undoes letterboxing: a corner becomes (corner - offset) /
            scale, clamped from 0 to clip. Each is a [B, 2] array of x and y, or [B] for both;
            or Python numbers, which are copied to the device at every call.
        return_extras: Also gathers the kept boxes' extra channels.
        iou_inclusive: An overlap equal to the threshold drops too.
        score_inclusive: A score equal to the threshold passes too.
        index_dtype: Of classes and indices: int64 (the default) or int32.

    Returns:
        Padded arrays. Their floats are float64 for a float64 head, and otherwise float32.
    """
    framework = framework_of(head, "head")
    device, stream = framework.place(head)
    most = _NO_LIMIT if max_detections is None else cap(max_detections, "max_detections")
    considered = _NO_LIMIT if max_candidates is None else cap(max_candidates, "max_candidates")
    if most > _MOST_SLOTS:
        raise ArgumentError(f"max_detections: expected under 2^31, or None, got {max_detections}")
    operator = _operator(
        device,
        number(iou_threshold, "iou_threshold"),
        None if score_threshold is None else number(score_threshold, "score_threshold"),
        considered,
        most,
        _NO_LIMIT if num_classes is None else cap(num_classes, "num_classes"),
        -1 if background_class is None else integer(background_class, "background_class"),
        choice(layout, "layout", _LAYOUTS),
        choice(box_format, "box_format", BOX_FORMATS),
        bool(objectness), bool(sigmoid), bool(multi_label), bool(class_agnostic),
        bool(iou_inclusive), bool(score_inclusive),
    )  # fmt: skip
    capsules: list[object] = []
    tensors = _raw.cull_detect_tensors(_TENSORS_SIZE)
    shape, box_dtype = head.shape, head.dtype
    if boxes is None:
        tensors.head = borrow(head, "head", capsules)
    else:
        tensors.scores = borrow(head, "head", capsules)
        tensors.boxes = borrow(boxes, "boxes", capsules)
        box_dtype = boxes.dtype
    key = (shape, head.dtype, box_dtype, boxes is None)
    size = operator.workspace_size(tensors, key)

    images, slots = shape[0], most if most >= 0 else operator.output_shape(tensors)[1]
    after_box = shape[1 if layout == "channels_first" else 2]
    after_box -= 4 + bool(objectness) if boxes is None else 0
    if classes is not None:
        mask = _class_filter(framework, head, classes, num_classes or after_box)
        tensors.class_filter = borrow(mask, "classes", capsules)
    if scale is not None or offset is not None or clip is not None:
        for name, given in (("scale", scale), ("offset", offset), ("clip", clip)):
            if given is not None:
                values = _per_image(framework, head, given, name)
                setattr(tensors, name, borrow(values, name, capsules))

    module, dense, per_slot = framework.module, framework.dense, (images, slots)
    real = module.float64 if head.itemsize == 8 else module.float32
    box_real = real if boxes is None else module.float64 if boxes.itemsize == 8 else module.float32
    whole = index_type(framework, index_dtype)
    found = Detections(
        dense(head, device, (images, slots, 4), (4 * slots, 4, 1), box_real),
        dense(head, device, per_slot, (slots, 1), real),
        dense(head, device, per_slot, (slots, 1), whole),
        dense(head, device, per_slot, (slots, 1), whole),
        framework.vector(head, device, images, framework.int32),
    )
    tensors.out_boxes = lend(framework, found.boxes, capsules)
    tensors.out_scores = lend(framework, found.scores, capsules)
    tensors.out_classes = lend(framework, found.classes, capsules)
    tensors.out_indices = lend(framework, found.indices, capsules)
    tensors.counts = lend(framework, found.counts, capsules)
    if return_extras:
        extra = after_box - (num_classes or after_box)
        found.extras = framework.empty(head, (images, slots, extra), real)
        tensors.out_extras = lend(framework, found.extras, capsules)
    operator.run(tensors, size, framework, head, stream)
    return found
