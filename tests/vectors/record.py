"""Writes vectors.txt from the CPU back end, which the C tests compare with oracles."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cullkit
import numpy as np

HEADING = """\
# Every language's tests run these cases. Written by record.py.
# A case is "case NAME OPERATOR SHAPE OPTION=VALUES ...". SHAPE is what the operator's output_shape
# gives, or "-" for a backward pass. The options are the C fields that are not at their defaults.
# Each later line is one tensor: "in" or "out", its C field, dtype and shape, and its row-major values.
"""

WINDOWS = "kernel=3,3 stride=2,2 pad_begin=1,1 pad_end=1,1"

Arrays = Sequence[Any]


class Case(NamedTuple):
    title: str  # the line of vectors.txt, after "case"
    inputs: dict[str, Any]  # by C field, in the order that the case's call takes them
    outputs: str  # C fields, in the order that the case's call gives them


def alone(function: Callable[..., Any], *arguments: Any, **options: Any) -> Callable[..., Arrays]:
    return lambda *inputs, **more: [function(*inputs, *arguments, **options, **more)]


def nms(boxes: Any, scores: Any, classes: Any, **more: Any) -> Arrays:
    return cullkit.nms_padded(boxes, scores, 0.25, classes=classes, max_output=12, **more)


def detect(head: Any, **more: Any) -> Arrays:
    found = cullkit.detect(head, score_threshold=0.75, max_detections=16, **more)
    return found.boxes, found.scores, found.classes, found.indices, found.counts


# By case name. Each call takes a case's inputs in order, and gives its outputs.
CALLS = {
    "nms": nms,
    "nms_rotated": partial(
        cullkit.nms_padded,
        iou_threshold=0.5,
        box_format="cxcywhr",
        metric="ios",
        score_threshold=0.125,
        return_suppressors=True,
    ),
    "soft_nms": partial(cullkit.soft_nms, sigma=0.25, max_output=10),
    "overlap": alone(cullkit.box_overlap, metric="diou"),
    "detect": detect,
    "class_nms": partial(
        cullkit.onnx.non_max_suppression_padded,
        max_output_boxes_per_class=3,
        iou_threshold=0.25,
        score_threshold=0.875,
    ),
    "tvm_filter": partial(cullkit.tvm.get_valid_counts, score_threshold=0.5),
    "tvm_nms": partial(
        cullkit.tvm.non_max_suppression,
        valid_count=None,
        indices=None,
        iou_threshold=0.25,
        top_k=20,
    ),
    "sort": partial(cullkit.sort, axis=0),
    "topk": partial(cullkit.topk, k=5),
    "max_pool": partial(cullkit.max_pool, kernel=3, stride=2, padding=1, return_indices=True),
    "max_pool_backward": alone(cullkit.max_pool_backward, (5, 6), 3, 2, 1),
    "avg_pool": alone(cullkit.avg_pool, 2, ceil_mode=True),
    "unpool": alone(cullkit.max_unpool, (5, 6)),
    "unpool_backward": alone(cullkit.max_unpool_backward),
    "onnx_unpool": alone(cullkit.onnx.max_unpool, kernel_shape=[2, 2], strides=[2, 2]),
    "onnx_unpool_1d": alone(cullkit.onnx.max_unpool, kernel_shape=[2], strides=[2]),
}


def cases() -> list[Case]:
    rng = np.random.default_rng(0)

    def eighths(low: int, high: int, shape: tuple[int, ...]) -> Any:
        return (rng.integers(8 * low, 8 * high, shape) / 8).astype("f")

    centres, sizes = eighths(10, 30, (2, 24, 2)), eighths(8, 16, (2, 24, 2))
    boxes = np.concatenate([centres - sizes / 2, centres + sizes / 2], 2)
    rotated = np.concatenate([centres, sizes, eighths(-2, 2, (2, 24, 1))], 2)
    class_scores = eighths(0, 8, (2, 3, 24)) / 8
    scores, classes = class_scores[:, 0], rng.integers(2, size=(2, 24), dtype="i")
    head = np.concatenate([centres.mT, sizes.mT, class_scores], 1)
    rows = np.concatenate([np.stack([classes.astype("f"), scores], 2), boxes], 2)
    planes, gradient = eighths(-4, 4, (1, 2, 5, 6)), eighths(-4, 4, (1, 2, 3, 3))
    places = CALLS["max_pool"](planes)[1]
    scored = {"boxes": boxes, "scores": scores}
    return [
        Case(
            "nms nms 2,12 iou_threshold=0.25 max_output=12",
            scored | {"classes": classes},
            "indices counts",
        ),
        Case(
            "nms_rotated nms 2,24 box_format=CULL_BOX_CXCYWHR metric=CULL_METRIC_IOS "
            "score_threshold=0.125",
            scored | {"boxes": rotated},
            "indices counts suppressors",
        ),
        Case(
            "soft_nms soft_nms 2,10 sigma=0.25 max_output=10", scored, "indices out_scores counts"
        ),
        Case(
            "overlap overlap 4,5 metric=CULL_METRIC_DIOU",
            {"boxes": boxes[0, :4], "others": boxes[1, :5]},
            "overlaps",
        ),
        Case(
            "detect detect 2,16 score_threshold=0.75 max_detections=16",
            {"head": head},
            "out_boxes out_scores out_classes out_indices counts",
        ),
        Case(
            "class_nms class_nms 18,3 iou_threshold=0.25 score_threshold=0.875 "
            "max_output_per_class=3",
            scored | {"scores": class_scores},
            "selected counts",
        ),
        Case(
            "tvm_filter tvm_filter 1,24,6 score_threshold=0.5",
            {"data": rows[:1]},
            "counts out_data out_indices",
        ),
        Case(
            "tvm_nms tvm_nms 2,24,6 iou_threshold=0.25 top_k=20",
            {"data": rows},
            "out_indices counts",
        ),
        Case("sort sort 24,2 axis=0", {"input": classes.T}, "values indices"),
        Case("topk sort 2,5 k=5 descending=1", {"input": scores}, "values indices"),
        Case(f"max_pool pool 1,2,3,3 {WINDOWS}", {"input": planes}, "output indices"),
        Case(
            f"max_pool_backward pool_backward - {WINDOWS}",
            {"grad_output": gradient, "indices": places},
            "grad_input",
        ),
        Case(
            "avg_pool pool 1,2,3,3 reduction=CULL_POOL_AVERAGE kernel=2,2 ceil_mode=1",
            {"input": planes},
            "output",
        ),
        Case(
            "unpool unpool 1,2,5,6 output_size=5,6",
            {"input": gradient, "indices": places},
            "output",
        ),
        Case(
            "unpool_backward unpool_backward - output_size=5,6",
            {"grad_output": planes, "indices": places},
            "grad_input",
        ),
        Case(
            "onnx_unpool onnx_unpool 1,2,6,6 kernel=2,2 stride=2,2",
            {"input": gradient, "indices": 2 * places + 1},
            "output",
        ),
        Case(
            "onnx_unpool_1d onnx_unpool 1,2,6 spatial_axes=1 kernel=2 stride=2",
            {"input": gradient[:, :, 0].copy(), "indices": np.array([[[1, 2, 5], [6, 9, 10]]])},
            "output",
        ),
    ]


def line(role: str, field: str, array: Any) -> str:
    shape = ",".join(map(str, [array.size] if field == "counts" else array.shape))
    return " ".join([role, field, array.dtype.name, shape, *(f"{v:.9g}" for v in array.flat)])


if __name__ == "__main__":
    lines = []
    for title, inputs, fields in cases():
        outputs = CALLS[title.split()[0]](*inputs.values())
        lines.append(f"case {title}")
        lines += [line("in", *named) for named in inputs.items()]
        lines += [line("out", *named) for named in zip(fields.split(), outputs, strict=True)]
    Path(__file__).with_name("vectors.txt").write_text(HEADING + "\n".join(lines) + "\n")
