"""detect beside the post-processing of torchvision's own detectors, on their heads' outputs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cullkit
import head_scenes as scenes
import torch
from cullkit.decode import Deltas
from table import Row
from timing import call_us, gpu_us
from torch import Tensor
from torchvision.models import detection
from torchvision.models.detection.rpn import concat_box_prediction_layers

HEIGHT, WIDTH = 800, 1344
CLASSES = 91

# cullkit's call, and the original's, which gives each image's scores.
Calls = tuple[Callable[[], cullkit.Detections], Callable[[], list[Tensor]]]


def untrained(build: Callable[..., Any]) -> Any:
    with torch.device("meta"):
        return build(weights=None, weights_backbone=None).eval()


def clipped(width: int, height: int, images: int, device: str) -> dict[str, Any]:
    clip = torch.tensor([[width, height]] * images, device=device)
    return {"clip": clip, "clip_first": True}


def by_box(level: Tensor, channels: int) -> Tensor:
    return level.permute(0, 2, 3, 1).reshape(len(level), -1, channels)


def retinanet(images: int, device: str) -> Calls:
    model, strides = untrained(detection.retinanet_resnet50_fpn), (8, 16, 32, 64, 128)
    raw = scenes.pyramid(images, 9 * CLASSES, -7.5, 1.3, strides)
    anchors = scenes.pyramid_anchors(raw, strides, 9).to(device)
    logits = [by_box(level, CLASSES).to(device) for level in raw]
    deltas = [by_box(each, 4).to(device) for each in scenes.pyramid(images, 36, 0, 0.2, strides)]
    split = [anchors.split([level.shape[1] for level in logits])] * images

    def theirs() -> list[Tensor]:
        head = {"cls_logits": logits, "bbox_regression": deltas}
        found = model.postprocess_detections(head, split, [(HEIGHT, WIDTH)] * images)
        return [each["scores"] for each in found]

    ours = partial(
        cullkit.detect,
        logits,
        boxes=deltas,
        layout="channels_last",
        decode=Deltas(anchors),
        sigmoid=True,
        multi_label=True,
        score_threshold=model.score_thresh,
        iou_threshold=model.nms_thresh,
        max_per_level=model.topk_candidates,
        **clipped(WIDTH, HEIGHT, images, device),
    )
    return ours, theirs


def ssd(images: int, device: str) -> Calls:
    model, boxes = untrained(detection.ssd300_vgg16), 8732
    logits = scenes.normal(0, 0, 1.5, images, boxes, CLASSES)
    logits[..., 0] += 9
    logits, deltas = logits.to(device), scenes.normal(1, 0, 1, images, boxes, 4).to(device)
    centres = scenes.normal(2, 150, 70, boxes, 2)
    anchors = torch.cat([centres - 25, centres + 25], 1).to(device)

    def theirs() -> list[Tensor]:
        head = {"cls_logits": logits, "bbox_regression": deltas}
        found = model.postprocess_detections(head, [anchors] * images, [(300, 300)] * images)
        return [each["scores"] for each in found]

    ours = partial(
        cullkit.detect,
        logits,
        boxes=deltas,
        layout="channels_last",
        decode=Deltas(anchors, model.box_coder.weights),
        softmax=True,
        background_class=0,
        multi_label=True,
        score_threshold=model.score_thresh,
        iou_threshold=model.nms_thresh,
        max_per_class=model.topk_candidates,
        max_detections=model.detections_per_img,
        **clipped(300, 300, images, device),
    )
    return ours, theirs


def rpn(images: int, device: str) -> Calls:
    model, strides = untrained(detection.fasterrcnn_resnet50_fpn).rpn, (4, 8, 16, 32, 64)
    logits = [level.to(device) for level in scenes.pyramid(images, 3, -5, 1.5, strides)]
    deltas = [level.to(device) for level in scenes.pyramid(images, 12, 0, 0.2, strides)]
    anchors = scenes.pyramid_anchors(logits, strides, 3).to(device)
    sizes = [level[0].numel() for level in logits]

    def theirs() -> Any:
        scores, flat = concat_box_prediction_layers(logits, deltas)
        boxes = model.box_coder.decode(flat, [anchors] * images).view(images, -1, 4)
        return model.filter_proposals(boxes, scores, [(HEIGHT, WIDTH)] * images, sizes)[1]

    ours = partial(
        cullkit.detect,
        logits,
        boxes=deltas,
        decode=Deltas(anchors, anchors_last=True),
        sigmoid=True,
        score_threshold=None,
        iou_threshold=model.nms_thresh,
        max_per_level=model.pre_nms_top_n(),
        max_detections=model.post_nms_top_n(),
        min_size=model.min_size,
        caps_first=True,
        within_levels=True,
        **clipped(WIDTH, HEIGHT, images, device),
    )
    return ours, theirs


def box_head(images: int, device: str) -> Calls:
    model, regions = untrained(detection.fasterrcnn_resnet50_fpn).roi_heads, 1000
    logits = scenes.normal(0, 0, 2, images * regions, CLASSES)
    logits[:, 0] += 8
    logits = logits.to(device)
    deltas = scenes.normal(1, 0, 1, images * regions, 4 * CLASSES).to(device)
    centres = scenes.normal(2, 500, 150, images, regions, 2)
    proposals = torch.cat([centres - 60, centres + 60], 2).to(device)

    def theirs() -> Any:
        shapes = [(HEIGHT, WIDTH)] * images
        return model.postprocess_detections(logits, deltas, list(proposals), shapes)[1]

    ours = partial(
        cullkit.detect,
        logits,
        boxes=deltas,
        layout="channels_last",
        decode=Deltas(proposals, model.box_coder.weights),
        softmax=True,
        background_class=0,
        multi_label=True,
        score_threshold=model.score_thresh,
        iou_threshold=model.nms_thresh,
        max_detections=model.detections_per_img,
        min_size=0.01,
        **clipped(WIDTH, HEIGHT, images, device),
    )
    return ours, theirs


WORKLOADS = {
    f"{make.__name__.replace('_', '-')}-b{images}": partial(make, images)
    for make in (retinanet, ssd, rpn, box_head)
    for images in (1, 4)
}


def measure(name: str, device: str) -> Row:
    ours, theirs = WORKLOADS[name](device)
    found = ours()
    for own, scores in zip(found, theirs(), strict=True):
        if own.scores.shape != scores.shape or not torch.allclose(own.scores, scores, rtol=1e-4):
            raise SystemExit(f"{name}: cullkit's scores are not torchvision's")
    time, peer_time = call_us([ours, theirs], device)
    row = {"kept": str(int(found.counts.sum())), "cullkit": f"{time:.0f}"}
    row |= {"torchvision": f"{peer_time:.0f}", "speed-up": f"{peer_time / time:.1f}x"}
    return row | ({"kernels": f"{gpu_us(ours):.0f}"} if device == "cuda" else {})


def rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    for name in WORKLOADS:
        if name.startswith(prefixes):
            yield {"workload": name} | measure(name, device)


SUITES = (rows,)
