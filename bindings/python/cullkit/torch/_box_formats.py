"""Turns torchvision's box formats into the library's."""

import torch
from torch import Tensor

UPRIGHT = ("xyxy", "xywh", "cxcywh")
COLUMNS = dict.fromkeys(UPRIGHT, 4) | {"cxcywhr": 5, "xywhr": 5, "xyxyxyxy": 8}


def for_library(boxes: Tensor, fmt: str) -> tuple[Tensor, str]:
    """The boxes, and their `box_format`."""
    if fmt in UPRIGHT:
        return _emptied_if_inverted(boxes, fmt), fmt
    wide = torch.float32 if boxes.is_floating_point() else torch.float64
    return _centred(boxes.to(torch.promote_types(boxes.dtype, wide)), fmt), "cxcywhr"


def corners(boxes: Tensor, fmt: str) -> tuple[Tensor, Tensor]:
    """The low and the high corner of upright boxes."""
    first, second = boxes[..., :2], boxes[..., 2:]
    if fmt == "xyxy":
        return first, second
    return (first, first + second) if fmt == "xywh" else (first - second / 2, first + second / 2)


def _emptied_if_inverted(boxes: Tensor, fmt: str) -> Tensor:
    """To torchvision an inverted box overlaps nothing. The library would swap its corners."""
    if fmt != "xyxy":
        emptied = boxes.clone()
        emptied[..., 2:].clamp_(min=0)
        return emptied
    points = boxes.unflatten(-1, (2, 2))
    return torch.maximum(points, points[..., :1, :]).flatten(-2)


def _centred(boxes: Tensor, fmt: str) -> Tensor:
    """torchvision's angles are in degrees, and turn from +x toward -y."""
    if fmt == "xyxyxyxy":
        first, second, third, _ = boxes.split(2, -1)
        top, side = (second - first).unbind(-1), (third - second).unbind(-1)
        x, y = first.unbind(-1)
        width, height, angle = torch.hypot(*top), torch.hypot(*side), torch.atan2(top[1], top[0])
    else:
        x, y, width, height, degrees = boxes.unbind(-1)
        angle = -degrees.deg2rad()
    if fmt != "cxcywhr":  # x and y are the corner that the box turns about
        cos, sin = angle.cos(), angle.sin()
        x, y = x + (width * cos - height * sin) / 2, y + (width * sin + height * cos) / 2
    return torch.stack([x, y, width, height, angle], -1)
