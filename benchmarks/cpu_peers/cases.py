"""Each family's workloads, as calls of cullkit and of its peers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import cullkit
import lsnms
import numpy as np
import powerboxes
import scenes
import torch
from numpy.typing import NDArray

import nms as nms_suite
from pool import Workload

from .engines import Call, engines


@dataclass(frozen=True)
class Case:
    name: str
    ours: Call
    peers: dict[str, Call]
    agrees: Callable[[Any, Any], bool]  # takes our result and a peer's


def _mostly_same(ours: Any, theirs: Any) -> bool:
    """Peers round overlaps and order equal scores in their own ways. Some cannot stop at a cap."""
    own, other = (np.asarray(rows).reshape(len(rows), -1) for rows in (ours, theirs[: len(ours)]))
    shared = {*map(tuple, own.tolist())} & {*map(tuple, other[:, -own.shape[1] :].tolist())}
    return len(shared) >= 0.99 * len(own)


def nms() -> Iterator[Case]:
    for name, work in nms_suite.WORKLOADS.items():
        if not name.startswith("nms-") or name == "nms-1m":
            continue
        try:
            boxes, scores, _ = work.make()
        except scenes.Unavailable:
            continue
        doubles = scores.astype("d")
        peers: dict[str, Call] = {
            "powerboxes' R-tree": partial(powerboxes.rtree_nms, boxes, doubles, work.iou, 0.0),
            # It refuses negative corners.
            "lsnms": partial(lsnms.nms, boxes - boxes.min(), scores, work.iou, 0.0),
        }
        if len(boxes) <= 20_000:  # these take quadratic time
            limits = work.most or len(boxes), work.iou, 0.0
            peers |= engines("NonMaxSuppression", [boxes[None], scores[None, None]], limits)
            peers["powerboxes"] = partial(powerboxes.nms, boxes, doubles, work.iou, 0.0)
        ours = partial(cullkit.nms, boxes, scores, work.iou, max_output=work.most)
        yield Case(name, ours, peers, _mostly_same)
    scene = scenes.with_objects(5000, 20, 1333)
    turned = scenes.rotated(scene)
    in_degrees = np.column_stack([turned[:, :4], np.degrees(turned[:, 4])]).astype("d")
    theirs = partial(powerboxes.rtree_rotated_nms, in_degrees, scene.scores.astype("d"), 0.5, 0.0)
    ours = partial(cullkit.nms, turned, scene.scores, 0.5, box_format="cxcywhr")
    yield Case("rotated-5k", ours, {"powerboxes' R-tree": theirs}, _mostly_same)


def onnx_nms() -> Iterator[Case]:
    for images in 1, 8:
        inputs = scenes.class_scores(images, 8400, 80)
        for least in 0.001, 0.25:
            yield Case(
                f"onnx-{images}x8400x80" + "-sparse" * (least > 0.1),
                partial(cullkit.onnx.non_max_suppression, *inputs, 100, 0.5, least),
                engines("NonMaxSuppression", inputs, (100, 0.5, least)),
                _mostly_same,
            )


def _has_our_detections(ours: Any, rows: Any) -> bool:
    found = {
        (image, int(ours.classes[image, slot]), int(ours.indices[image, slot]))
        for image, count in enumerate(ours.counts)
        for slot in range(count)
    }
    return found <= {*map(tuple, rows.tolist())}


def detect() -> Iterator[Case]:
    """The peers only suppress: they are handed corners, and spared choosing the best 300."""
    for name, images, least in (
        ("yolo-b1", 1, 0.25),
        ("yolo-b8", 8, 0.25),
        ("yolo-eval-b1", 1, 1e-3),
    ):
        options: dict[str, Any] = {"score_threshold": least, "multi_label": least < 0.1}
        yield Case(
            name,
            partial(cullkit.detect, scenes.yolo_head(images), iou_threshold=0.7, **options),
            engines("NonMaxSuppression", scenes.class_scores(images, 8400, 80), (300, 0.7, least)),
            _has_our_detections,
        )


POOLS = {
    "max2d-resnet-b8": ("max", (8, 64, 112, 112), (3, 2, 1)),
    "max2d-sppf-b8": ("max", (8, 512, 20, 20), (5, 1, 2)),
    "max2d-spp13-b4": ("max", (4, 512, 20, 20), (13, 1, 6)),
    "max3d-small": ("max", (1, 64, 16, 56, 56), (3, 2, 1)),
    "avg2d-b16": ("avg", (16, 128, 56, 56), (2, 2, 0)),
    "global-avg-b32": ("adaptive_avg", (32, 2048, 7, 7), (1,)),
}


def _pool_engines(work: Workload, x: NDArray[Any]) -> dict[str, Call]:
    if work.kind == "adaptive_avg":
        return engines("GlobalAveragePool", [x])
    kernel, stride, padding = ([size] * (x.ndim - 2) for size in work.window)
    operator = "MaxPool" if work.kind == "max" else "AveragePool"
    return engines(operator, [x], kernel_shape=kernel, strides=stride, pads=padding * 2)


def _is_close(ours: Any, theirs: Any) -> bool:
    return np.allclose(ours, theirs.to_dense() if torch.is_tensor(theirs) else theirs, atol=1e-5)


def pooling() -> Iterator[Case]:
    """cullkit writes into one result again and again, as the engines do."""
    for name, (kind, shape, window) in POOLS.items():
        for last in False, True:
            work = Workload(kind, shape, window, channels_last=last)
            x = work.input("cpu")
            in_pytorch = work.bound(work.pytorchs, indices=False)
            peers: dict[str, Call] = {"PyTorch": partial(in_pytorch, x)}
            if not last:
                peers |= _pool_engines(work, x.numpy())
                peers["oneDNN"] = partial(in_pytorch, x.to_mkldnn())
            ours = partial(work.ours, x.numpy(), *window)
            yield Case(name + "-cl" * last, partial(ours, out=ours()), peers, _is_close)


def _argsort_of_packed(x: NDArray[Any], places: NDArray[Any]) -> NDArray[Any]:
    """NumPy's quickest stable argsort, for floats that are not negative."""
    pairs = np.empty((*x.shape, 2), "I")
    pairs[..., 0], pairs[..., 1] = places, x.view("I")
    packed = pairs.view("q").reshape(x.shape)
    packed.sort()
    packed &= 2**32 - 1
    return packed


