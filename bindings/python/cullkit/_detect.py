"""A detector's whole post-processing."""

# mypy: disable-error-code="empty-body"
import math
from collections.abc import Sequence
from typing import Annotated, Any

from . import _detect_options as several
from . import _levels, _raw, _thresholds
from ._arguments import one_of
from ._call import Call
from ._class_filter import give_class_filter
from ._declaration import Input, Option
from ._decoding import settle_decode
from ._detections import Detections, arrays_of
from ._entry import planned_by
from ._frameworks import Array
from ._head import Head
from ._misreads import DEFAULT_LAYOUT, warn_if_misread
from ._parameters import BoxFormat, Flag, IndexType, Limit, Metric, OutputFlag, SlotLimit
from ._per_image import give_clip, give_per_image
from ._plan import Outputs, Plan
from ._quantization import check_arrays_without_pair, quantization_fields, settle_quantization
from .decode import Decode

_LAYOUTS = {"channels_first": _raw.CULL_CHANNELS_FIRST, "channels_last": _raw.CULL_CHANNELS_LAST}
_MOST_CLASSES = 2**31 - 1


def _sizes(plan: Plan) -> Head:
    options = plan.options
    return Head(plan.shapes, several.decode_fields("decode", options, plan.shape), options)


def _spread_threshold(plan: Plan) -> None:
    plan.read_options()  # the sizes trust the options' types
    classes = _sizes(plan).classes
    if classes is None:
        classes = math.prod(plan.shapes.get("class_filter", [_MOST_CLASSES]))
    plan.broadcast(_thresholds.FIELD, min(max(classes, 1), _MOST_CLASSES))


def _real_type(plan: Plan, name: str) -> Any:
    """Of the results that come from this argument, or from the head if that holds them."""
    field = (_levels.fields_of(name, plan.shapes) or _levels.fields_of("head", plan.shapes))[0]
    if plan.options["quantization"] is not None and plan.is_8_bit(field):
        return plan.framework.dtype("float32")
    return plan.real_type(field)


def _plan(plan: Plan) -> Outputs:
    options = plan.options
    if options["quantization"] is not None:
        fields = [field for name in _levels.SLOTS for field in _levels.fields_of(name, plan.shapes)]
        arrays = [(plan.names[field], plan.is_8_bit(field)) for field in fields]
        check_arrays_without_pair(options["quantization"], arrays)
    if options["score_threshold"] is _thresholds.FOR_EVERY_CLASS:
        _spread_threshold(plan)
    images, slots = plan.open("detect")
    shape = images, max(slots, plan.fields["max_detections"])
    head = _sizes(plan)
    # Any other array shows the layout.
    is_alone = plan.has("head") and not (plan.has("objectness[0]") or plan.has("extras[0]"))
    if is_alone and options["decode"] is None:
        warn_if_misread(head, plan.shape, options)
    whole = plan.index_type()
    outputs: Outputs = {
        "out_boxes": ((*shape, head.box_columns), _real_type(plan, "boxes")),
        "out_scores": (shape, _real_type(plan, "head")),
        "out_classes": (shape, whole),
        "out_indices": (shape, whole),
        "counts": ((images,), plan.framework.dtype("int32")),
    }
    if options["return_extras"]:
        outputs["out_extras"] = (*shape, head.extras), _real_type(plan, "extras")
    if options["keypoints"] is not None:
        outputs["out_keypoints"] = (*shape, *options["keypoints"]), _real_type(plan, "extras")
    return outputs


def _run(call: Call, out: Any, workspace: Array, keypoints: Any) -> Detections:
    results = call.run(arrays_of(out) if isinstance(out, Detections) else out, workspace)
    if keypoints is None:
        return Detections(*results)
    found = Detections(*results[:-1])
    found.keypoints = results[-1]
    return found


_Levels = Array | Sequence[Array]
_Channels = Annotated[_Levels | None, Input(optional=True, give=_levels.give_channels)]
_Decode = Annotated[Decode | None, Option(convert=several.decode_fields, settle=settle_decode)]
_Quantization = Annotated[Any, Option(convert=quantization_fields, settle=settle_quantization)]
_Keypoints = Annotated[
    Sequence[int] | None, Option(convert=several.keypoint_fields, settle=several.settle_keypoints)
]
_Thresholds = Annotated[
    float | Sequence[float] | Array | None,
    Option(convert=_thresholds.threshold_fields, if_array=_thresholds.give_thresholds),
]
_Cap = Annotated[int | None, Option(convert=several.cap_fields)]
_PerImage = Annotated[Any, Input(optional=True, give=give_per_image)]


