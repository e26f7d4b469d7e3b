"""`nms` of a few boxes in NumPy arrays, where a planned call would mostly be Python's time.

Each image has its own number of boxes, so nothing that is kept here depends on that number. The
library checks the shapes, and whatever it refuses is left to the planned call, which says why.
"""

import ctypes
import functools
from ctypes import addressof, c_char
from typing import Any

from . import _dlpack
from ._declaration import Declaration
from ._errors import Error
from ._frameworks import BY_TYPE, Array, NumPy
from ._operator import Operator, operator_with
from ._values import import_numpy

_MOST_BOXES = 8192

_first_byte = c_char.from_buffer  # refuses an array that is strided, read-only or empty


class _Frame:
    """A struct of row-major tensors, with room for any result."""

    def __init__(self, operator: Operator, dtypes: dict[str, Any]) -> None:
        tensors = {
            field: _dlpack.describe((0, 0) if field == "boxes" else (0,), None, dtype, _dlpack.CPU)
            for field, dtype in (dtypes | {"indices": "int64"}).items()
        }
        tensors["counts"] = _dlpack.describe((), None, "int32", _dlpack.CPU)
        self.box_shape, self.score_shape = (ctypes.c_int64 * 2)(), (ctypes.c_int64 * 1)()
        for field, tensor in tensors.items():
            tensor.shape = self.box_shape if field == "boxes" else self.score_shape
        self.kept, self.count = import_numpy().empty(_MOST_BOXES, "int64"), ctypes.c_int32()
        tensors["indices"].data = self.kept.ctypes.data
        tensors["counts"].data = addressof(self.count)
        self.boxes, self.scores = tensors["boxes"], tensors["scores"]
        self.classes: Any = tensors.get("classes")
        struct = operator.tensors(tensors)
        self._held = operator, tensors, struct
        self.run = functools.partial(
            operator.run, operator.handle, addressof(struct), None, 0, None
        )


class _Frames:
    """For one combination of dtypes and options. Each run takes a frame, as threads share these."""

    def __init__(
        self, declared: Declaration, boxes: Any, scores: Any, classes: Any, *values: Any
    ) -> None:
        options = dict(zip(declared.options, values, strict=True))
        if options["index_dtype"] is not None or options["return_suppressors"]:
            raise TypeError("the result is not the usual one")
        if declared.key(values) is None:
            raise TypeError("an option may change")
        operator = operator_with("nms", _dlpack.CPU, **declared.fields(options, (_MOST_BOXES,)))
        dtypes = {"boxes": boxes, "scores": scores}
        dtypes |= {} if classes is None else {"classes": classes}
        self.another = functools.partial(_Frame, operator, dtypes)
        self.idle = [self.another()]


frames_for = functools.lru_cache(maxsize=64, typed=True)(_Frames)


def nms_of_few_boxes(
    declared: Declaration,
    option_values: tuple[Any, ...],
    boxes: Array,
    scores: Array,
    classes: Array | None,
) -> Array | None:
    """None leaves the call to a plan."""
    kind = type(boxes)
    if (
        type(BY_TYPE.get(kind)) is not NumPy
        or type(scores) is not kind
        or scores.size > _MOST_BOXES
    ):
        return None
    if classes is not None and (type(classes) is not kind or classes.shape != scores.shape):
        return None
    try:
        class_type = None if classes is None else classes.dtype
        frames = frames_for(declared, boxes.dtype, scores.dtype, class_type, *option_values)
    except (Error, RuntimeError, TypeError, ValueError):
        return None
    try:
        frame = frames.idle.pop()
    except IndexError:
        frame = frames.another()
    try:
        frame.box_shape[:], frame.score_shape[:] = boxes.shape, scores.shape
        frame.boxes.data = addressof(_first_byte(boxes))
        frame.scores.data = addressof(_first_byte(scores))
        if classes is not None:
            frame.classes.data = addressof(_first_byte(classes))
        return None if frame.run() else frame.kept[: frame.count.value].copy()
    except (TypeError, ValueError):
        return None
    finally:
        frames.idle.append(frame)
