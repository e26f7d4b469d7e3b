"""Scale, offset, clip and counts, from any of their forms to the [B] or [B, 2] that C takes."""

import functools
import struct
from typing import Any

from ._call import Call
from ._declaration import Settled
from ._dlpack import CPU
from ._errors import ArgumentError, Error
from ._frameworks import inspect, is_array, joined, tolist
from ._frameworks.base import Shape, dense_strides
from ._head import count_images, is_rotated
from ._letterbox import ImageSizes
from ._numbers import as_float64, flatten

_PAIRS = (tuple, ImageSizes)
_pack_one, _pack_two = struct.Struct("d").pack, struct.Struct("2d").pack


@functools.lru_cache(maxsize=256)
def _spread(
    shape: Shape, strides: Shape | None, images: int, flat_is_each_image: bool
) -> tuple[Shape, Shape] | None:
    """The shape and strides of the broadcast values, or None if they do not fit."""
    strides = dense_strides(shape, False) if strides is None else strides
    for_both = not shape or (flat_is_each_image if len(shape) == 1 else shape[1:] == (1,))
    wanted = (images,) if for_both else (images, 2)
    axes = list(zip(shape, strides, strict=True))[: 1 if for_both else None]
    axes[:0] = [(1, 0)] * (len(wanted) - len(axes))
    if len(axes) > 2 or any(
        size not in (1, own) for (size, _), own in zip(axes, wanted, strict=True)
    ):
        return None
    return wanted, tuple([0 if size == 1 else stride for size, stride in axes])


def _refusal(name: str, given: Any) -> ArgumentError:
    flat = "one for each image, a tuple (x, y)" if name == "scale" else "(x, y)"
    expected = f"a number, {flat}, or a pair for each image"
    return ArgumentError(f"{name}: expected {expected}, got {given!r}")


def give_per_image(call: Call, name: str, array: Any, decode: Settled | None) -> None:
    head = call.first_shape
    images = head[0] if len(head) >= 3 else 1
    if len(head) < 3 and decode is not None:
        images = count_images(head, call.shape_of("anchors"), decode.fields)
    give_pairs(call, name, array, images)


def give_pairs(call: Call, name: str, array: Any, images: int) -> None:
    """What a flat sequence means must not depend on its length, as a batch may hold two images."""
    # The usual forms skip the general reading, which costs a third of a small call.
    if type(array) is float:
        return call.give_values(name, name, (images,), (0,), "float64", _pack_one(array))
    if type(array) in _PAIRS and len(array) == 2 and type(array[0]) is type(array[1]) is float:
        return call.give_values(name, name, (images, 2), (0, 1), "float64", _pack_two(*array))
    flat_is_each_image = name == "scale" and not isinstance(array, tuple)
    array = joined(array, name)
    if is_array(array) and (call.device == CPU or inspect(array, name)[0][3] != CPU):
        call.give(name, array, name)
        shape, strides, *_ = call.inputs[-1][2]
        spread = _spread(tuple(shape), strides, images, flat_is_each_image)
        if spread is None:
            raise _refusal(name, array)
        return call.restate_last(name, *spread)
    try:
        shape, values = flatten(array, name)
        data = as_float64(values, name)
    except Error:
        raise _refusal(name, array) from None
    spread = _spread(shape, None, images, flat_is_each_image)
    if spread is None:
        raise _refusal(name, array)
    call.give_values(name, name, *spread, "float64", data)


def give_clip(call: Call, clip: Any, box_format: str, decode: Settled | None) -> None:
    if type(clip) is not ImageSizes or not is_rotated(box_format, decode.fields if decode else {}):
        give_per_image(call, "clip", clip, decode)


def give_counts(call: Call, counts: Any) -> None:
    """Follows the [B, M, 4] boxes or regions. One number serves every image."""
    is_on_host = is_array(counts) and call.device != CPU and inspect(counts, "counts")[0][3] == CPU
    call.give("counts", tolist(counts, "counts") if is_on_host else counts, "counts")
    boxes = call.shape_of("boxes") or call.shape_of("rois") or ()
    if len(boxes) >= 3 and not call.inputs[-1][2][0]:
        call.restate_last("counts", (boxes[0],), (0,))
