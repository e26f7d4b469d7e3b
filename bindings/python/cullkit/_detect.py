"""A detector's whole post-processing."""

# mypy: disable-error-code="empty-body"
import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from . import _raw
from ._arguments import integer, number, one_of, or_default
from ._call import Call
from ._declaration import Arguments, Input, Option
from ._entry import planned_by
from ._errors import ArgumentError, ArgumentTypeError
from ._frameworks import Array, Framework, framework_of, is_array
from ._parameters import (
    BoxFormat,
    Flag,
    IndexType,
    Limit,
    Metric,
    Number,
    OptionalArray,
    OutputFlag,
    ScoreThreshold,
    SlotLimit,
)
from ._plan import Outputs, Plan

_LAYOUTS = {"channels_first": _raw.CULL_CHANNELS_FIRST, "channels_last": _raw.CULL_CHANNELS_LAST}


@dataclasses.dataclass(eq=False)
class Detections:
    """Each image's detections, best first. Past the count, integers are -1 and floats are 0."""

    boxes: Array
    """[B, M, 4] corners x1, y1, x2, y2; or [B, M, 5] rotated boxes cx, cy, w, h, angle."""
    scores: Array
    """[B, M]."""
    classes: Array
    """[B, M]."""
    indices: Array
    """[B, M]: which of the N boxes each detection is."""
    counts: Array
    """[B] int32."""
    extras: Array | None = None
    """[B, M, E]: the channels after the classes, if return_extras was set."""


def arrays_of(found: Detections) -> list[Array]:
    return [array for array in vars(found).values() if array is not None]


def box_columns(box_format: str) -> int:
    return 5 if box_format == "cxcywhr" else 4


def classes_and_extras(shape: Sequence[int], has_boxes: bool, options: Arguments) -> int:
    """The number of a head's channels that are neither box nor objectness."""
    channels = shape[2 if options["layout"] == "channels_last" else 1]
    if not has_boxes:
        return channels
    return channels - box_columns(options["box_format"]) - (1 if options["has_objectness"] else 0)


def _plan(plan: Plan) -> Outputs:
    images, slots = plan.open("detect")
    shape = images, max(slots, plan.fields["max_detections"])
    options, has_boxes = plan.options, plan.has("head")
    real = plan.real_type("head" if has_boxes else "scores")
    box_real = real if has_boxes else plan.real_type("boxes")
    whole = plan.index_type()
    outputs: Outputs = {
        "out_boxes": ((*shape, box_columns(options["box_format"])), box_real),
        "out_scores": (shape, real),
        "out_classes": (shape, whole),
        "out_indices": (shape, whole),
        "counts": ((images,), plan.framework.dtype("int32")),
    }
    if options["return_extras"]:
        channels = classes_and_extras(plan.shape, has_boxes, options)
        extra = 0 if options["num_classes"] is None else channels - plan.fields["num_classes"]
        outputs["out_extras"] = (*shape, extra), real
    return outputs


def _run(call: Call, out: Any, workspace: Array) -> Detections:
    return Detections(*call.run(arrays_of(out) if isinstance(out, Detections) else out, workspace))


def _give_head(call: Call, head: Array, boxes: Array | None) -> None:
    call.give("head" if boxes is None else "scores", head, "head")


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


def _give_class_filter(
    call: Call,
    class_filter: Any,
    head: Array,
    boxes: Array | None,
    num_classes: int | None,
    layout: str,
    box_format: str,
    has_objectness: bool,
) -> None:
    if head.ndim != 3:
        return  # the library refuses the head
    if num_classes is None:
        options = {"layout": layout, "box_format": box_format, "has_objectness": has_objectness}
        num_classes = classes_and_extras(head.shape, boxes is None, options)
    mask = _class_mask(call, class_filter, integer(num_classes, "num_classes"))
    call.give("class_filter", mask, "class_filter")


def _plain_floats(given: Any, name: str) -> Any:
    """NumPy would take None for NaN."""
    if isinstance(given, list | tuple):
        return [_plain_floats(value, name) for value in given]
    return given.tolist() if is_array(given) else number(given, name)


def _per_image(call: Call, like: Array, given: Any, name: str) -> Array:
    """What a flat sequence means must not depend on its length, as a batch may hold two images."""
    each_image = name == "scale" and not isinstance(given, tuple)
    try:
        values = given
        if not is_array(given):
            values = call.framework.from_values(
                call.device, _plain_floats(given, name), call.framework.dtype("float64")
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


def _give_per_image(call: Call, name: str, array: Any, head: Array) -> None:
    call.give(name, _per_image(call, head, array, name), name)


_PerImage = Annotated[Any, Input(optional=True, give=_give_per_image)]


@planned_by(_plan, run=_run)
def detect(
    head: Annotated[Array, Input(give=_give_head)],
    *,
    num_classes: Limit = None,
    score_threshold: ScoreThreshold = 0.25,
    iou_threshold: Number = 0.45,
    multi_label: Flag = False,
    class_agnostic: Flag = False,
    max_candidates: Limit = None,
    max_detections: SlotLimit = 300,
    boxes: OptionalArray = None,
    layout: Annotated[str, Option(one_of(_LAYOUTS))] = "channels_first",
    box_format: BoxFormat = "cxcywh",
    metric: Metric = "iou",
    angle_after_box: Flag = False,
    has_objectness: Flag = False,
    sigmoid: Flag = False,
    background_class: Annotated[int | None, Option(or_default(integer))] = None,
    class_filter: Annotated[Any, Input(optional=True, give=_give_class_filter)] = None,
    scale: _PerImage = None,
    offset: _PerImage = None,
    clip: _PerImage = None,
    return_extras: OutputFlag = False,
    iou_inclusive: Flag = False,
    score_inclusive: Flag = False,
    index_dtype: IndexType = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Detections:
    """Turns a detector's raw output into detections. Never waits, so a call can be captured.

    A score is objectness times class, after any sigmoid. Ties go to the lower box, then class.

    Args:
        head: [B, 4 + C + extra, N] floats. With `boxes`, the class scores alone.
        num_classes: C. By default every channel after the box and objectness is a class.
        score_threshold: Only higher scores take part.
        iou_threshold: A box is dropped when a better box of its class overlaps it by more.
        multi_label: Every class of a box is a candidate, not only its best.
        class_agnostic: Boxes of different classes drop each other too.
        max_candidates: Only this many of an image's best scores take part.
        max_detections: For each image, and also M; with None, M is the number of candidates.
        boxes: [B, N, 4], or [B, N, C, 4] with a box for each class, if the head has none.
        layout: "channels_first", or "channels_last" for a head of [B, N, channels].
        box_format: Of the input: "cxcywh", "xyxy", "xywh", or "cxcywhr" for rotated boxes.
        metric: As for `nms`.
        angle_after_box: A rotated head has its angle fifth. By default it is the last channel.
        has_objectness: The head has an objectness channel between the box and the classes.
        sigmoid: Classes and objectness are logits.
        background_class: Is removed before a box's best class is chosen.
        class_filter: Integer ids or a [C] bool mask: the classes to keep, once each box's best
            class is chosen.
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
        Padded arrays. Floats are float64 for a float64 head, and otherwise float32.
    """