def _picks_same_values(x: NDArray[Any], ours: Any, theirs: Any) -> bool:
    return np.array_equal(np.take_along_axis(x, ours, 1), np.take_along_axis(x, theirs, 1))


def argsort() -> Iterator[Case]:
    for rows, n in (
        (1, 10**6),
        (100_000, 8),
        (20_000, 100),
        (1000, 2000),
        (240, 8400),
        (16, 120_000),
    ):
        x = np.random.default_rng(0).random((rows, n), "f")
        peers: dict[str, Call] = {
            "NumPy": partial(np.argsort, x),
            "NumPy, packed": partial(_argsort_of_packed, x, np.arange(n, dtype="I")),
        }
        agrees = partial(_picks_same_values, x)
        yield Case(f"argsort-{rows}x{n}", partial(cullkit.argsort, x), peers, agrees)


def _topk_by_partition(x: NDArray[Any], k: int) -> NDArray[Any]:
    best = np.take_along_axis(x, np.argpartition(x, -k)[:, -k:], 1)
    return np.take_along_axis(best, best.argsort()[:, ::-1], 1)


def _first(call: Call) -> Any:
    return call()[0]


def topk() -> Iterator[Case]:
    shapes = (1, 672_000), (8, 672_000), (2, 200_000), (64, 128_000), (4096, 1000), (32, 24_000)
    for (rows, n), k in zip(shapes, (300, 300, 2000, 50, 5, 300), strict=True):
        x = np.random.default_rng(0).random((rows, n), "f")
        peers = engines("TopK", [x], [k], results=2) | {
            "NumPy": partial(_topk_by_partition, x, k),
            "PyTorch": partial(_first, partial(torch.topk, torch.as_tensor(x), k)),
        }
        ours = partial(_first, partial(cullkit.topk, x, k))
        yield Case(f"topk-{rows}x{n}-k{k}", ours, peers, np.array_equal)


FAMILIES = {
    "NMS": nms,
    "ONNX NMS": onnx_nms,
    "detect": detect,
    "pooling": pooling,
    "argsort": argsort,
    "top-k": topk,
}
