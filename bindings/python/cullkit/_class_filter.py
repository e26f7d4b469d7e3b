"""detect's class filter, from ids or flags to the mask that C takes."""

import functools
import math
from collections.abc import Iterable
from typing import Any

from ._arguments import integer
from ._call import Call
from ._declaration import ON_DEVICE, Settled
from ._dlpack import CPU
from ._errors import ArgumentError, ArgumentTypeError, warn
from ._frameworks import Layout, inspect, is_array, joined, tolist
from ._head import Head
from ._thresholds import FIELD as THRESHOLDS

_NAME = "class_filter"
_MOST_CLASSES_OF_ROWS = 2**24  # no shape bounds them, and a mask has a byte for each


def wanted_classes(given: Any, classes: int | None) -> list[int]:
    """Takes ids, or a flag for each class. Waits for an array on a GPU."""
    values = given if isinstance(given, (list, tuple)) else tolist(given, _NAME)
    if not isinstance(values, Iterable):
        raise ArgumentTypeError(f"{_NAME}: expected a list of ids or a bool mask, got {given!r}")
    ids = list(values)
    if not all(type(label) is int for label in ids):
        labels = [_plain(label) for label in ids]
        if all(isinstance(label, bool) for label in labels):
            return _flagged(labels, classes)
        ids = [integer(label, _NAME) for label in labels]
    if 1 < len(ids) == classes and all(label in (0, 1) for label in ids):
        _doubt_ids(given, ids)
    return ids


def _flagged(flags: list[bool], classes: int | None) -> list[int]:
    if classes is not None and len(flags) != classes:
        raise ArgumentError(
            f"{_NAME}: expected a flag for each of {classes} classes, got {len(flags)}"
        )
    return [number for number, flag in enumerate(flags) if flag]


def _plain(label: Any) -> Any:
    if isinstance(label, list) and len(label) == 1:  # from a trailing axis of 1
        return label[0]
    return label.item() if hasattr(label, "item") else label


def _doubt_ids(given: Any, ids: list[int]) -> None:
    """These could be a mask. Nobody repeats an id, but [0, 1] may well mean both of two classes."""
    doubt = (
        f"{_NAME}: as ids this keeps classes {sorted(set(ids))}, and as a mask "
        f"{[number for number, flag in enumerate(ids) if flag]}. Give bools, or each id once"
    )
    if len(set(ids)) < len(ids):
        raise ArgumentError(doubt)
    if str(getattr(given, "dtype", "")).endswith("int8"):
        warn(f"{doubt} in a list")


@functools.lru_cache(maxsize=256, typed=True)
def _count_classes(
    inputs: tuple[tuple[str, str, Layout], ...],
    decode: Settled | None,
    num_classes: int | None,
    keypoints: tuple[int, int] | None,
    is_last: bool,
    is_rotated: bool,
    has_objectness: bool,
    angle_after_box: bool,
    has_thresholds: bool,
) -> int | None:
    """Gives 0 if there is nothing to filter, or if the library will refuse the head.

    Gives None for finished rows, if nothing says how many classes they have.
    """
    shapes = {field: layout[0] for field, _, layout in inputs}
    options = {
        "num_classes": num_classes,
        "keypoints": keypoints,
        "layout": "channels_last" if is_last else "channels_first",
        "box_format": "cxcywhr" if is_rotated else "cxcywh",
        "has_objectness": has_objectness,
        "angle_after_box": angle_after_box,
    }
    head = Head(shapes, decode.fields if decode else {}, options)
    classes: int | None = head.classes
    if head.is_empty_list:
        return 0
    if classes is None:
        return math.prod(shapes[THRESHOLDS]) if has_thresholds else None
    if head.is_rows and classes > _MOST_CLASSES_OF_ROWS:
        raise ArgumentError(f"num_classes: expected at most 2^24 with {_NAME}, got {classes}")
    return classes if 0 < classes <= (classes if head.is_rows else min(head.channels, 2**31)) else 0


def give_class_filter(
    call: Call,
    class_filter: Any,
    decode: Settled | None,
    num_classes: int | None,
    keypoints: tuple[int, int] | None,
    layout: str,
    box_format: str,
    has_objectness: bool,
    angle_after_box: bool,
    score_threshold: Any,
) -> None:
    """The parameter must come after the head's arrays, decode, keypoints and score_threshold."""
    classes = _count_classes(
        call.inputs,
        decode,
        None if num_classes is None else integer(num_classes, "num_classes"),
        keypoints,
        layout == "channels_last",
        box_format == "cxcywhr",
        bool(has_objectness),
        bool(angle_after_box),
        score_threshold is ON_DEVICE,
    )
    if classes == 0:
        return
    class_filter = joined(class_filter, _NAME)
    if is_array(class_filter):
        _, _, dtype, device, framework = inspect(class_filter, _NAME)[0]
        is_usable = device == call.device and (framework is call.framework or device == CPU)
        if is_usable and dtype == framework.dtype("bool"):
            return call.give(_NAME, class_filter, _NAME)
    ids = wanted_classes(class_filter, classes)
    if classes is None:
        classes = min(max([0, *ids]) + 1, _MOST_CLASSES_OF_ROWS)
    mask = bytearray(classes)
    for label in ids:
        if not 0 <= label < classes:
            raise ArgumentError(f"{_NAME}: expected ids under {classes}, got {sorted(ids)}")
        mask[label] = 1
    call.give_values(_NAME, _NAME, (classes,), (1,), "uint8", bytes(mask))
