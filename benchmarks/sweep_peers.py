"""The cases of sweep.py that have a peer in PyTorch or torchvision."""

import math
import random
from collections.abc import Iterator
from functools import partial
from typing import Any

import cullkit
import scenes
import torch
import torch.nn.functional as F
from layers import LAYERS
from sweep_case import Calls, Case, between, name_of
from torchvision import ops
from torchvision.models.detection.roi_heads import paste_masks_in_image

import detect
import masks
import roi_align
from pool import Workload

FLOATS = (torch.float32, torch.float32, torch.float16, torch.bfloat16, torch.float64)
KEYS = (*FLOATS, torch.int64, torch.int32, torch.int16, torch.uint8)
TORCHVISION_FLOATS = (torch.float32, torch.float32, torch.float32, torch.float16, torch.float64)
MASK_FORMATS = ("dense", "dense", "bits", "labels")

# Families whose peers wait for the GPU, so that whole calls are timed.
WAITING = ("NMS", "detect", "pasting")


def _forward(work: Workload, device: str) -> Calls:
    x = work.input(device)
    ours, theirs = (work.bound(function, work.indices) for function in (work.ours, work.pytorchs))
    return partial(ours, x), partial(theirs, x)


@torch.no_grad()
def _through_nodes(node: Any, gradient: torch.Tensor) -> torch.Tensor:
    """Autograd's own backward nodes, without the cost of its engine."""
    while node.next_functions:
        gradient, node = node(gradient), node.next_functions[0][0]
    return gradient


def _backward(work: Workload, device: str) -> Calls:
    x = work.input(device)
    is_max = work.kind.endswith("max")
    found = work.bound(work.pytorchs, is_max)(x.requires_grad_())
    y, *indices = found if is_max else (found,)
    gradient = torch.ones_like(y)
    ours = getattr(cullkit, f"{work.kind}_pool_backward")
    options = () if work.kind.startswith("adaptive") else work.window
    return (
        partial(ours, gradient, *indices, x.shape, *options, channels_last=work.channels_last),
        partial(_through_nodes, y.grad_fn, gradient),
    )


def _pool_cases(name: str, work: Workload) -> tuple[Case, Case]:
    traits = [name, work.kind, list(work.shape), work.window, name_of(work.dtype)]
    text = " ".join(map(str, traits)) + " cl" * work.channels_last
    return (
        ("pooling", text + " indices" * work.indices, partial(_forward, work)),
        ("pooling backward", text, partial(_backward, work)),
    )


