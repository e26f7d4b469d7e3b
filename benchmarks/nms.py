"""NMS beside torchvision."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import cullkit
import scenes
import torch
from nms_oracle import greedy
from table import Row
from timing import call_us, gpu_us
from torchvision import ops

# Past this torchvision's mask overflows on a GPU, and a call takes minutes on a CPU.
PEER_MOST_BOXES = 200_000


@dataclass(frozen=True)
class Workload:
    make: Callable[[], scenes.Scene]
    iou: float = 0.5
    most: int | None = None
    score: float | None = None


WORKLOADS = {
    "nms-200": Workload(partial(scenes.clustered, 200, 10, 640)),
    "nms-1k": Workload(partial(scenes.clustered, 1_000, 20, 640)),
    "nms-5k": Workload(partial(scenes.clustered, 5_000, 20, 1333)),
    "nms-rpn-12k": Workload(partial(scenes.clustered, 12_000, 6, 1333), iou=0.7, most=2000),
    "nms-faces-18k": Workload(partial(scenes.faces, 4)),
    "nms-chain-20k": Workload(partial(scenes.chain, 20_000)),
    "nms-100k": Workload(partial(scenes.clustered, 100_000, 10, 10_000)),
    "nms-1m": Workload(partial(scenes.clustered, 1_000_000, 10, 32_000)),
    "class-nms-4k": Workload(partial(scenes.clustered, 4_000, 20, 1333, classes=80)),
    "class-nms-30k": Workload(partial(scenes.clustered, 30_000, 20, 1333, classes=80)),
    "dense-nms-8k": Workload(partial(scenes.clustered, 8_400, 840, 640)),
    "batch-nms-faces": Workload(partial(scenes.faces, slice(None)), score=0.3),
    "batch-nms-32x8k": Workload(partial(scenes.batch, 32, 8_400, 15, 640), iou=0.7, most=300),
    "batch-nms-1kx300": Workload(partial(scenes.batch, 1_000, 300, 10, 640)),
}


def peer(work: Workload, boxes: Any, scores: Any, classes: Any = None) -> Any:
    if boxes.ndim == 3:
        return [peer(work, *image) for image in zip(boxes, scores, strict=True)]
    if work.score is not None:
        passing = torch.where(scores > work.score)[0]
        return passing[ops.nms(boxes[passing], scores[passing], work.iou)]
    if classes is not None:
        return ops.batched_nms(boxes, scores, classes, work.iou)
    return ops.nms(boxes, scores, work.iou)[: work.most]


def measure(name: str, work: Workload, device: str) -> Row:
    scene = work.make()
    boxes, scores, classes = (a if a is None else torch.as_tensor(a, device=device) for a in scene)
    options: dict[str, Any] = {
        "classes": classes,
        "score_threshold": work.score,
        "max_output": work.most,
    }
    padded = partial(cullkit.nms_padded, boxes, scores, work.iou, **options)
    batched = scene.boxes.ndim == 3
    ours: Callable[[], Any] = (
        padded if batched else partial(cullkit.nms, boxes, scores, work.iou, **options)
    )

    images = list(map(scenes.Scene, scene.boxes, scene.scores)) if batched else [scene]
    expected = [greedy(image, work.iou, work.score, work.most) for image in images]
    found = [row[:count] for row, count in zip(*padded(), strict=True)] if batched else [ours()]
    if [row.tolist() for row in found] != expected:
        raise SystemExit(f"{name}: cullkit's result is not that of sequential greedy NMS")

    row = {"kept": str(sum(map(len, expected)))}
    if device == "cuda":
        row["kernels"] = f"{gpu_us(padded):.0f}"
    if scene.scores.shape[-1] > PEER_MOST_BOXES:
        return row | {"cullkit": f"{call_us([ours], device)[0]:.0f}", "torchvision": "not run"}
    theirs = partial(peer, work, boxes, scores, classes)
    peer_rows = [kept.tolist() for kept in (theirs() if batched else [theirs()])]
    time, peer_time = call_us([ours, theirs], device)
    row |= {
        "cullkit": f"{time:.0f}",
        "torchvision": f"{peer_time:.0f}",
        "speed-up": f"{peer_time / time:.1f}x",
    }
    if peer_rows != expected:
        differing = sum(len(set(a) ^ set(b)) for a, b in zip(peer_rows, expected, strict=True))
        row["torchvision differs"] = (
            f"in {differing} boxes" if differing else "in the order of ties"
        )
    return row


def rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    for name, work in WORKLOADS.items():
        if name.startswith(prefixes):
            try:
                yield {"workload": name} | measure(name, work, device)
            except scenes.Unavailable as reason:
                yield {"workload": name, "kept": f"skipped: {reason}"}


SUITES = (rows,)