@planned_by(_plan, run=_run, reword=several.in_pythons_words)
def detect(
    head: Annotated[_Levels, Input(give=_levels.give_head)],
    *,
    decode: _Decode = None,
    objectness: _Channels = None,
    extras: _Channels = None,
    quantization: _Quantization = None,
    keypoints: _Keypoints = None,
    num_classes: Limit = None,
    score_threshold: _Thresholds = 0.25,
    iou_threshold: Annotated[float | None, Option(convert=several.iou_threshold_fields)] = 0.45,
    multi_label: Flag = False,
    class_agnostic: Flag = False,
    max_candidates: Limit = None,
    max_detections: SlotLimit = 300,
    boxes: Annotated[_Levels | None, Input(optional=True, give=_levels.give_boxes)] = None,
    layout: Annotated[str, Option(one_of(_LAYOUTS))] = DEFAULT_LAYOUT,
    box_format: BoxFormat = "cxcywh",
    metric: Metric = "iou",
    suppression: Annotated[str, Option()] = "greedy",  # read with iou_threshold
    within_levels: Flag = False,
    angle_after_box: Flag = False,
    has_objectness: Flag = False,
    sigmoid: Flag = False,
    softmax: Flag = False,
    background_class: Annotated[int | str | None, Option(convert=several.background_fields)] = None,
    class_filter: Annotated[Any, Input(optional=True, give=give_class_filter)] = None,
    min_size: Annotated[float | None, Option(convert=several.min_size_fields)] = None,
    max_per_level: _Cap = None,
    max_per_class: _Cap = None,
    caps_first: Flag = False,
    scale: _PerImage = None,
    offset: _PerImage = None,
    clip: Annotated[Any, Input(optional=True, give=give_clip)] = None,
    clip_first: Flag = False,
    return_extras: OutputFlag = False,
    iou_inclusive: Flag = False,
    score_inclusive: Flag = False,
    index_dtype: IndexType = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Detections:
    """Turns a detector's raw output into detections. Never waits, so a call can be captured.

    A score is objectness times class, after any sigmoid or softmax. Ties go to the lower box, then
    class. The threshold and the class filter come first; then min_size, the cap of each level or
    class, max_candidates and suppression.

    Args:
        head: [B, 4 + C + extra, N] floats. With `boxes`, the class scores alone. A head without B
            is a batch of one. It may be a list of up to 8 levels, as may boxes, objectness and
            extras. A level is [B, channels, H, W] or [B, channels, N], or has its channels last.
            Boxes are numbered by level, anchor, row and column.
        decode: An object from `cullkit.decode`, if the head's numbers are not the boxes themselves.
        objectness: One channel for each box, if the head has none.
        extras: What a head would hold after its classes, any angle too.
        quantization: (scale, zero_point) of the int8 and uint8 arrays, in which q stands for
            (q - zero_point) * scale. Or a pair for each array, or None for one of floats, in the
            order head, boxes, objectness, extras.
        keypoints: (count, 2 or 3). The extras are x, y and any confidence of that many keypoints,
            whose x and y go through scale, offset and clip.
        num_classes: C. By default every channel after the box and objectness is a class, but for
            those of keypoints.
        score_threshold: Only higher scores take part. A list or array has one for each class.
        iou_threshold: A box is dropped when a better box of its class overlaps it by more. None
            drops nothing.
        multi_label: Every class of a box is a candidate, not only its best.
        class_agnostic: Boxes of different classes drop each other too.
        max_candidates: Only this many of an image's best scores take part.
        max_detections: For each image, and also M; with None, M is the number of candidates.
        boxes: [B, N, 4], or [B, N, C, 4] with a box for each class, if the head has none.
        layout: "channels_first", or "channels_last" for a head of [B, N, channels].
        box_format: Of the input: "cxcywh", "xyxy", "xywh", or "cxcywhr" for rotated boxes.
        metric: As for `nms`, like suppression.
        within_levels: Only boxes of one level drop each other.
        angle_after_box: A rotated head has its angle fifth. By default it is the last channel.
        has_objectness: The head has an objectness channel between the box and the classes.
        sigmoid: Classes and objectness are logits.
        softmax: Classes are the logits of a softmax over all of them, the background too.
        background_class: A class or "last". It is removed before a box's best class is chosen.
        class_filter: Integer ids or a [C] bool mask: the classes to keep, once each box's best
            class is chosen. Ids in an array on a GPU are read back, which waits.
        min_size: Removes each candidate with a coordinate that is not finite, or whose output box
            has a shorter side. So 0 removes only the former.
        max_per_level: Only this many of each level's best candidates go on.
        max_per_class: Or this many of each class's.
        caps_first: That cap comes before min_size.
        scale: With offset and clip, undoes letterboxing: a corner becomes (corner - offset) /
            scale, clamped from 0 to clip. Each is a number, (x, y), or [B, 2]; but a flat list
            or array of scales has one for each image. `letterbox` gives all three. Rotated boxes
            take no clip, and pass over that of `letterbox`.
        clip_first: The output boxes, after clip, are the ones that are suppressed.
        return_extras: Also gathers the kept boxes' extra channels.
        iou_inclusive: An overlap equal to the threshold drops too.
        score_inclusive: A score equal to the threshold passes too.
        index_dtype: Of classes and indices: int64 (the default) or int32.
        out: A `Detections` to write into, such as an earlier result.
        workspace: As for `nms`.

    Returns:
        Padded arrays. Floats are float64 for a float64 head, and otherwise float32.
    """
