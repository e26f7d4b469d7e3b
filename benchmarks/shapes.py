"""The other shapes and measures, and Soft-NMS.

On a GPU the peer is torchvision's upright NMS of the same scene, as it has nothing closer. On the
CPU it is OpenCV where that has the operator.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cullkit
import cv2
import numpy as np
import scenes
import torch
from nms_oracle import greedy_by_overlaps, soft
from table import Row
from timing import call_us, gpu_us
from torchvision import ops

IOU = 0.5
SIZES = {"5k": (5_000, 20, 1333), "100k": (100_000, 10, 10_000)}
FORMS: dict[str, dict[str, Any]] = {
    "rotated": {"box_format": "cxcywhr"},
    "probiou": {"box_format": "cxcywhr", "metric": "probiou"},
    "probiou-fast": {"box_format": "cxcywhr", "metric": "probiou", "suppression": "fast"},
    "fast": {"suppression": "fast"},
    "3d": {"box_format": "xyzxyz"},
    "ios": {"metric": "ios"},
    "diou": {"metric": "diou"},
    "suppressors": {"return_suppressors": True},
}
SOFT = {
    "soft-5k-300": ("5k", "gaussian", 300),
    "soft-5k": ("5k", "gaussian", None),
    "soft-5k-linear": ("5k", "linear", None),
    "soft-100k": ("100k", "gaussian", None),
}
OPENCV_MOST_BOXES = 5_000

Call = Callable[[], object]


def compare(ours: Call, unwaited: Call, peer: str, theirs: Call | None, device: str) -> Row:
    time, *peer_time = call_us([ours, theirs] if theirs else [ours], device)
    row = {"kernels": f"{gpu_us(unwaited):.0f}"} if device == "cuda" else {}
    row["cullkit"] = f"{time:.0f}"
    if theirs:
        row |= {"peer": peer, "its time": f"{peer_time[0]:.0f}"}
        row["speed-up"] = f"{peer_time[0] / time:.1f}x"
    return row


def boxes_in(form: str, scene: scenes.Scene) -> Any:
    make = {"cxcywhr": scenes.rotated, "xyzxyz": scenes.solid}.get(
        FORMS[form].get("box_format", "")
    )
    return make(scene) if make else scene.boxes


def measure_greedy(form: str, size: str, device: str) -> Row:
    scene = scenes.with_objects(*SIZES[size])
    upright = scene.boxes
    scores: Any = scene.scores  # OpenCV's stubs want a list, which it would read more slowly
    boxes = boxes_in(form, scene)
    tensors = [torch.as_tensor(array, device=device) for array in (boxes, scores, upright)]
    ours = partial(cullkit.nms, tensors[0], tensors[1], IOU, **FORMS[form])
    kept = ours()[0] if form == "suppressors" else ours()
    measure = {} if form == "suppressors" else FORMS[form]
    if kept.tolist() != greedy_by_overlaps(boxes, scene, IOU, **measure):
        raise SystemExit(f"{form}-{size}: cullkit's result is not that of sequential NMS")

    peer = "torchvision"
    theirs: Call | None = partial(ops.nms, tensors[2], tensors[1], IOU)
    if device == "cpu":
        peer, theirs = "OpenCV", None
        if form == "rotated" and len(boxes) <= OPENCV_MOST_BOXES:
            rects = [((x, y), (w, h), np.degrees(r)) for x, y, w, h, r in boxes.tolist()]
            theirs = partial(cv2.dnn.NMSBoxesRotated, rects, scores, 0, IOU)
    unwaited = partial(cullkit.nms_padded, tensors[0], tensors[1], IOU, **FORMS[form])
    return {"kept": str(len(kept))} | compare(ours, unwaited, peer, theirs, device)


def measure_soft(size: str, decay: str, most: int | None, device: str) -> Row:
    scores: Any
    boxes, scores, _ = scenes.clustered(*SIZES[size])
    boxes = boxes.round()  # OpenCV takes integers
    tensors = (torch.as_tensor(array, device=device) for array in (boxes, scores))
    ours = partial(cullkit.soft_nms, *tensors, decay=decay, max_output=most)
    _, decayed, count = ours()
    checked = min(int(count), 3000)
    if not np.allclose(decayed[:checked].cpu(), soft(boxes, scores, decay, checked), rtol=1e-3):
        raise SystemExit(f"soft-{size}: cullkit's result is not that of sequential Soft-NMS")

    theirs = None
    if device == "cpu" and len(boxes) <= OPENCV_MOST_BOXES:
        rects: Any = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype("i")
        method = getattr(cv2.dnn, f"SOFT_NMSMETHOD_SOFTNMS_{decay.upper()}")
        theirs = partial(cv2.dnn.softNMSBoxes, rects, scores, 0.001, 0.3, most or 0, 0.5, method)
    return {"kept": str(int(count))} | compare(ours, ours, "OpenCV", theirs, device)


def measure_pairs(rotated: bool, device: str) -> Row:
    scene = scenes.with_objects(*SIZES["5k"])
    upright = torch.as_tensor(scene.boxes, device=device)
    theirs = partial(ops.box_iou, upright, upright)
    if not torch.equal(cullkit.box_overlap(upright, upright), theirs()):
        raise SystemExit("pairs-5k: cullkit's overlaps are not torchvision's")
    boxes = torch.as_tensor(scenes.rotated(scene), device=device) if rotated else upright
    ours = partial(cullkit.box_overlap, boxes, boxes, box_format="cxcywhr" if rotated else "xyxy")
    return compare(ours, ours, "torchvision", theirs, device)


def rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    workloads: dict[str, Callable[[str], Row]] = {
        **{f"{f}-{size}": partial(measure_greedy, f, size) for f in FORMS for size in SIZES},
        **{name: partial(measure_soft, *work) for name, work in SOFT.items()},
        "pairs-5k": partial(measure_pairs, False),
        "pairs-5k-rotated": partial(measure_pairs, True),
    }
    for name, measure in workloads.items():
        if name.startswith(prefixes):
            yield {"workload": name} | measure(device)


SUITES = (rows,)
