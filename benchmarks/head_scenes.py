"""Seeded raw outputs of detectors, as tensors on the CPU."""

from collections.abc import Sequence

import torch
from torch import Tensor

STRIDES, BINS = (8, 16, 32), 16
OBJECTS, CELLS_ACROSS_AN_OBJECT = 40, 4


def normal(seed: int, mean: float, deviation: float, *shape: int) -> Tensor:
    return torch.normal(mean, deviation, shape, generator=torch.Generator().manual_seed(seed))


def distance_levels(
    images: int, shape: tuple[int, int] = (640, 640), classes: int = 80, extras: int = 0
) -> list[Tensor]:
    """Levels of [B, 4 x 16 + C + extras, H, W]: a low floor of logits, and 40 objects.

    The 16 cells around an object's centre have its class, and bins that peak near its sides.
    """
    levels = [
        normal(stride, 0, 1, images, 4 * BINS + classes + extras, *(n // stride for n in shape))
        for stride in STRIDES
    ]
    for level in levels:
        level[:, 4 * BINS : 4 * BINS + classes].mul_(2).sub_(11)
    random, across = torch.Generator().manual_seed(0), CELLS_ACROSS_AN_OBJECT
    steps = torch.arange(across) - (across - 1) / 2
    towards = torch.stack(torch.meshgrid(steps, steps, indexing="xy"))
    for image in range(images):
        for number in range(OBJECTS):
            level = levels[number % 5 // 2][image]
            y, x = (int(torch.randint(n - across, (), generator=random)) for n in level.shape[1:])
            cells = level[:, y : y + across, x : x + across]
            half = 2 + 4 * torch.rand(2, 1, 1, generator=random)
            sides = torch.cat([half + towards, half - towards])
            sides += 0.5 * torch.randn(sides.shape, generator=random)
            bins = torch.arange(BINS)[:, None, None]
            cells[: 4 * BINS] = (6 - (bins - sides[:, None]) ** 2).clamp(min=-8).flatten(0, 1)
            cells[4 * BINS + number % classes] = 0.5 + torch.randn(across, across, generator=random)
    return levels


def scattered(levels: Sequence[Tensor]) -> list[Tensor]:
    """The same cells in a random order, so that no two candidates share their memory's lines."""
    random = torch.Generator().manual_seed(0)
    orders = [torch.randperm(level[0, 0].numel(), generator=random) for level in levels]
    return [
        level.flatten(2)[:, :, order].view(level.shape)
        for level, order in zip(levels, orders, strict=True)
    ]


def pyramid(
    images: int, channels: int, mean: float, deviation: float, strides: Sequence[int]
) -> list[Tensor]:
    """Levels of an 800 x 1344 input."""
    return [
        normal(
            channels + stride,
            mean,
            deviation,
            images,
            channels,
            -(-800 // stride),
            -(-1344 // stride),
        )
        for stride in strides
    ]


def pyramid_anchors(levels: Sequence[Tensor], strides: Sequence[int], each: int) -> Tensor:
    """[N, 4] corners by level, row, column and anchor, of sides about 4 to 8 strides."""
    aspect = torch.linspace(-0.35, 0.35, each).exp()
    halves = 3 * torch.stack([aspect, 1 / aspect], 1)
    corners = []
    for level, stride in zip(levels, strides, strict=True):
        rows, columns = level.shape[2:]
        cells = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).flip(1)[:, None]
        corners.append(torch.cat([cells - halves, cells + halves], 2).flatten(0, 1) * stride)
    return torch.cat(corners)
