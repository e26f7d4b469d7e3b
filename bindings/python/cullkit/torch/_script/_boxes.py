"""The replacements for `torchvision.ops` in TorchScript."""

# mypy: disable-error-code="valid-type"
# In a script, a union with float takes no int unless it names that too.
# ruff: noqa: PYI041

import torch
from torch import Tensor
from torch._jit_internal import BroadcastingList1


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    kept: Tensor = torch.ops.cullkit.nms(boxes, scores, None, iou_threshold)
    return kept


def batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Tensor:
    kept: Tensor = torch.ops.cullkit.nms(boxes, scores, idxs, iou_threshold)
    return kept


def box_iou(boxes1: Tensor, boxes2: Tensor, fmt: str = "xyxy") -> Tensor:
    rows = boxes1[None] if boxes1.dim() == 1 else boxes1
    overlaps: Tensor = torch.ops.cullkit.box_iou(rows, boxes2, fmt)
    return overlaps


def _levels(input: Tensor | list[Tensor] | dict[str, Tensor]) -> list[Tensor]:
    if isinstance(input, Tensor):
        return [input]
    if isinstance(input, list):
        return input
    return list(input.values())


def _joined(boxes: list[Tensor], first: Tensor) -> tuple[Tensor, list[int]]:
    """All the regions, and where each image's end."""
    if len(boxes) != first.size(0):
        raise ValueError(
            f"boxes: expected a list with a tensor for each of {first.size(0)} images, "
            f"got {len(boxes)}"
        )
    matrices: list[Tensor] = []
    ends: list[int] = []
    total = 0
    for image, each in enumerate(boxes):
        if each.dim() == 2 and each.size(1) == 4:
            matrices.append(each)
        elif each.dim() not in [1, 2] or each.size(0) != 0:
            raise ValueError(f"boxes[{image}]: expected shape [K, 4], got {each.size()}")
        total += each.size(0)
        ends.append(total)
    return torch.cat(matrices) if len(matrices) > 0 else first.new_empty((0, 4)), ends


def roi_align(
    input: Tensor | list[Tensor] | dict[str, Tensor],
    boxes: Tensor | list[Tensor],
    output_size: BroadcastingList1[int],
    spatial_scale: float | int | list[float] = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    counts: Tensor | None = None,
    canonical_size: float | int = 224.0,
    canonical_level: int = 4,
) -> Tensor:
    levels = _levels(input)
    image_ends: list[int] | None = None
    if isinstance(boxes, Tensor):
        rois = boxes
    else:
        if counts is not None:
            raise ValueError("counts: expected None, as boxes has a tensor for each image")
        rois, image_ends = _joined(boxes, levels[0])
    scales = spatial_scale if isinstance(spatial_scale, list) else [_real(spatial_scale)]
    regions: Tensor = torch.ops.cullkit.roi_align(
        levels, output_size, rois, counts, image_ends, scales, sampling_ratio, aligned,
        _real(canonical_size), canonical_level,
    )  # fmt: skip
    return regions


def _real(number: float | int) -> float:
    return float(number) if isinstance(number, int) else number
