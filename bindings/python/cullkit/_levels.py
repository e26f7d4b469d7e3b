"""detect's head, boxes, objectness and extras, each of which is one array or a list of levels."""

from typing import Any

from . import _raw
from ._call import Call
from ._errors import ArgumentError
from ._frameworks import BY_TYPE, inspect, is_array

_LEVELS = range(_raw.CULL_MAX_LEVELS)
# By argument: the C fields of its levels, in the order in which C counts quantised arrays.
SLOTS = {
    name: [f"{field}[{level}]" for level in _LEVELS]
    for name, field in (
        ("head", "levels"),
        ("boxes", "box_levels"),
        ("objectness", "objectness"),
        ("extras", "extras"),
    )
}
_NAMES = {name: [f"{name}[{level}]" for level in _LEVELS] for name in SLOTS}
_LISTS = (list, tuple)


def _is_levels(given: Any, name: str) -> bool:
    """Any other list is the values of one array."""
    if not (isinstance(given, _LISTS) and given and is_array(given[0])):
        return False
    axes = getattr(given[0], "ndim", None)
    if axes is None:
        axes = len(inspect(given[0], _NAMES[name][0])[0][0])
    return axes >= (2 if name == "objectness" else 3)


def refuse_levels(name: str, count: int) -> ArgumentError:
    return ArgumentError(f"{name}: expected at most {len(_LEVELS)} levels, got {count}")


def _give_levels(call: Call, levels: Any, name: str) -> None:
    if len(levels) > len(_LEVELS):
        raise refuse_levels(name, len(levels))
    for field, level, own_name in zip(SLOTS[name], levels, _NAMES[name], strict=False):
        call.give(field, level, own_name, True)


def give_head(call: Call, head: Any, boxes: Any) -> None:
    if type(head) not in BY_TYPE and _is_levels(head, "head"):
        _give_levels(call, head, "head")
    else:
        call.give("head" if boxes is None else "scores", head, "head", True)


def give_boxes(call: Call, boxes: Any) -> None:
    if type(boxes) not in BY_TYPE and _is_levels(boxes, "boxes"):
        _give_levels(call, boxes, "boxes")
    else:
        call.give("boxes", boxes, "boxes")


def give_channels(call: Call, array: Any, name: str) -> None:
    """For objectness and extras, of which C takes one array as a list of one."""
    if _is_levels(array, name):
        _give_levels(call, array, name)
    else:
        call.give(SLOTS[name][0], array, name, True)


def fields_of(name: str, given: Any) -> list[str]:
    """Those of the `given` C fields that hold this argument, level by level."""
    alone = {"head": ["head", "scores"], "boxes": ["boxes"]}.get(name, [])
    return [field for field in alone + SLOTS[name] if field in given]
