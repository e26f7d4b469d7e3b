"""A detector's whole post-processing."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import Any

from . import _raw
from ._arguments import (
    BOX_FORMATS,
    METRICS,
    cap,
    choice,
    integer,
    number,
    optional_score_bound,
    slot_count,
)
from ._call import Call
from ._errors import ArgumentError, ArgumentTypeError
from ._frameworks import Array, Framework, framework_of, index_type, is_array
from ._plan import Outputs, Plan

_LAYOUTS = {"channels_first": _raw.CULL_CHANNELS_FIRST, "channels_last": _raw.CULL_CHANNELS_LAST}


@dataclasses.dataclass(eq=False)
class Detections:
    """Each image's detections, best first. Past its count, integers are -1 and floats are 0."""

    boxes: Array
    """[B, M, 4] corners x1, y1, x2, y2; or [B, M, 5] rotated boxes cx, cy, w, h, angle."""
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


def arrays_of(found: Detections) -> list[Array]:
    return [array for array in vars(found).values() if array is not None]


def classes_and_extras(
    shape: Sequence[int], layout: Any, separate: bool, has_objectness: Any, box_format: Any
) -> int:
    channels = shape[2 if layout == "channels_last" else 1]
    return (
        channels if separate else channels - columns_of(box_format) - (1 if has_objectness else 0)
    )


def columns_of(box_format: Any) -> int:
    return 5 if box_format == "cxcywhr" else 4


def _describe(
    plan: Plan,
    num_classes: Any,
    score_threshold: Any,
    iou_threshold: Any,
    multi_label: Any,
    class_agnostic: Any,
    max_candidates: Any,
    max_detections: Any,
    layout: Any,
    box_format: Any,
    metric: Any,
    angle_after_box: Any,
    has_objectness: Any,
    sigmoid: Any,
    background_class: Any,
    return_extras: Any,
    iou_inclusive: Any,
    score_inclusive: Any,
    index_dtype: Any,
) -> Outputs:
    limits = {
        name: _raw.CULL_NO_LIMIT if value is None else read(value, name)
        for name, value, read in (
            ("num_classes", num_classes, cap),
            ("max_candidates", max_candidates, cap),
            ("max_detections", max_detections, slot_count),
        )
    }
    images, slots = plan.open(
        "detect",
        iou_threshold=number(iou_threshold, "iou_threshold"),
        score_threshold=optional_score_bound(score_threshold, "score_threshold", score_inclusive),
        background_class=(
            -1 if background_class is None else integer(background_class, "background_class")
        ),
        layout=choice(layout, "layout", _LAYOUTS),
        box_format=choice(box_format, "box_format", BOX_FORMATS),
        metric=choice(metric, "metric", METRICS),
        angle_after_box=bool(angle_after_box),
        has_objectness=bool(has_objectness),
        sigmoid=bool(sigmoid),
        multi_label=bool(multi_label),
        class_agnostic=bool(class_agnostic),
        iou_inclusive=bool(iou_inclusive),
        score_inclusive=bool(score_inclusive),
        **limits,
    )
    shape = images, max(slots, limits["max_detections"])
    framework, separate = plan.framework, plan.has("boxes")
    real = plan.real_type("scores" if separate else "head")
    box_real = plan.real_type("boxes") if separate else real
    whole = index_type(framework, index_dtype)
    outputs: Outputs = {
        "out_boxes": ((*shape, columns_of(box_format)), box_real),
        "out_scores": (shape, real),
        "out_classes": (shape, whole),
        "out_indices": (shape, whole),
        "counts": ((images,), framework.dtype("int32")),
    }
    if return_extras:
        channels = classes_and_extras(plan.shape, layout, separate, has_objectness, box_format)
        extra = 0 if num_classes is None else channels - limits["num_classes"]
        outputs["out_extras"] = (*shape, extra), real
    return outputs


@functools.cache  # for good: a captured graph may hold a mask's address
def _mask(framework: Framework, device: int, wanted: frozenset[int], classes: int) -> Array:
    if not all(0 <= label < classes for label in wanted):
        raise ArgumentError(f"class_filter: expected ids under {classes}, got {sorted(wanted)}")
    flags = [label in wanted for label in range(classes)]
    return framework.from_values(device, flags, framework.dtype("uint8"))


