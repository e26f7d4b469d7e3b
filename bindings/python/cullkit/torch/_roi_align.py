"""torchvision's roi_align, and the levels of its MultiScaleRoIAlign."""

from collections.abc import Mapping, Sequence, ValuesView
from typing import Any

import torch
from torch import Tensor

from . import _roi_align_operators as operators
from ._arguments import check_tensor, integer
from ._plain_values import pack_counts
from ._refusals import RefusedValueError
from ._tracing import traceable

_LISTS = (list, tuple)
_NUMBERS = (int, float)


def _levels(given: Any) -> list[Tensor]:
    if isinstance(given, Tensor):
        return [given]
    if not isinstance(given, (*_LISTS, Mapping, ValuesView)):
        check_tensor(given, "input")
        return [given]
    levels = list(given.values() if isinstance(given, Mapping) else given)
    if len(levels) == 0:
        raise RefusedValueError("input: expected a level or more, got none")
    for level in levels:
        check_tensor(level, "input")
    return levels


def _joined(boxes: Sequence[Tensor], first: Tensor) -> tuple[Tensor, list[int] | None]:
    """All the regions, and where each image's end."""
    if first.ndim == 4 and len(boxes) != first.shape[0]:
        raise RefusedValueError(
            f"boxes: expected a list with a tensor for each of {first.shape[0]} images, "
            f"got {len(boxes)}"
        )
    matrices, ends, total = [], [], 0
    for image, each in enumerate(boxes):
        check_tensor(each, "boxes")
        if each.ndim == 2 and each.shape[1] == 4:
            matrices.append(each)
        elif each.ndim not in (1, 2) or each.shape[0] != 0:
            raise RefusedValueError(f"boxes[{image}]: expected shape [K, 4], got {[*each.shape]}")
        total = total + each.shape[0]
        ends.append(total)
    if len(matrices) == 0:
        return first.new_empty((0, 5)), None
    return matrices[0] if len(matrices) == 1 else torch.cat(matrices), ends if len(
        ends
    ) > 1 else None


def _listed(given: Any) -> list[Any]:
    if isinstance(given, _NUMBERS):
        return [given]
    is_several = isinstance(given, _LISTS) or getattr(given, "ndim", 0) > 0
    return list(given) if is_several else [given]


def roi_align(
    input: Tensor | Sequence[Tensor] | Mapping[Any, Tensor],
    boxes: Tensor | Sequence[Tensor],
    output_size: int | Sequence[int],
    spatial_scale: float | Sequence[float] = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    counts: Any = None,
    canonical_size: float = 224,
    canonical_level: int = 4,
) -> Tensor:
    """`torchvision.ops.roi_align`, whose input's gradient has the same bits on every run.

    As in `cullkit.roi_align`, the input may be levels with a scale for each, and the boxes may be
    [B, M, 4] with counts. Boxes get no derivatives.
    """
    levels, image_ends = _levels(input), None
    if isinstance(boxes, _LISTS):
        if counts is not None:
            raise RefusedValueError("counts: expected None, as boxes has a tensor for each image")
        boxes, image_ends = _joined(boxes, levels[0])
    check_tensor(boxes, "boxes")
    result: Tensor = traceable(operators.roi_align)(
        levels,
        [integer(side, "output_size") for side in _listed(output_size)],
        boxes,
        None if counts is None else pack_counts(levels, counts),
        image_ends,
        _listed(spatial_scale),
        sampling_ratio,
        aligned,
        canonical_size,
        canonical_level,
    )
    return result
