"""torchvision's `box_iou`, and its derivatives."""

import math
from typing import Any

import torch
from torch import Tensor

from .._overlap import box_overlap
from ._arguments import check_tensor
from ._autograd import as_node, when_tracked
from ._box_formats import COLUMNS, UPRIGHT, corners, for_library
from ._refusals import RefusedAxisError, RefusedTypeError, RefusedValueError
from ._register import operator
from ._rehearsal import check_one_device, rehearse


def _checked_batch(boxes1: Tensor, boxes2: Tensor, fmt: str) -> Any:
    """The leading axes of the result."""
    if fmt not in COLUMNS:
        raise RefusedValueError(f"fmt: expected {' or '.join(map(repr, COLUMNS))}, got {fmt!r}")
    check_one_device(boxes1=boxes1, boxes2=boxes2)
    for name, boxes in (("boxes1", boxes1), ("boxes2", boxes2)):
        if boxes.ndim < 2 or boxes.shape[-1] != COLUMNS[fmt]:
            raise RefusedAxisError(
                f"{name}: expected shape [..., N, {COLUMNS[fmt]}], got {list(boxes.shape)}"
            )
        if boxes.is_complex() or boxes.dtype == torch.bool:
            raise RefusedTypeError(f"{name}: expected floats or integers, got {boxes.dtype}")
    first, second = boxes1.shape[:-2], boxes2.shape[:-2]
    if not (first or second):
        return first
    try:
        return torch.broadcast_shapes(first, second)
    except (RuntimeError, ValueError):
        raise RefusedValueError(
            f"boxes2: expected leading axes that broadcast with {list(first)}, got {list(second)}"
        ) from None


def result_type(first: torch.dtype, second: torch.dtype) -> torch.dtype:
    common = torch.promote_types(first, second)
    if not common.is_floating_point:
        return torch.get_default_dtype()
    return torch.promote_types(common, torch.float32)


def _plain_iou(boxes1: Tensor, boxes2: Tensor, fmt: str, workspace: Any = None) -> Any:
    (first, box_format), (second, _) = for_library(boxes1, fmt), for_library(boxes2, fmt)
    return box_overlap(first, second, box_format=box_format, workspace=workspace)


def _fake(boxes1: Tensor, boxes2: Tensor, fmt: str) -> Tensor:
    batch = _checked_batch(boxes1, boxes2, fmt)
    rehearse(_plain_iou, *(each.new_empty((1, COLUMNS[fmt])) for each in (boxes1, boxes2)), fmt)
    shape = *batch, boxes1.shape[-2], boxes2.shape[-2]
    return boxes1.new_empty(shape, dtype=result_type(boxes1.dtype, boxes2.dtype))


def _vmap(registered: Any, boxes1: Tensor, boxes2: Tensor, fmt: str) -> Any:
    axes = max(boxes1.ndim, boxes2.ndim)
    if min(boxes1.ndim, boxes2.ndim) < 3:
        raise RefusedAxisError("vmap: expected samples of shape [..., N, K]")
    aligned = (
        each[(slice(None), *[None] * (axes - each.ndim))] for each in (boxes1, boxes2)
    )  # broadcasting pairs axes from the end, and the mapped axes must meet
    return registered(*aligned, fmt)


@operator(_fake, vmap=_vmap, differentiable=True)
def _box_iou(boxes1: Tensor, boxes2: Tensor, fmt: str) -> Tensor:
    batch, dtype = _checked_batch(boxes1, boxes2, fmt), result_type(boxes1.dtype, boxes2.dtype)
    if batch:
        boxes1, boxes2 = (
            each.expand(*batch, -1, -1).reshape(math.prod(batch), *each.shape[-2:])
            for each in (boxes1, boxes2)
        )
    overlaps: Tensor = _plain_iou(boxes1, boxes2, fmt).to(dtype)
    return overlaps.view(*batch, *overlaps.shape[1:]) if len(batch) > 1 else overlaps


def _differentiable_iou(boxes1: Tensor, boxes2: Tensor, fmt: str, dtype: torch.dtype) -> Tensor:
    """Finite everywhere, and constant where the library gives 0 for want of a finite union."""
    (low1, high1), (low2, high2) = (
        corners(torch.where(each.isfinite().all(-1, keepdim=True), each, 0).to(dtype), fmt)
        for each in (boxes1.unsqueeze(-2), boxes2.unsqueeze(-3))
    )

    def area(sides: Tensor) -> Tensor:
        width, height = sides.clamp(min=0).unbind(-1)
        return width * height

    shared = area(torch.minimum(high1, high2) - torch.maximum(low1, low2))
    union = area(high1 - low1) + area(high2 - low2) - shared
    is_defined = union.isfinite() & (union > 0)
    return torch.where(is_defined, shared, 0) / torch.where(is_defined, union, 1)


def _no_derivative(*_: Any) -> Any:
    raise RefusedTypeError("fmt: box_iou has no derivative for rotated boxes: detach them")


_rotated_node = as_node(_box_iou, lambda *_: None, _no_derivative, _no_derivative)


def _tracked(keys: Any, boxes1: Tensor, boxes2: Tensor, fmt: str) -> Any:
    """The library's values, with the derivatives of PyTorch's arithmetic."""
    if fmt not in UPRIGHT:
        return _rotated_node(keys, boxes1, boxes2, fmt)
    exact = _box_iou(boxes1.detach(), boxes2.detach(), fmt)
    formula = _differentiable_iou(boxes1, boxes2, fmt, exact.dtype)
    return exact + (formula - formula.detach())


when_tracked(_box_iou, _tracked, inputs=2)


def box_iou(boxes1: Tensor, boxes2: Tensor, fmt: str = "xyxy") -> Tensor:
    """`torchvision.ops.box_iou`. Gives 0 where a union is 0 or not finite."""
    check_tensor(boxes1, "boxes1")
    check_tensor(boxes2, "boxes2")
    if not isinstance(fmt, str):
        raise RefusedValueError(f"fmt: expected a format's name, got {fmt!r}")
    overlaps: Tensor = _box_iou(boxes1[None] if boxes1.ndim == 1 else boxes1, boxes2, fmt)
    return overlaps
