"""How detect's arguments fit into a schema, which has no unions, objects or nested lists."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._class_filter import wanted_classes
from .._declaration import Arguments
from .._decoding import check_decode
from .._detect_options import settle_keypoints
from .._head import Head, is_rotated
from .._letterbox import ImageSizes
from .._levels import SLOTS
from .._misreads import DEFAULT_LAYOUT
from .._quantization import NO_SCALE, scales_and_zero_points
from ..decode import Anchors, Decode, Deltas, Distances, Grid, Rows
from ._derived import Carried
from ._plain_values import as_tensor, pack_per_image
from ._refusals import RefusedValueError

_Tensors = list[Tensor] | None
_Floats = Sequence[float] | None
_Integers = Sequence[int] | None
_LISTS = (list, tuple)


def by_field(head: Any, boxes: Any, objectness: Any, extras: Any) -> dict[str, Tensor]:
    """The head's tensors, by their C fields."""
    tensors: dict[str, Tensor] = {}
    for name, given in zip(SLOTS, (head, boxes, objectness, extras), strict=True):
        if isinstance(given, _LISTS):
            for level, tensor in enumerate(given[: len(SLOTS[name])]):
                tensors[SLOTS[name][level]] = tensor
        elif given is not None:
            tensors[name if name in ("head", "boxes") else SLOTS[name][0]] = given
    return tensors


def sizes_of(tensors: dict[str, Tensor], decode: Decode | None, options: Arguments) -> Head:
    shapes = {field: tuple(tensor.shape) for field, tensor in tensors.items()}
    if isinstance(decode, (Anchors, Deltas)):
        shapes["anchors"] = _shape_of(decode.anchors)
    return Head(shapes, {} if decode is None else decode._fields(), options)


def _shape_of(values: Any) -> tuple[int, ...]:
    if isinstance(values, (int, float)):
        return ()
    if not isinstance(values, _LISTS):
        return tuple(getattr(values, "shape", ()))
    return (len(values), *_shape_of(values[0])) if values else (0,)


def _is_levels(given: Any) -> bool:
    """PyTorch 2.6 compiles the plain package's test of this wrongly."""
    is_list = isinstance(given, _LISTS) and len(given) > 0
    return is_list and isinstance(given[0], Tensor) and given[0].ndim >= 3


def _pack_head(head: Any) -> tuple[Tensor, _Tensors]:
    return (head[0], list(head)) if _is_levels(head) else (head, None)


def _pack_boxes(boxes: Any) -> tuple[Tensor | None, _Tensors]:
    return (None, list(boxes)) if _is_levels(boxes) else (boxes, None)


def _pack_channels(value: Any) -> _Tensors:
    return list(value) if isinstance(value, _LISTS) else [value]


def _unpack_channels(value: list[Tensor]) -> Any:
    return value[0] if len(value) == 1 else value


_DECODE_PARTS = {
    "strides": _Floats,
    "network_shape": _Integers,
    "anchors": Tensor | None,
    "bins": int | None,
    "angle_coding": str | None,
    "keypoint_coding": str | None,
    "delta_weights": _Floats,
    "anchors_last": bool | None,
}


def _pack_decode(head: Any, decode: Decode) -> tuple[Any, ...]:
    check_decode(decode)
    parts: dict[str, Any] = {}
    if isinstance(decode, (Distances, Grid, Anchors)):
        kind, parts["strides"], parts["network_shape"] = "grid", decode.strides, decode.shape
    if isinstance(decode, (Anchors, Deltas)):
        kind, parts["anchors"] = "anchors", as_tensor(head, decode.anchors)
    if isinstance(decode, Distances):
        kind, parts["bins"] = "distances", decode.bins
        parts["angle_coding"], parts["keypoint_coding"] = decode.angle, decode.keypoints
    if isinstance(decode, Deltas):
        kind, parts["delta_weights"] = "deltas", decode.weights
        parts["anchors_last"] = decode.anchors_last
    if isinstance(decode, Rows):
        kind = "rotated_rows" if decode.rotated else "rows"
    return kind, *[parts.get(name) for name in _DECODE_PARTS]


def _unpack_decode(
    decode: str | None,
    strides: _Floats,
    network_shape: _Integers,
    anchors: Tensor | None,
    bins: Any,
    angle_coding: Any,
    keypoint_coding: Any,
    delta_weights: _Floats,
    anchors_last: Any,
) -> Decode:
    match decode:
        case "distances":
            return Distances(
                strides, bins, shape=network_shape, angle=angle_coding, keypoints=keypoint_coding
            )
        case "grid":
            return Grid(strides, shape=network_shape)
        case "anchors":
            return Anchors(strides, anchors, shape=network_shape)
        case "deltas":
            return Deltas(anchors, delta_weights, anchors_last=anchors_last)
        case "rows" | "rotated_rows":
            return Rows(rotated=decode == "rotated_rows")
    raise RefusedValueError(f"decode: expected the name of a decode, got {decode!r}")


