"""Pooling beside PyTorch, torch.compile and cuDNN, and beside a copy of as many bytes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean
from typing import Any

import cudnn
import cullkit
import torch
import torch.nn.functional as F
from table import Row
from timing import floor_us, times_us

Calls = dict[str, Callable[[], Any]]


@dataclass(frozen=True)
class Workload:
    kind: str
    shape: tuple[int, ...]
    window: tuple[int, ...]  # kernel, stride and padding; if adaptive, the output's size
    dtype: torch.dtype = torch.float32
    channels_last: bool = False
    indices: bool = False

    def input(self, device: str) -> torch.Tensor:
        x = torch.randn(self.shape, device=device).to(self.dtype)
        return x.movedim(1, -1).contiguous().movedim(-1, 1) if self.channels_last else x

    def bound(self, function: Callable[..., Any], indices: bool) -> Callable[[torch.Tensor], Any]:
        options = {"return_indices": True} if indices else {}
        return lambda x: function(x, *self.window, **options)

    @property
    def ours(self) -> Any:
        return getattr(cullkit, f"{self.kind}_pool")

    @property
    def pytorchs(self) -> Any:
        return getattr(F, f"{self.kind}_pool{len(self.shape) - 2}d")


HALF = torch.float16
VIDEO, RESNET = (8, 64, 16, 112, 112), (128, 64, 112, 112)
MAIN = {
    "max3d-unet": Workload("max", (2, 32, 128, 128, 128), (2, 2, 0), indices=True),
    "max3d-video": Workload("max", VIDEO, (3, 2, 1), indices=True),
    "max3d-video-f16-cl": Workload("max", VIDEO, (3, 2, 1), HALF, channels_last=True),
    "max3d-same": Workload("max", (8, 192, 16, 28, 28), (3, 1, 1)),
    "max2d-resnet": Workload("max", RESNET, (3, 2, 1)),
    "max2d-resnet-f16-cl": Workload("max", RESNET, (3, 2, 1), HALF, channels_last=True),
    "max2d-sppf-f16": Workload("max", (128, 512, 20, 20), (5, 1, 2), HALF),
    "max2d-spp13": Workload("max", (64, 512, 20, 20), (13, 1, 6)),
    "avg2d": Workload("avg", (128, 128, 56, 56), (2, 2, 0)),
    "avg3d": Workload("avg", VIDEO, (3, 2, 1)),
    "global-avg-f16": Workload("adaptive_avg", (512, 2048, 7, 7), (1,), HALF),
    "adaptive-max3d": Workload("adaptive_max", VIDEO, (7,), indices=True),
}
ODD = {
    "odd-111": Workload("max", (128, 64, 111, 111), (3, 2, 0)),
    "odd-111-f16": Workload("max", (128, 64, 111, 111), (3, 2, 1), HALF),
    "odd-3-channels-cl": Workload("max", (256, 3, 333, 333), (3, 2, 1), channels_last=True),
    "odd-window-5-3": Workload("max", (64, 64, 111, 111), (5, 3, 2), indices=True),
    "odd-window-7-cl": Workload("avg", (64, 256, 37, 37), (7, 1, 3), channels_last=True),
    "odd-1d": Workload("max", (64, 128, 8001), (4, 4, 0)),
    "odd-adaptive": Workload("adaptive_avg", (64, 512, 45, 45), (6,)),
    "odd-global": Workload("adaptive_avg", (4, 3, 2001, 2001), (1,)),
    "odd-global-cl": Workload("adaptive_avg", (64, 240, 57, 57), (1,), HALF, channels_last=True),
}
BACKWARD = (
    "max3d-unet",
    "max3d-video",
    "max2d-resnet",
    "avg3d",
    "max2d-resnet-f16-cl",
    "odd-111",
    "odd-window-5-3",
    "max2d-sppf-f16",
    "max2d-spp13",
)
UNPOOL = {
    "unpool-112": RESNET,
    "unpool-224": (16, 64, 224, 224),
    "unpool-360x480": (8, 64, 360, 480),
}


def compare(name: str, calls: Calls, inputs: list[torch.Tensor], device: str) -> tuple[Row, float]:
    """Checks cullkit against PyTorch. Also gives the speed-up over the fastest peer."""
    found = calls["cullkit"]()
    exact = {"rtol": 0, "atol": 0} if "max" in name and "backward" not in name else {}
    torch.testing.assert_close(found, calls["PyTorch"](), **exact)  # type: ignore[arg-type]
    times = times_us(calls, device)
    speed_up = min(time for peer, time in times.items() if peer != "cullkit") / times["cullkit"]
    row = {"workload": name, "speed-up": f"{speed_up:.2f}x"}
    if device == "cuda":
        outputs = found if isinstance(found, tuple) else (found,)
        moved = sum(tensor.nbytes for tensor in (*inputs, *outputs))
        row["of copy speed"] = f"{floor_us(moved) / times['cullkit']:.0%}"
    return row | {peer: f"{time:.0f}" for peer, time in times.items()}, speed_up


def forward_calls(work: Workload, x: torch.Tensor) -> Calls:
    theirs = work.bound(work.pytorchs, work.indices)
    calls: Calls = {
        "cullkit": partial(work.bound(work.ours, work.indices), x),
        "PyTorch": partial(theirs, x),
    }
    if x.is_cuda:
        torch.compiler.reset()
        calls["torch.compile"] = partial(torch.compile(theirs, dynamic=False), x)
    if x.is_cuda and x.dim() > 3 and len(work.window) == 3 and not work.indices:
        expected = theirs(x)
        y = torch.empty_like(expected)
        calls["cuDNN"] = cudnn.pooling(x, y, work.kind == "avg", *work.window)
        torch.testing.assert_close(calls["cuDNN"](), expected)
    return calls


def forward_rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    for group in (MAIN, ODD):
        ratios = []
        for name, work in group.items():
            if f"pool-{name}".startswith(prefixes):
                x = work.input(device)
                row, speed_up = compare(name, forward_calls(work, x), [x], device)
                ratios.append(speed_up)
                yield row
        if len(ratios) == len(group):
            yield {"workload": "geometric mean", "speed-up": f"{geometric_mean(ratios):.2f}x"}


def backward_calls(work: Workload, x: torch.Tensor) -> tuple[Calls, list[torch.Tensor]]:
    """Also gives what they read."""
    axes = x.dim() - 2
    window = [[value] * axes for value in work.window]
    pooled = work.bound(work.pytorchs, work.kind == "max")(x)
    if work.kind == "max":
        read = [pooled[0].mul(4).round(), pooled[1]]  # sums of whole numbers are exact
        theirs = getattr(torch.ops.aten, f"max_pool{axes}d_with_indices_backward")
        rest: tuple[Any, ...] = ([1] * axes, False, read[1])
    else:
        read = [pooled]
        theirs = getattr(torch.ops.aten, f"avg_pool{axes}d_backward")
        rest = (False, True, None)
    ours = getattr(cullkit, f"{work.kind}_pool_backward")
    return {
        "cullkit": partial(ours, *read, x.shape, *work.window),
        "PyTorch": partial(theirs, read[0], x, *window, *rest),
    }, read


def backward_rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    for name in BACKWARD:
        if f"pool-backward-{name}".startswith(prefixes):
            work = (MAIN | ODD)[name]
            yield compare(f"backward-{name}", *backward_calls(work, work.input(device)), device)[0]
    for name, shape in UNPOOL.items():
        if not f"pool-{name}".startswith(prefixes):
            continue
        read = F.max_pool2d(torch.randn(shape, device=device), 2, return_indices=True)
        calls: Calls = {
            "cullkit": partial(cullkit.max_unpool, *read, shape),
            "PyTorch": partial(F.max_unpool2d, *read, [2, 2]),
        }
        yield compare(name, calls, list(read), device)[0]


def onnx_unpool_rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    """PyTorch has indices within a plane, and so its own."""
    layouts = {"": torch.contiguous_format, "-cl": torch.channels_last}
    window: dict[str, Any] = {"kernel_shape": [2, 2], "strides": [2, 2]}
    for suffix, layout in layouts.items():
        name = f"unpool-onnx-224{suffix}"
        if not f"pool-{name}".startswith(prefixes):
            continue
        x = torch.randn(UNPOOL["unpool-224"], device=device).contiguous(memory_format=layout)
        read = cullkit.onnx.max_pool(x, **window, return_indices=True)
        calls: Calls = {
            "cullkit": partial(cullkit.onnx.max_unpool, *read, **window),
            "PyTorch": partial(F.max_unpool2d, *F.max_pool2d(x, 2, return_indices=True), [2, 2]),
        }
        yield compare(name, calls, list(read), device)[0]


SUITES = (forward_rows, backward_rows, onnx_unpool_rows)
