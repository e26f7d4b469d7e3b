"""detect's decode, from an object of `cullkit.decode` to C's options and anchors."""

import ctypes
import math
from typing import Any

from ._call import Call
from ._declaration import Settled, settled
from ._dlpack import CPU, item_size
from ._errors import ArgumentError, ArgumentTypeError
from ._frameworks import DLPack, framework_of, inspect, is_array, joined
from ._frameworks.base import dense_strides
from ._numbers import as_float64, flatten
from .decode import Anchors, Decode, Deltas

_NAME = "decode: anchors"


def check_decode(decode: Any) -> None:
    if not isinstance(decode, Decode):
        raise ArgumentTypeError(
            f"decode: expected an object of a class in cullkit.decode, got {decode!r}"
        )


def stacked(arrays: Any, module: Any) -> Any:
    """Joins them on their own device, since reading their values would wait for a GPU."""
    shapes = [list(each.shape) for each in arrays]
    if any(shape != shapes[0] for shape in shapes):
        raise ArgumentError(f"{_NAME}: expected arrays of one shape, got {shapes}")
    return module.stack(arrays)


def _give_anchors(call: Call, anchors: Any) -> None:
    # torchvision gives anchors and proposals as a list, with an array for each image.
    if isinstance(anchors, (list, tuple)) and anchors and all(map(is_array, anchors)):
        framework = framework_of(anchors[0], _NAME)
        if not isinstance(framework, DLPack):
            anchors = stacked(anchors, framework.module)
    anchors = joined(anchors, _NAME)
    if is_array(anchors):
        if call.device == CPU:
            return call.give("anchors", anchors, _NAME)
        (shape, strides, dtype, device, framework), address, _held = inspect(anchors, _NAME)
        if device != CPU:
            return call.give("anchors", anchors, _NAME)
        size, dense = item_size(dtype), dense_strides(shape, False)
        if strides == tuple([step * (size if framework.strides_in_bytes else 1) for step in dense]):
            data = ctypes.string_at(address, math.prod(shape) * size)  # far quicker than a list
            return call.give_values("anchors", _NAME, shape, dense, dtype, data)
    shape, values = flatten(anchors, _NAME)
    data = as_float64(values, _NAME)
    call.give_values("anchors", _NAME, shape, dense_strides(shape, False), "float64", data)


def _pair_up_sizes(call: Call, levels: int) -> None:
    """C takes [levels, A, 2]. YOLOv5 lists [levels, 2 * A], and one level may be just [A, 2]."""
    shape, strides, *_ = call.inputs[-1][2]
    if len(shape) != 2:
        return
    if shape[0] == levels and shape[1] % 2 == 0:
        outer, inner = strides
        call.restate_last("anchors", (levels, shape[1] // 2, 2), (outer, 2 * inner, inner))
    elif levels == 1 and shape[1] == 2:
        call.restate_last("anchors", (1, *shape), (0, *strides))


def settle_decode(call: Call, decode: Any) -> Settled:
    check_decode(decode)
    if isinstance(decode, (Anchors, Deltas)):
        _give_anchors(call, decode.anchors)
        if isinstance(decode, Anchors):
            _pair_up_sizes(call, len(decode.strides))
    return settled(**decode._fields())
