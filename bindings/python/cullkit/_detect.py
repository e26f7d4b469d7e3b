"""A detector's whole post-processing."""

# mypy: disable-error-code="empty-body"
import dataclasses
from typing import Annotated, Any

from . import _raw
from ._arguments import integer, one_of, or_default
from ._call import Call
from ._class_filter import give_class_filter
from ._declaration import Input, Option
from ._entry import planned_by
from ._errors import warn
from ._frameworks import Array
from ._head import DEFAULT_LAYOUT, Head, box_columns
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
from ._per_image import give_per_image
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


def _plan(plan: Plan) -> Outputs:
    images, slots = plan.open("detect")
    shape = images, max(slots, plan.fields["max_detections"])
    options, has_boxes = plan.options, plan.has("head")
    head = Head(plan.shape, None if has_boxes else plan.shape_of("boxes"), options)
    head.warn_if_misread()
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
        outputs["out_extras"] = (*shape, head.extras), real
    return outputs


def _run(call: Call, out: Any, workspace: Array) -> Detections:
    return Detections(*call.run(arrays_of(out) if isinstance(out, Detections) else out, workspace))


def _give_head(call: Call, head: Array, boxes: Array | None) -> None:
    call.give("head" if boxes is None else "scores", head, "head", True)


def _background_class(value: Any, name: str) -> int:
    label = integer(value, name)
    if label == -1:
        warn(f"{name}: -1 means no background, and not the last class. Give None, or its number")
    return label


_PerImage = Annotated[Any, Input(optional=True, give=give_per_image)]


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
    layout: Annotated[str, Option(one_of(_LAYOUTS))] = DEFAULT_LAYOUT,
    box_format: BoxFormat = "cxcywh",
    metric: Metric = "iou",
    angle_after_box: Flag = False,
    has_objectness: Flag = False,
    sigmoid: Flag = False,
    background_class: Annotated[int | None, Option(or_default(_background_class))] = None,
    class_filter: Annotated[Any, Input(optional=True, give=give_class_filter)] = None,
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
        head: [B, 4 + C + extra, N] floats. With `boxes`, the class scores alone. A head without B
            is a batch of one.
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
            class is chosen. Ids in an array on a GPU are read back, which waits.
        scale: With offset and clip, undoes letterboxing: a corner becomes (corner - offset) /
            scale, clamped from 0 to clip. Each is a number, (x, y), or [B, 2]; but a flat list
            or array of scales has one for each image. Rotated boxes take no pair of scales, and
            no clip.
        return_extras: Also gathers the kept boxes' extra channels.
        iou_inclusive: An overlap equal to the threshold drops too.
        score_inclusive: A score equal to the threshold passes too.
        index_dtype: Of classes and indices: int64 (the default) or int32.
        out: A `Detections` to write into, such as an earlier result.
        workspace: As for `nms`.

    Returns:
        Padded arrays. Floats are float64 for a float64 head, and otherwise float32.
    """
