"""Masks from prototypes beside PyTorch and torch.compile, and pasting beside torchvision."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import cullkit
import scenes
import torch
import torch.nn.functional as F
from head_scenes import normal
from table import Row
from timing import call_us, floor_us, gpu_us, times_us
from torch import Tensor
from torchvision.models.detection.roi_heads import paste_masks_in_image


class Masks(NamedTuple):
    masks: int
    shape: tuple[int, int]
    format: str = "dense"
    large: bool = False  # each box spans over half of each side
    images: int = 1
    dtype: torch.dtype = torch.float32
    prototypes: tuple[int, int, int] = (32, 160, 160)
    channels_last: bool = False


MIXED = {
    "masks-20x640": Masks(20, (640, 640)),
    "masks-100x640": Masks(100, (640, 640)),
    "masks-100x1080": Masks(100, (1080, 1920)),
    "masks-20x640-large": Masks(20, (640, 640), large=True),
    "masks-100x640-large": Masks(100, (640, 640), large=True),
    "masks-3x2160-large": Masks(3, (2160, 3840), large=True),
    "masks-100x640-bits": Masks(100, (640, 640), "bits"),
    "masks-100x640-labels": Masks(100, (640, 640), "labels"),
    "masks-100x640-cl": Masks(100, (640, 640), channels_last=True),
    "masks-b8-30x375-f16": Masks(30, (375, 499), images=8, dtype=torch.float16),
    "masks-300x138": Masks(300, (138, 138), prototypes=(32, 138, 138)),
}
PASTED = {
    "paste-100x800": Masks(100, (800, 1333)),
    "paste-100x800-large": Masks(100, (800, 1333), large=True),
    "paste-100x800-bits": Masks(100, (800, 1333), "bits"),
    "paste-100x800-labels": Masks(100, (800, 1333), "labels"),
    "paste-10x427": Masks(10, (427, 640)),
}


def boxes_of(work: Masks) -> Tensor:
    height, width = work.shape
    count = work.images * work.masks
    if not work.large:
        return torch.from_numpy(scenes.clustered(count, 1, height).boxes)
    margins = torch.rand(count, 4, generator=torch.Generator().manual_seed(0)) / 4
    margins[:, 2:] = 1 - margins[:, 2:]
    return margins * torch.tensor([width, height, width, height])


def formatted(dense: Tensor, format: str) -> Tensor:
    if format == "bits":
        eights = F.pad(dense, (0, -dense.shape[-1] % 8)).unflatten(-1, (-1, 8))
        places = torch.arange(7, -1, -1, device=dense.device, dtype=torch.uint8)
        return torch.sum(eights.to(torch.uint8) << places, -1, dtype=torch.uint8)
    if format == "labels":
        count = dense.shape[-3]
        numbers = torch.arange(count, device=dense.device, dtype=torch.int32)[:, None, None]
        first = torch.where(dense, numbers, count).amin(-3)
        return torch.where(first < count, first, -1)
    return dense


def mixed_in_pytorch(prototypes: Tensor, weights: Tensor, boxes: Tensor, work: Masks) -> Tensor:
    mixes = (weights @ prototypes.flatten(2)).unflatten(2, prototypes.shape[2:])
    values = F.interpolate(mixes, work.shape, mode="bilinear")
    rows, columns = (torch.arange(side, device=values.device) for side in work.shape)
    x1, y1, x2, y2 = boxes[..., None, None].unbind(2)
    inside = (x1 <= columns) & (columns < x2) & (y1 <= rows[:, None]) & (rows[:, None] < y2)
    return formatted((values > 0) & inside, work.format)


def check(name: str, ours: Tensor, theirs: Tensor) -> None:
    """Rounding moves only the few pixels that lie on the threshold."""
    if (ours != theirs).sum() > 1e-4 * ours.numel():
        raise SystemExit(f"{name}: cullkit's masks are not the peer's")


def mixed_call(work: Masks, device: str) -> partial[Tensor]:
    form = torch.channels_last if work.channels_last else torch.contiguous_format
    prototypes = normal(0, 0, 1, work.images, *work.prototypes)
    prototypes = prototypes.to(device, work.dtype, memory_format=form)
    weights = normal(1, 0, 1, work.images, work.masks, work.prototypes[0]).to(device, work.dtype)
    boxes = boxes_of(work).view(work.images, -1, 4).to(device)
    return partial(cullkit.masks, prototypes, weights, boxes, work.shape, format=work.format)


def pasted_call(work: Masks, device: str) -> partial[Tensor]:
    small = normal(0, 0, 1, work.masks, 1, 28, 28).to(device)
    boxes = boxes_of(work).clamp(0, None if work.large else work.shape[0] - 1).to(device)
    return partial(cullkit.paste_masks, small, boxes, work.shape, format=work.format)


def measure_mixed(name: str, device: str) -> Row:
    ours = mixed_call(MIXED[name], device)
    prototypes, weights, boxes, _ = ours.args
    check(name, ours(), mixed_in_pytorch(prototypes.float(), weights.float(), boxes, MIXED[name]))
    theirs = partial(mixed_in_pytorch, prototypes, weights, boxes, MIXED[name])
    calls: dict[str, Callable[[], object]] = {"cullkit": ours, "PyTorch": theirs}
    if device == "cuda":
        torch.compiler.reset()
        calls["torch.compile"] = torch.compile(theirs, dynamic=False)
    times = times_us(calls, device)
    row = {column: f"{time:.0f}" for column, time in times.items()}
    if device == "cuda":
        row["floor"] = f"{floor_us(prototypes.nbytes + ours().nbytes):.0f}"
    own = times.pop("cullkit")
    return row | {"speed-up": f"{min(times.values()) / own:.1f}x"}


def measure_pasted(name: str, device: str) -> Row:
    """torchvision's loop waits for the GPU, so the two are compared as calls."""
    ours = pasted_call(PASTED[name], device)

    def theirs() -> Tensor:
        return formatted(paste_masks_in_image(*ours.args)[:, 0] > 0.5, PASTED[name].format)

    check(name, ours(), theirs())
    own, peer = call_us([ours, theirs], device)
    row = {"cullkit call": f"{own:.0f}", "torchvision call": f"{peer:.0f}"}
    row["speed-up"] = f"{peer / own:.0f}x"
    if device == "cuda":
        row |= {"GPU time": f"{gpu_us(ours):.0f}", "floor": f"{floor_us(ours().nbytes):.0f}"}
    return row


def mixed_rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    for name in MIXED:
        if name.startswith(prefixes):
            yield {"workload": name} | measure_mixed(name, device)


def pasted_rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    for name in PASTED:
        if name.startswith(prefixes):
            yield {"workload": name} | measure_pasted(name, device)


SUITES = (mixed_rows, pasted_rows)
