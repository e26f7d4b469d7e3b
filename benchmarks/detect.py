"""detect beside the loop over images that PyTorch users write, and beside one NMS of the batch."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import cullkit
import numpy as np
import scenes
import torch
from nms_oracle import greedy
from numpy.typing import NDArray
from table import Row
from timing import call_us, gpu_us
from torchvision import ops

IOU, MOST_CANDIDATES, MOST_KEPT = 0.7, 30_000, 300


@dataclass(frozen=True)
class Workload:
    images: int
    threshold: float = 0.25
    multi_label: bool = False
    dtype: torch.dtype = torch.float32
    channels_last: bool = False

    def head(self, device: str) -> torch.Tensor:
        head = torch.as_tensor(scenes.yolo_head(self.images)).to(device, self.dtype)
        return head.mT.contiguous().mT if self.channels_last else head

    @property
    def options(self) -> dict[str, Any]:
        return {
            "score_threshold": self.threshold,
            "iou_threshold": IOU,
            "multi_label": self.multi_label,
            "max_candidates": MOST_CANDIDATES,
            "max_detections": MOST_KEPT,
        }


WORKLOADS = {
    "yolo-b1": Workload(1),
    "yolo-b32": Workload(32),
    "yolo-eval-b32": Workload(32, 0.001, multi_label=True),
    "yolo-b32-f16": Workload(32, dtype=torch.float16),
    "yolo-b32-cl": Workload(32, channels_last=True),
}


def peer(head: torch.Tensor, work: Workload) -> list[torch.Tensor]:
    detections = []
    for image in head.mT:
        if work.multi_label:
            box, label = (image[:, 4:] > work.threshold).nonzero(as_tuple=True)
            score = image[box, label + 4]
        else:
            best, best_label = image[:, 4:].max(1)
            (box,) = (best > work.threshold).nonzero(as_tuple=True)
            score, label = best[box], best_label[box]
        if len(box) > MOST_CANDIDATES:
            score, order = score.topk(MOST_CANDIDATES)
            box, label = box[order], label[order]
        centre, half = image[box, :2].float(), image[box, 2:4].float() / 2
        corners = torch.cat([centre - half, centre + half], 1)
        kept = ops.nms(corners + 4096 * label[:, None], score.float(), IOU)[:MOST_KEPT]
        detections.append(torch.cat([corners, score[:, None], label[:, None]], 1)[kept])
    return detections


def batched_peer(head: torch.Tensor, work: Workload) -> list[torch.Tensor]:
    """Moves images apart as it does classes. Its one NMS is too large for multi_label."""
    best, best_label = head[:, 4:].max(1)
    image, box = (best > work.threshold).nonzero(as_tuple=True)
    score, label, rows = best[image, box].float(), best_label[image, box], head[image, :4, box]
    centre, half = rows[:, :2].float(), rows[:, 2:].float() / 2
    corners = torch.cat([centre - half, centre + half], 1)
    kept = ops.nms(corners + 4096 * torch.stack([label, image] * 2, 1), score, IOU)
    kept = kept[image[kept].argsort(stable=True)]
    found = torch.cat([corners, score[:, None], label[:, None]], 1)[kept]
    counts = torch.bincount(image[kept], minlength=len(head)).tolist()
    return [own[:MOST_KEPT] for own in found.split(counts)]


def expected_pairs(image: NDArray[Any], work: Workload) -> list[list[int]]:
    """Each detection's box and class."""
    centre, half, scores = image[:2].T, image[2:4].T / 2, image[4:].T
    passing = scores > np.float32(work.threshold)
    if not work.multi_label:
        passing &= np.arange(scores.shape[1]) == scores.argmax(1)[:, None]
    box, label = np.nonzero(passing)
    assert len(box) <= MOST_CANDIDATES
    scene = scenes.Scene(np.hstack([centre - half, centre + half])[box], scores[passing], label)
    return [[box[i], label[i]] for i in greedy(scene, IOU, None, MOST_KEPT)]


def measure(name: str, work: Workload, device: str) -> Row:
    head = work.head(device)
    ours = partial(cullkit.detect, head, **work.options)
    found = ours()
    pairs = torch.stack([found.indices, found.classes], 2)
    for image, own, count in zip(head.float().cpu().numpy(), pairs, found.counts, strict=True):
        if own[:count].tolist() != expected_pairs(image, work):
            raise SystemExit(f"{name}: cullkit's result is not that of sequential greedy NMS")

    peers = {"PyTorch loop": peer}
    if device == "cuda" and not work.multi_label:
        peers["whole batch"] = batched_peer
    time, *theirs = call_us([ours, *(partial(each, head, work) for each in peers.values())], device)
    row = {"kept": str(int(found.counts.sum())), "cullkit": f"{time:.0f}"}
    row |= {label: f"{own:.0f}" for label, own in zip(peers, theirs, strict=True)}
    row["speed-up"] = f"{min(theirs) / time:.1f}x"
    if device == "cuda":
        row |= {"kernels": f"{gpu_us(ours):.0f}", "reading the head": f"{gpu_us(head.sum):.0f}"}
    return row


def rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    for name, work in WORKLOADS.items():
        if name.startswith(prefixes):
            yield {"workload": name} | measure(name, work, device)


SUITES = (rows,)