def wanted_classes(given: Any) -> list[int]:
    """Takes ids, or a flag for each class. Waits for an array on a GPU."""
    values = given.tolist() if is_array(given) else given
    if not isinstance(values, Iterable):
        raise ArgumentTypeError(
            f"class_filter: expected a list of ids or a bool mask, got {given!r}"
        )
    labels = [label.item() if hasattr(label, "item") else label for label in values]
    if all(isinstance(label, bool) for label in labels):
        return [number for number, flag in enumerate(labels) if flag]
    return [integer(label, "class_filter") for label in labels]


def _class_mask(call: Call, given: Any, classes: int) -> Array:
    if is_array(given):
        framework = framework_of(given, "class_filter")
        if framework is call.framework and given.dtype == framework.dtype("bool"):
            return given
    return _mask(call.framework, call.device, frozenset(wanted_classes(given)), classes)


def plain_floats(given: Any, name: str) -> Any:
    """NumPy would take None for NaN."""
    if isinstance(given, list | tuple):
        return [plain_floats(value, name) for value in given]
    return given.tolist() if is_array(given) else number(given, name)


def _per_image(call: Call, like: Array, given: Any, name: str) -> Array:
    """What a flat sequence means must not depend on its length, as a batch may hold two images."""
    each_image = name == "scale" and not isinstance(given, tuple)
    try:
        values = given
        if not is_array(given):
            values = call.framework.from_values(
                call.device, plain_floats(given, name), call.framework.dtype("float64")
            )
        for_both = values.ndim == 0 or (each_image and values.ndim == 1)
        shape = (len(like),) if for_both else (len(like), 2)
        if values.shape == shape:
            return values
        return framework_of(values, name).module.broadcast_to(values, shape)
    except (RuntimeError, TypeError, ValueError):
        flat = "one for each image, a tuple (x, y)" if name == "scale" else "(x, y)"
        expected = f"a number, {flat}, or a pair for each image"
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
    index_dtype: Any = None,
    out: Any = None,
    workspace: Array | None = None,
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
        box_format: Of the input: "cxcywh", "xyxy", "xywh", or "cxcywhr" for rotated boxes.
        metric: As for `nms`.
        angle_after_box: A rotated head has its angle fifth. By default it is the last channel.
        has_objectness: The head has that channel between the box and the classes.
        sigmoid: Classes and objectness are logits.
        background_class: Is removed before a box's best class is chosen.
        class_filter: Keeps only these integer ids, or those of a [C] bool mask, after that choice.
        scale: With offset and clip, undoes letterboxing: a corner becomes (corner - offset) /
            scale, clamped from 0 to clip. Each is a number, (x, y), or [B, 2]; but a flat list
            or array of scales has one for each image. Python numbers are copied at every call.
            Rotated boxes take no pair of scales, and no clip.
        return_extras: Also gathers the kept boxes' extra channels.
        iou_inclusive: An overlap equal to the threshold drops too.
        score_inclusive: A score equal to the threshold passes too.
        index_dtype: Of classes and indices: int64 (the default) or int32.
        out: A `Detections` to write into, such as an earlier result.
        workspace: As for `nms`.

    Returns:
        Padded arrays. Their floats are float64 for a float64 head, and otherwise float32.
    """
    separate = boxes is not None
    call = Call("scores" if separate else "head", head, "head")
    if separate:
        call.give("boxes", boxes, "boxes")
    if class_filter is not None and head.ndim == 3:
        total = classes_and_extras(head.shape, layout, separate, has_objectness, box_format)
        total = total if num_classes is None else integer(num_classes, "num_classes")
        call.give("class_filter", _class_mask(call, class_filter, total), "class_filter")
    if scale is not None or offset is not None or clip is not None:
        for name, given in (("scale", scale), ("offset", offset), ("clip", clip)):
            if given is not None:
                call.give(name, _per_image(call, head, given, name), name)
    arguments = (
        num_classes, score_threshold, iou_threshold, multi_label, class_agnostic, max_candidates,
        max_detections, layout, box_format, metric, angle_after_box, has_objectness, sigmoid,
        background_class, return_extras, iou_inclusive, score_inclusive, index_dtype,
    )  # fmt: skip
    if isinstance(out, Detections):
        out = arrays_of(out)
    return Detections(*call.run(_describe, arguments, out, workspace))
