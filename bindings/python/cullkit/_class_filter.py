"""detect's class filter, from ids or flags to the mask that C takes."""

from collections.abc import Iterable
from typing import Any

from ._arguments import integer
from ._call import Call
from ._dlpack import CPU
from ._errors import ArgumentError, ArgumentTypeError, warn
from ._frameworks import inspect, is_array, tolist
from ._head import Head

_NAME = "class_filter"


def wanted_classes(given: Any, classes: int) -> list[int]:
    """Takes ids, or a flag for each class. Waits for an array on a GPU."""
    values = given if isinstance(given, (list, tuple)) else tolist(given, _NAME)
    if not isinstance(values, Iterable):
        raise ArgumentTypeError(f"{_NAME}: expected a list of ids or a bool mask, got {given!r}")
    labels = [label if type(label) is int else _plain(label) for label in values]
    if labels and all(isinstance(label, bool) for label in labels):
        if len(labels) != classes:
            raise ArgumentError(
                f"{_NAME}: expected a flag for each of {classes} classes, got {len(labels)}"
            )
        return [number for number, flag in enumerate(labels) if flag]
    ids = [integer(label, _NAME) for label in labels]
    if len(ids) == classes > 1 and all(label in (0, 1) for label in ids):
        _doubt_ids(given, ids)
    return ids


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


def give_class_filter(
    call: Call,
    class_filter: Any,
    num_classes: int | None,
    layout: str,
    box_format: str,
    has_objectness: bool,
) -> None:
    options = {
        "num_classes": None if num_classes is None else integer(num_classes, "num_classes"),
        "layout": layout,
        "box_format": box_format,
        "has_objectness": has_objectness,
    }
    head = Head(call.first_shape, call.shape_of("boxes"), options)
    classes = head.classes
    if head.is_empty_list or not 0 < classes <= min(head.channels, 2**31):
        return  # there is nothing to filter, or the library refuses the head
    if is_array(class_filter):
        _, _, dtype, device, framework = inspect(class_filter, _NAME)[0]
        is_usable = device == call.device and (framework is call.framework or device == CPU)
        if is_usable and dtype == framework.dtype("bool"):
            return call.give(_NAME, class_filter, _NAME)
    ids, mask = wanted_classes(class_filter, classes), bytearray(classes)
    for label in ids:
        if not 0 <= label < classes:
            raise ArgumentError(f"{_NAME}: expected ids under {classes}, got {sorted(ids)}")
        mask[label] = 1
    call.give_values(_NAME, _NAME, (classes,), (1,), "uint8", bytes(mask))
