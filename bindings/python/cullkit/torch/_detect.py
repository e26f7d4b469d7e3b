"""detect. No result tracks gradients."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _detect as detecting
from .._class_filter import wanted_classes
from .._declaration import Arguments
from .._detect import Detections
from .._head import DEFAULT_LAYOUT, Head, box_columns
from ._derived import Carried, at_most, derive


def _sizes(head: Tensor, boxes: Tensor | None, options: Arguments) -> Head:
    return Head(head.shape, None if boxes is None else boxes.shape, options)


def _computed_in(tensor: Tensor) -> torch.dtype:
    is_narrow = tensor.is_floating_point() and tensor.dtype != torch.float64
    return torch.float32 if is_narrow else torch.float64


def _fake_detect(arguments: Arguments) -> list[Tensor]:
    head, boxes, slots = arguments["head"], arguments["boxes"], arguments["max_detections"]
    sizes = _sizes(head, boxes, arguments)
    if slots is None:
        candidates = sizes.boxes * sizes.classes if arguments["multi_label"] else sizes.boxes
        slots = at_most(candidates, arguments["max_candidates"])
    shape = sizes.images, slots
    real, box_real = _computed_in(head), _computed_in(head if boxes is None else boxes)
    results = [
        head.new_empty((*shape, box_columns(arguments["box_format"])), dtype=box_real),
        *(head.new_empty(shape, dtype=dtype) for dtype in (real, torch.int64, torch.int64)),
        head.new_empty(shape[:1], dtype=torch.int32),
    ]
    if arguments["return_extras"]:
        results.append(head.new_empty((*shape, sizes.extras), dtype=real))
    return results


def _per_image(head: Tensor, value: Any) -> Tensor | None:
    if value is None or isinstance(value, Tensor):
        return value
    # A compiled graph has the values as its own constants. Otherwise a copy to a GPU would wait,
    # so they stay on the host, and the operator sends them with its kernels.
    device = head.device if torch.compiler.is_compiling() else "cpu"
    values = torch.tensor(value, dtype=torch.float64, device=device)
    return values[None] if isinstance(value, tuple) and values.ndim == 1 else values


def _class_ids(
    class_filter: Any,
    head: Tensor,
    boxes: Tensor | None,
    num_classes: int | None,
    layout: str,
    box_format: str,
    has_objectness: bool,
) -> list[int] | None:
    """A schema has no unions, so a filter that is not a tensor has an argument of its own."""
    if class_filter is None or isinstance(class_filter, Tensor):
        return None
    options = {
        "num_classes": num_classes,
        "layout": layout,
        "box_format": box_format,
        "has_objectness": has_objectness,
    }
    return wanted_classes(class_filter, _sizes(head, boxes, options).classes)


def _unless_ids(class_filter: Tensor | None) -> Tensor | None:
    """Ids are checked by their values."""
    return class_filter if class_filter is not None and class_filter.dtype == torch.bool else None


def _maybe_unstated(value: str) -> str:
    """An operator cannot tell its default from the same text, so it warns of both."""
    return DEFAULT_LAYOUT if value == DEFAULT_LAYOUT else value


def _as_detections(tensors: list[Tensor]) -> Detections:
    return Detections(*tensors)


detect = derive(
    detecting.detect,
    fake=_fake_detect,
    to_tensors=detecting.arrays_of,
    from_tensors=_as_detections,
    required="""head boxes num_classes multi_label max_candidates max_detections layout box_format
        has_objectness return_extras score_threshold iou_threshold class_agnostic metric
        angle_after_box sigmoid background_class class_filter class_ids scale offset clip
        iou_inclusive score_inclusive""",
    carried={
        "layout": Carried(lambda layout: layout, _maybe_unstated),
        "class_filter": Carried(
            pack=lambda value: value if isinstance(value, Tensor) else None,
            unpack=lambda value, class_ids: value if class_ids is None else class_ids,
            rehearsed=_unless_ids,
        ),
        "class_ids": Carried(_class_ids, annotation=Sequence[int] | None),
        **dict.fromkeys(("scale", "offset", "clip"), Carried(_per_image)),
    },
)
