"""detect. No result tracks gradients."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _detect as detecting
from .._declaration import Arguments
from .._detect import Detections
from ._derived import Carried, at_most, derive


def _fake_detect(arguments: Arguments) -> list[Tensor]:
    head, boxes, slots = arguments["head"], arguments["boxes"], arguments["max_detections"]
    channels = detecting.classes_and_extras(head.shape, boxes is None, arguments)
    classes = channels if arguments["num_classes"] is None else arguments["num_classes"]
    if slots is None:
        count = head.shape[1 if arguments["layout"] == "channels_last" else 2]
        candidates = count * classes if arguments["multi_label"] else count
        slots = at_most(candidates, arguments["max_candidates"])
    shape = head.shape[0], slots
    real = torch.promote_types(head.dtype, torch.float32)
    box_real = real if boxes is None else torch.promote_types(boxes.dtype, torch.float32)
    results = [
        head.new_empty((*shape, detecting.box_columns(arguments["box_format"])), dtype=box_real),
        *(head.new_empty(shape, dtype=dtype) for dtype in (real, torch.int64, torch.int64)),
        head.new_empty(shape[:1], dtype=torch.int32),
    ]
    if arguments["return_extras"]:
        results.append(head.new_empty((*shape, channels - classes), dtype=real))
    return results


def _detached(value: Tensor | None) -> Tensor | None:
    return None if value is None else value.detach()


def _per_image(head: Tensor, value: Any) -> Tensor | None:
    if value is None or isinstance(value, Tensor):
        return None if value is None else value.detach()
    values = torch.tensor(value, dtype=torch.float64, device=head.device)
    return values.expand(head.shape[0], 2) if isinstance(value, tuple) else values


def _class_ids(class_filter: Any) -> list[int] | None:
    """A schema has no unions, so a filter that is not a tensor has an argument of its own."""
    if class_filter is None or isinstance(class_filter, Tensor):
        return None
    return detecting.wanted_classes(class_filter)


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
        "head": Carried(lambda head: head.detach()),
        "boxes": Carried(_detached),
        "class_filter": Carried(
            pack=lambda value: value if isinstance(value, Tensor) else None,
            unpack=lambda value, class_ids: value if class_ids is None else class_ids,
        ),
        "class_ids": Carried(_class_ids, annotation=Sequence[int] | None),
        **dict.fromkeys(("scale", "offset", "clip"), Carried(_per_image)),
    },
)
