"""Turns vmap's axis into more images or more rows, so that one run serves all of it."""

import math

import jax
import jax.numpy as jnp

from .. import _raw
from .._frameworks.base import Shape
from .._nms import per_box_shape

# By C field: an operand, and whether it has vmap's axis in front of its own.
Inputs = dict[str, tuple[jax.Array, bool]]
# By C field: an operand's shape in the one run. Any field that is left out is shared.
_Shapes = dict[str, Shape]

_FLAT = ("scale", "offset", "clip", "objectness")  # the rest of detect's have 3 axes in a batch


def _nms_shapes(shapes: _Shapes, size: int, images: int) -> _Shapes:
    boxes = shapes["boxes"]
    per_box = size * images, per_box_shape(boxes)[-1]
    own = {"boxes": (*per_box, boxes[-1]), "valid_counts": per_box[:1]}
    return {field: own.get(field, per_box) for field in shapes}


def _detect_shapes(shapes: _Shapes, size: int, images: int, shared: set[str]) -> _Shapes | None:
    head = next(iter(shapes.values()))
    if len(head) < 3 and (images > 1 or len(head) < 2 or 1 in head):  # its axes are then inferred
        return None
    joined = {}
    for field in shapes.keys() - shared:
        shape, is_flat = shapes[field], field.partition("[")[0] in _FLAT
        has_batch = shape[:1] == (images,) and (images > 1 or is_flat or len(shape) >= 3)
        if images > 1 and (not has_batch or (field == "anchors" and len(shape) < 3)):
            return None
        joined[field] = size * images, *shape[has_batch:]
    return joined


def _shared_by_images(options: bytes, inputs: Inputs) -> set[str]:
    shared = {"class_filter", "score_thresholds"}
    if "anchors" in inputs:
        anchors, mapped = inputs["anchors"]
        are_boxes = (
            _raw.cull_detect_options.from_buffer_copy(options).decode == _raw.CULL_DECODE_DELTAS
        )
        if not (are_boxes and (mapped or (anchors.ndim >= 3 and len(anchors) > 1))):
            shared.add("anchors")
    return shared


def as_one_batch(
    operator: str, options: bytes, size: int, images: int, inputs: Inputs
) -> list[jax.Array] | None:
    """The operands of that run, or None if vmap varies something that a batch must share."""
    shapes = {field: array.shape[mapped:] for field, (array, mapped) in inputs.items()}
    joined: _Shapes | None
    if operator == "sort":
        joined = {field: (size, *shape) for field, shape in shapes.items()}
    elif math.prod(next(iter(shapes.values()))) == 0:  # an empty input may have any shape
        return None
    elif operator == "nms":
        joined = _nms_shapes(shapes, size, images)
    else:
        joined = _detect_shapes(shapes, size, images, _shared_by_images(options, inputs))
    if joined is None or any(mapped and name not in joined for name, (_, mapped) in inputs.items()):
        return None
    return [
        jnp.broadcast_to(array, (size, *shapes[field])).reshape(joined[field])
        if field in joined
        else array
        for field, (array, _) in inputs.items()
    ]