def _pool(rng: random.Random) -> Case:
    kind = rng.choice(("max", "max", "avg", "avg", "adaptive_max", "adaptive_avg"))
    axes = rng.choice((1, 2, 2, 2, 3))
    sizes = [between(rng, 2, (20_000, 500, 64)[axes - 1]) for _ in range(axes)]
    planes = max(between(rng, 1e5, 8e6) // math.prod(sizes), 1)
    batch = between(rng, 1, min(planes, 64))
    kernel = between(rng, 1.5, min(*sizes, 15))
    window = (kernel, between(rng, 1, kernel), rng.choice((0, kernel // 2)))
    # PyTorch's CPU averages no 16-bit volumes.
    dtype = rng.choice(FLOATS if axes < 3 or kind != "avg" else FLOATS[:1])
    work = Workload(
        kind,
        (batch, planes // batch, *sizes),
        (between(rng, 0.6, min(sizes)),) if kind.startswith("adaptive") else window,
        dtype,
        channels_last=axes > 1 and rng.random() < 0.5,
        indices=kind.endswith("max") and rng.random() < 0.5,
    )
    return rng.choice(_pool_cases("random", work))


def _sort(rng: random.Random) -> Case:
    length = between(rng, 2, 2e6)
    rows = max(between(rng, 2e4, 2e6) // length, 1)
    axis, dtype = rng.choice((0, 1, 1)), rng.choice(KEYS)
    k = rng.choice((0, between(rng, 1, length)))
    shape = (rows, length) if axis else (length, rows)

    def make(device: str) -> Calls:
        x = (torch.randn(shape, device=device) * 1000).abs().to(dtype)
        if k:
            return partial(cullkit.topk, x, k, axis=axis), partial(torch.topk, x, k, axis)
        return partial(cullkit.sort, x, axis=axis), partial(torch.sort, x, dim=axis, stable=True)

    text = f"{list(shape)} axis {axis} {name_of(dtype)}" + f" k {k}" * bool(k)
    return "top-k" if k else "sort", text, make


def _nms(rng: random.Random) -> Case:
    n, per_object = between(rng, 50, 10_000), between(rng, 1, 100)
    classes, iou = rng.choice((0, 0, 3, 80)), rng.choice((0.1, 0.45, 0.7, 0.9))

    def make(device: str) -> Calls:
        scene = scenes.clustered(n, per_object, 1000, classes)
        boxes, scores, *labels = (torch.as_tensor(a, device=device) for a in scene if a is not None)
        theirs = ops.batched_nms if labels else ops.nms
        ours = partial(cullkit.nms, boxes, scores, iou, classes=labels[0] if labels else None)
        return ours, partial(theirs, boxes, scores, *labels, iou)

    return "NMS", f"{n} boxes, {per_object} an object, {classes} classes, IoU {iou}", make


def _roi_align(rng: random.Random) -> Case:
    channels, side, bins = between(rng, 1, 512), between(rng, 16, 200), between(rng, 2, 28)
    work = roi_align.Regions(
        (rng.choice((1, 1, 2, 8 if channels < 64 else 1)), channels, side, side),
        between(rng, 1, 1e6 / (channels * bins * bins)),
        bins,
        rng.choice((-1, 1, 2)),
        channels_last=rng.random() < 0.5,
        dtype=rng.choice(TORCHVISION_FLOATS),
    )

    def forward(device: str) -> Calls:
        x = Workload("", work.shape, (), work.dtype, work.channels_last).input(device)
        arguments = x, roi_align.rois_of(work, device), bins, side / roi_align.SIDE, work.samples
        return partial(cullkit.roi_align, *arguments), partial(ops.roi_align, *arguments)

    def backward(device: str) -> Calls:
        ours = roi_align.backward_call(work, device)
        grad, rois, shape, scale, *sampling = ours.args
        theirs = torch.ops.torchvision._roi_align_backward
        return ours, partial(theirs, grad, rois, scale, bins, bins, *shape, *sampling)

    text = f"{work.regions} of {bins} bins, {work.samples} samples, in {list(work.shape)}"
    text += f" {name_of(work.dtype)}" + " cl" * work.channels_last
    return rng.choice((("RoIAlign", text, forward), ("RoIAlign backward", text, backward)))


def _overlap(rng: random.Random) -> Case:
    rows = between(rng, 1, 20_000)
    columns = between(rng, 1, min(4e6 / rows, 20_000))
    dtype = rng.choice((torch.float32, torch.float32, torch.float64))
    metric = rng.choice(("iou", "diou"))

    def make(device: str) -> Calls:
        boxes = torch.as_tensor(scenes.clustered(rows + columns, 10, 1000).boxes).to(device, dtype)
        pair = boxes[:rows], boxes[rows:]
        theirs = ops.box_iou if metric == "iou" else ops.distance_box_iou
        return partial(cullkit.box_overlap, *pair, metric=metric), partial(theirs, *pair)

    return "overlaps", f"{rows} x {columns} {metric} {name_of(dtype)}", make


def _unpool(rng: random.Random) -> Case:
    axes, kernel = rng.choice((1, 2, 2, 2, 3)), rng.choice((2, 2, 3))
    sizes = [kernel * between(rng, 1, (10_000, 250, 32)[axes - 1]) for _ in range(axes)]
    planes = max(between(rng, 1e5, 8e6) // math.prod(sizes), 1)
    batch = between(rng, 1, min(planes, 64))
    shape = (batch, planes // batch, *sizes)
    work = Workload("max", shape, (kernel,), rng.choice(FLOATS), axes > 1 and rng.random() < 0.5)

    def make(device: str) -> Calls:
        pooled = work.bound(work.pytorchs, True)(work.input(device))
        theirs = getattr(F, f"max_unpool{axes}d")
        return partial(cullkit.max_unpool, *pooled, shape), partial(theirs, *pooled, kernel)

    text = f"{list(shape)} by {kernel} {name_of(work.dtype)}" + " cl" * work.channels_last
    return "unpooling", text, make


def _masks(rng: random.Random) -> Case:
    shape = between(rng, 64, 1100), between(rng, 64, 1400)
    images = rng.choice((1, 1, 4))
    work = masks.Masks(
        between(rng, 1, min(2e7 / (images * math.prod(shape)), 300)),
        shape,
        rng.choice(MASK_FORMATS),
        large=rng.random() < 0.5,
        images=images,
        dtype=rng.choice(TORCHVISION_FLOATS),
        prototypes=(between(rng, 4, 64), between(rng, 16, 200), between(rng, 16, 200)),
        channels_last=rng.random() < 0.5,
    )

    def make(device: str) -> Calls:
        ours = masks.mixed_call(work, device)
        return ours, partial(masks.mixed_in_pytorch, *ours.args[:3], work)

    text = f"{images} x {work.masks} {work.format} in {list(shape)} from {list(work.prototypes)}"
    text += f" {name_of(work.dtype)}" + " cl" * work.channels_last + " large" * work.large
    return "masks", text, make


def _paste(rng: random.Random) -> Case:
    height = between(rng, 64, 1100)
    shape = height, between(rng, height, 1400)
    work = masks.Masks(between(rng, 1, 40), shape, rng.choice(MASK_FORMATS), rng.random() < 0.5)

    def make(device: str) -> Calls:
        ours = masks.pasted_call(work, device)
        return ours, lambda: masks.formatted(
            paste_masks_in_image(*ours.args)[:, 0] > 0.5, work.format
        )

    return "pasting", f"{work.masks} {work.format} in {list(shape)}" + " large" * work.large, make


def _peaks(rng: random.Random) -> Case:
    sizes = between(rng, 16, 640), between(rng, 16, 640)
    planes = max(between(rng, 2e4, 8e6) // math.prod(sizes), 1)
    batch = between(rng, 1, min(planes, 32))
    shape = (batch, planes // batch, *sizes)
    work = Workload("", shape, (), rng.choice(FLOATS), channels_last=rng.random() < 0.3)
    kernel = rng.choice((1, 3, 3, 3, 5, 9, 15))
    k = between(rng, 1, min(math.prod(shape[1:]) / (4 * kernel**2), 5000))

    def make(device: str) -> Calls:
        heat = work.input(device).abs()

        def theirs() -> Any:
            return (heat * (F.max_pool2d(heat, kernel, 1, kernel // 2) == heat)).flatten(1).topk(k)

        return partial(cullkit.peaks, heat, k, kernel), theirs

    text = f"{list(shape)} kernel {kernel} k {k} {name_of(work.dtype)}"
    return "peaks", text + " cl" * work.channels_last, make


def _detect(rng: random.Random) -> Case:
    work = detect.Workload(
        between(rng, 1, 8),
        rng.choice((0.25, 0.25, 0.01, 0.001)),
        multi_label=rng.random() < 0.5,
        dtype=rng.choice(TORCHVISION_FLOATS),
        channels_last=rng.random() < 0.5,
    )
    n, classes = between(rng, 1000, 25_000), rng.choice((1, 3, 20, 80))

    def make(device: str) -> Calls:
        corners, scores = map(torch.as_tensor, scenes.class_scores(work.images, n, classes))
        head = torch.cat([ops.box_convert(corners, "xyxy", "cxcywh").mT, scores], 1)
        head = head.to(device, work.dtype)
        head = head.mT.contiguous().mT if work.channels_last else head
        return partial(cullkit.detect, head, **work.options), partial(detect.peer, head, work)

    text = f"{[work.images, 4 + classes, n]} above {work.threshold} {name_of(work.dtype)}"
    return "detect", text + " multi_label" * work.multi_label + " cl" * work.channels_last, make


# How often each is drawn.
MAKERS = {
    _pool: 16,
    _sort: 10,
    _roi_align: 5,
    _nms: 2,
    _overlap: 1,
    _unpool: 2,
    _masks: 2,
    _paste: 1,
    _peaks: 2,
    _detect: 1,
}


def layer_cases() -> Iterator[Case]:
    for name, (kind, shape, window) in LAYERS.items():
        for batch in 1, 16:
            for last in False, True:
                work = Workload(kind, (batch, *shape), window, channels_last=last)
                yield from _pool_cases(name, work)


def check(family: str, text: str, found: Any, expected: Any) -> None:
    if family in ("top-k", "peaks"):  # PyTorch breaks ties in any way
        found, expected = found[0].to(expected[0].dtype), expected[0]
    # These two peers move each class's boxes, which rounds them and changes a few close calls.
    if family == "NMS":
        if len(set(found.tolist()) ^ set(expected.tolist())) > 4 + len(expected) / 200:
            raise AssertionError(f"{text}: the kept boxes are not the peer's")
        return None
    if family == "detect":
        counts = torch.tensor([len(each) for each in expected])
        return torch.testing.assert_close(found.counts.cpu().long(), counts, atol=3, rtol=0.05)
    if family in ("masks", "pasting"):  # rounding moves the pixels that lie on the threshold
        if (found != expected).sum() > found.numel() / (20 if "float16" in text else 1000):
            raise AssertionError(f"{text}: the masks are not the peer's")
        return None
    first = found[0] if isinstance(found, tuple) else found
    # The peers add 16-bit gradients, and place RoIAlign's samples, in 16 bits.
    if first.element_size() == 2 and family.startswith(("pooling backward", "RoIAlign")):
        return None
    # On a GPU, PyTorch 2.11 misplaces the gradients of a padded average in channels-last.
    if family == "pooling backward" and first.is_cuda and " avg " in text and text.endswith(" cl"):
        return None
    tolerance = 1e-3 if family.startswith("RoIAlign") else 1e-4
    return torch.testing.assert_close(
        found,
        expected,
        atol=tolerance if first.element_size() > 2 else 0.03,
        rtol=tolerance,
        check_stride=False,
        msg=lambda why: f"{text}: {why}",
    )
