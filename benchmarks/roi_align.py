"""RoIAlign and its backward pass, beside torchvision, and on the CPU onnxruntime too."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import cullkit
import onnx
import onnxruntime
import scenes
import torch
from head_scenes import normal
from table import Row
from timing import call_us, floor_us, gpu_us, times_us
from torch import Tensor
from torchvision import ops

SIDE = 800  # of the images that the regions lie in


class Regions(NamedTuple):
    shape: tuple[int, int, int, int]
    regions: int
    bins: int
    samples: int = 2
    channels_last: bool = False
    dtype: torch.dtype = torch.float32
    growth: float = 1  # of each region about its centre
    per_object: int = 1


MAP = (2, 256, 200, 200)
WORKLOADS = {
    "roi-box": Regions(MAP, 2000, 7),
    "roi-mask": Regions(MAP, 200, 14),
    "roi-box-cl": Regions(MAP, 2000, 7, channels_last=True),
    "roi-mask-cl": Regions(MAP, 200, 14, channels_last=True),
    "roi-box-adaptive": Regions(MAP, 2000, 7, 0),
    "roi-box-adaptive-cl": Regions(MAP, 2000, 7, 0, channels_last=True),
    "roi-box-f16": Regions(MAP, 2000, 7, dtype=torch.float16),
    "roi-box-f16-cl": Regions(MAP, 2000, 7, channels_last=True, dtype=torch.float16),
    "roi-mask-f64": Regions(MAP, 200, 14, dtype=torch.float64),
    "roi-piled": Regions(MAP, 1024, 7, per_object=128),
    "roi-c4": Regions((1, 1024, 50, 50), 300, 14, 0, growth=3),
    "roi-few": Regions((1, 96, 100, 100), 10, 7),
    "roi-targets": Regions((16, 1, 800, 800), 256, 28, 0, growth=3),
    "roi-crops": Regions((2, 3, 800, 800), 64, 224, 1, growth=2),
    "roi-enlarged": Regions((1, 3, 512, 512), 8, 112, 0),
}
SCALES = [1 / 4, 1 / 8, 1 / 16, 1 / 32]
PYRAMIDS = {"roi-pyramid": False, "roi-pyramid-cl": True}  # whether it is channels-last


def map_of(shape: tuple[int, ...], channels_last: bool, device: str, dtype: torch.dtype) -> Tensor:
    form = torch.channels_last if channels_last else torch.contiguous_format
    return normal(0, 0, 1, *shape).to(device, dtype, memory_format=form)


def rois_of(work: Regions, device: str) -> Tensor:
    near, far = torch.from_numpy(scenes.clustered(work.regions, work.per_object, SIDE).boxes).chunk(
        2, 1
    )
    margin = (far - near) * (work.growth - 1) / 2
    images = torch.arange(work.regions)[:, None] % work.shape[0]
    return torch.cat([images, near - margin, far + margin], 1).to(device, work.dtype)


def forward_call(work: Regions, device: str) -> partial[Tensor]:
    x = map_of(work.shape, work.channels_last, device, work.dtype)
    options = work.bins, work.shape[2] / SIDE, work.samples, True
    return partial(cullkit.roi_align, x, rois_of(work, device), *options)


def backward_call(work: Regions, device: str) -> partial[Tensor]:
    grad = map_of((work.regions, work.shape[1], work.bins, work.bins), False, device, work.dtype)
    options = work.shape, work.shape[2] / SIDE, work.samples, True
    run = partial(cullkit.roi_align_backward, channels_last=work.channels_last)
    return partial(run, grad, rois_of(work, device), *options)


def in_onnxruntime(x: Tensor, rois: Tensor, bins: int, scale: float, samples: int) -> Any:
    text = f"""<ir_version: 8, opset_import: ["" : 16]>
        align (float[B, C, H, W] x, float[K, 4] rois, int64[K] images) => (float[K, C, h, w] y)
        {{ y = RoiAlign <output_height = {bins}, output_width = {bins}, sampling_ratio = {samples},
                         spatial_scale = {scale}> (x, rois, images) }}"""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    model = onnx.parser.parse_model(text).SerializeToString()
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    inputs = {"x": x, "rois": rois[:, 1:], "images": rois[:, 0].long()}
    return partial(session.run, None, {k: v.contiguous().numpy() for k, v in inputs.items()})


def for_peers(tensor: Tensor) -> Tensor:
    """On the CPU they are far quicker in float32 than in float16."""
    return tensor.float() if tensor.is_cpu and tensor.dtype == torch.float16 else tensor


def check(name: str, ours: Tensor, theirs: Tensor) -> None:
    tolerance = 1e-2 if ours.element_size() == 2 else 1e-3
    if not torch.allclose(ours.to(theirs), theirs, tolerance, tolerance):
        raise SystemExit(f"{name}: cullkit's values are not torchvision's")


def compared(calls: dict[str, Callable[[], object]], moved: int, device: str) -> Row:
    times = times_us(calls, device)
    row = {column: f"{time:.0f}" for column, time in times.items()}
    if device == "cuda":
        row["floor"] = f"{floor_us(moved):.0f}"
    own = times.pop("cullkit")
    return row | {"speed-up": f"{min(times.values()) / own:.1f}x"}


def measure_forward(name: str, device: str) -> Row:
    ours = forward_call(WORKLOADS[name], device)
    x, rois, *options = ours.args
    check(name, ours(), ops.roi_align(x.float(), rois.float(), *options))
    calls: dict[str, Callable[[], object]] = {"cullkit": ours}
    inputs = for_peers(x), for_peers(rois)
    calls["torchvision"] = partial(ops.roi_align, *inputs, *options)
    if device == "cpu" and x.dtype != torch.float64:
        calls["onnxruntime"] = in_onnxruntime(*inputs, *options[:-1])
    return compared(calls, x.nbytes + ours().nbytes, device)


def measure_backward(name: str, device: str) -> Row:
    ours = backward_call(WORKLOADS[name], device)
    grad, rois, shape, scale, *sampling = ours.args
    options = scale, *grad.shape[2:], *shape, *sampling
    theirs = torch.ops.torchvision._roi_align_backward
    check(name, ours(), theirs(grad.float(), rois.float(), *options))
    calls: dict[str, Callable[[], object]] = {"cullkit": ours}
    calls["torchvision"] = partial(theirs, for_peers(grad), for_peers(rois), *options)
    return compared(calls, grad.nbytes + ours().nbytes, device)


def measure_pyramid(name: str, device: str) -> Row:
    """MultiScaleRoIAlign waits for the GPU, so the two are compared as calls."""
    shapes = [(2, 256, 200 >> level, 336 >> level) for level in range(len(SCALES))]
    levels = [map_of(shape, PYRAMIDS[name], device, torch.float32) for shape in shapes]
    boxes = [torch.from_numpy(scenes.clustered(1000, 1, SIDE).boxes).to(device)] * 2
    ours = partial(cullkit.roi_align, levels, boxes, 7, SCALES, 2)
    named = {str(number): level for number, level in enumerate(levels)}
    theirs = partial(ops.MultiScaleRoIAlign(list(named), 7, 2), named, boxes, [(800, 1344)] * 2)
    check(name, ours(), theirs())
    own, peer = call_us([ours, theirs], device)
    row = {"cullkit call": f"{own:.0f}", "torchvision call": f"{peer:.0f}"}
    row["speed-up"] = f"{peer / own:.1f}x"
    return row | ({"GPU time": f"{gpu_us(ours):.0f}"} if device == "cuda" else {})


def forward_rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    for name in WORKLOADS:
        if name.startswith(prefixes):
            yield {"workload": name} | measure_forward(name, device)


def backward_rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    for name in WORKLOADS:
        if f"backward-{name}".startswith(prefixes):
            yield {"workload": f"backward-{name}"} | measure_backward(name, device)


def pyramid_rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    for name in PYRAMIDS:
        if name.startswith(prefixes):
            yield {"workload": name} | measure_pyramid(name, device)


SUITES = (forward_rows, backward_rows, pyramid_rows)
