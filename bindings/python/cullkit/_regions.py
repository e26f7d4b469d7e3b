"""RoIAlign's regions, which may be a list with an array for each image."""

import struct
from collections.abc import Sequence
from typing import Any

from ._call import Call
from ._errors import ArgumentError, ArgumentTypeError
from ._frameworks import BY_TYPE, UNREADABLE, DLPack, framework_of, is_array, tolist
from ._values import as_array


def _joinable(boxes: Any, name: str) -> Any:
    """A list's values become a NumPy array, as do those of a library that cannot join arrays."""
    if is_array(boxes) and not isinstance(framework_of(boxes, name), DLPack):
        return boxes
    return as_array(tolist(boxes, name), name, True)


def _is_for_each_image(rois: Any) -> bool:
    """Any other list is the rows of one array."""
    if not (isinstance(rois, (list, tuple)) and rois):
        return False
    shape = _joinable(rois[0], "rois").shape
    return len(shape) >= 2 or 0 in shape


def _count_boxes(shape: Sequence[int], image: int) -> int:
    if (len(shape) == 2 and shape[1] == 4) or (len(shape) in (1, 2) and shape[0] == 0):
        return shape[0]
    raise ArgumentError(f"rois[{image}]: expected shape [K, 4], got {list(shape)}")


def _joined(arrays: list[Any]) -> Any:
    framework = framework_of(arrays[0], "rois")
    for boxes in arrays:
        if BY_TYPE.get(type(boxes)) is not framework:
            raise ArgumentTypeError("rois: expected a list of one framework's arrays")
    try:
        return framework.concatenate(arrays)
    except UNREADABLE as error:
        raise ArgumentTypeError(f"rois: cannot join these arrays: {error}") from None


def _give_each_image(call: Call, rois: Sequence[Any]) -> None:
    """Joins the arrays on their own device. Their lengths are known on the host."""
    filled, ends, total, are_values = [], [], 0, True
    for image, given in enumerate(rois):
        boxes = _joinable(given, "rois")
        if count := _count_boxes(boxes.shape, image):
            filled.append(boxes)
            total += count
            are_values = are_values and boxes is not given
        ends.append(total)
    if not filled:
        call.give_values("rois", "rois", (0, 4), (4, 1), "float64", bytes(8))
    elif are_values:
        data = _joined(filled).astype("float64").tobytes()
        call.give_values("rois", "rois", (total, 4), (4, 1), "float64", data)
    else:
        call.give("rois", filled[0] if len(filled) == 1 else _joined(filled), "rois")
    if len(ends) > 1:
        data = struct.pack(f"{len(ends)}q", *ends)
        call.give_values("image_ends", "rois", (len(ends),), (1,), "int64", data)


def give_rois(call: Call, rois: Any, maps: Sequence[int], *beside: Any) -> None:
    """`beside` is the other arguments that say which image a region belongs to."""
    if not _is_for_each_image(rois):
        return call.give("rois", rois, "rois")
    for name, given in zip(("batch_indices", "image_ends", "counts"), beside, strict=True):
        if given is not None:
            if name == "counts" and not is_array(rois[0]):  # the values of [B, M, 4]
                return call.give("rois", rois, "rois")
            raise ArgumentError(f"{name}: expected None, as rois has an array for each image")
    if len(maps) == 4 and len(rois) != maps[0]:  # the library refuses other maps
        raise ArgumentError(
            f"rois: expected a list with an array for each of {maps[0]} images, got {len(rois)}"
        )
    _give_each_image(call, rois)