def _unpack_quantization(quantization: _Floats, zero_points: _Integers) -> Any:
    pairs = zip(quantization or (), zero_points or (), strict=True)
    return [None if pair[0] == NO_SCALE else pair for pair in pairs]


def _pack_threshold(head: Any, value: Any) -> tuple[float | None, _Floats, Tensor | None]:
    if value is None or isinstance(value, (int, float)):
        return value, None, None
    if isinstance(value, _LISTS):
        return None, value, None
    if isinstance(value, Tensor) or getattr(value, "ndim", 0) > 0:
        return None, None, as_tensor(head, value)
    return value, None, None


def _unpack_threshold(value: float | None, threshold_list: _Floats, threshold_tensor: Any) -> Any:
    if threshold_list is not None:
        return threshold_list
    return value if threshold_tensor is None else threshold_tensor


def _pack_background(value: Any) -> tuple[int | None, bool | None]:
    return (None, True) if isinstance(value, str) and value == "last" else (value, None)


def _pack_class_filter(
    value: Any,
    head: Any,
    boxes: Any,
    extras: Any,
    decode: Decode | None,
    num_classes: int | None,
    keypoints: Any,
    layout: str,
    box_format: str,
    has_objectness: bool,
    angle_after_box: bool,
) -> tuple[Tensor | None, list[int] | None]:
    if isinstance(value, Tensor):
        return value, None
    options = {
        "num_classes": num_classes,
        "keypoints": None if keypoints is None else settle_keypoints(keypoints),
        "layout": layout,
        "box_format": box_format,
        "has_objectness": has_objectness,
        "angle_after_box": angle_after_box,
    }
    sizes = sizes_of(by_field(head, boxes, None, extras), decode, options)
    return None, wanted_classes(value, sizes.classes)


def _unless_ids(class_filter: Tensor | None) -> Tensor | None:
    """Ids are checked by their values."""
    return class_filter if class_filter is not None and class_filter.dtype == torch.bool else None


def _pack_clip(head: Any, clip: Any, box_format: str, decode: Decode | None) -> Tensor | None:
    if not isinstance(clip, ImageSizes):
        return pack_per_image(head, clip)
    rotated = is_rotated(box_format, {} if decode is None else decode._fields())
    return None if rotated else pack_per_image(head, clip.plain)


def _maybe_unstated(value: str) -> str:
    """An operator cannot tell its default from the same text, so it warns of both."""
    return DEFAULT_LAYOUT if value == DEFAULT_LAYOUT else value


CARRIED = {
    "head": Carried(
        _pack_head,
        lambda head, head_levels: head if head_levels is None else head_levels,
        further={"head_levels": _Tensors},
    ),
    "boxes": Carried(
        _pack_boxes,
        lambda boxes, box_levels: boxes if box_levels is None else box_levels,
        further={"box_levels": _Tensors},
    ),
    **dict.fromkeys(("objectness", "extras"), Carried(_pack_channels, _unpack_channels, _Tensors)),
    "decode": Carried(_pack_decode, _unpack_decode, str | None, _DECODE_PARTS),
    "quantization": Carried(
        scales_and_zero_points, _unpack_quantization, _Floats, {"zero_points": _Integers}
    ),
    "keypoints": Carried(settle_keypoints),
    "score_threshold": Carried(
        _pack_threshold,
        _unpack_threshold,
        float | None,
        {"threshold_list": _Floats, "threshold_tensor": Tensor | None},
    ),
    "iou_threshold": Carried(
        lambda value: (1.0, True) if value is None else (value, None),
        lambda value, no_suppression: None if no_suppression else value,
        float,
        {"no_suppression": bool | None},
    ),
    "background_class": Carried(
        _pack_background,
        lambda value, background_is_last: "last" if background_is_last else value,
        int | None,
        {"background_is_last": bool | None},
    ),
    "layout": Carried(lambda layout: layout, _maybe_unstated),
    "class_filter": Carried(
        _pack_class_filter,
        lambda value, class_ids: value if class_ids is None else class_ids,
        further={"class_ids": _Integers},
        rehearsed=_unless_ids,
    ),
    **dict.fromkeys(("scale", "offset"), Carried(pack_per_image)),
    "clip": Carried(_pack_clip),
}
