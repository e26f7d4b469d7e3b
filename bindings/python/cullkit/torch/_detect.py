"""detect. No result tracks gradients."""

import torch
from torch import Tensor

from .. import _detect as detecting
from .._declaration import Arguments
from .._detections import Detections, arrays_of
from .._levels import SLOTS, fields_of
from ._derived import at_most, computed_in, derive
from ._detect_arguments import CARRIED, by_field, sizes_of
from ._rehearsal import check_one_device


def _fake_detect(arguments: Arguments) -> list[Tensor]:
    tensors = by_field(*[arguments[name] for name in SLOTS])
    check_one_device(**{_callers_name(field): tensor for field, tensor in tensors.items()})
    sizes, slots = sizes_of(tensors, arguments["decode"], arguments), arguments["max_detections"]
    if slots is None:
        candidates = sizes.boxes * sizes.classes if arguments["multi_label"] else sizes.boxes
        keeps_nothing = 0 in (arguments["max_per_level"], arguments["max_per_class"])
        slots = 0 if keeps_nothing else at_most(candidates, arguments["max_candidates"])
    head = tensors[fields_of("head", tensors)[0]]

    def floats(name: str, *axes: int) -> Tensor:
        source = next((tensors[field] for field in fields_of(name, tensors)), head)
        is_quantised = arguments["quantization"] is not None and source.dtype.itemsize == 1
        dtype = torch.float32 if is_quantised else computed_in(source)
        return head.new_empty((sizes.images, slots, *axes), dtype=dtype)

    results = [
        floats("boxes", sizes.box_columns),
        floats("head"),
        *(head.new_empty((sizes.images, slots), dtype=torch.int64) for _ in range(2)),
        head.new_empty((sizes.images,), dtype=torch.int32),
    ]
    if arguments["return_extras"]:
        results.append(floats("extras", sizes.extras))
    if arguments["keypoints"] is not None:
        results.append(floats("extras", *arguments["keypoints"]))
    return results


def _callers_name(field: str) -> str:
    return field.replace("box_levels", "boxes").replace("levels", "head")


def _as_detections(tensors: list[Tensor]) -> Detections:
    if tensors[-1].ndim == 4:
        return Detections(*tensors[:-1], keypoints=tensors[-1])  # type: ignore[misc]
    return Detections(*tensors)


detect = derive(
    detecting.detect,
    fake=_fake_detect,
    to_tensors=arrays_of,
    from_tensors=_as_detections,
    required="""head boxes num_classes multi_label max_candidates max_detections layout box_format
        has_objectness return_extras score_threshold iou_threshold class_agnostic metric
        angle_after_box sigmoid background_class class_filter class_ids scale offset clip
        iou_inclusive score_inclusive""",
    carried=CARRIED,
)
