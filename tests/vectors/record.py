"""Writes vectors.txt from the CPU back end, which the C tests compare with oracles."""

from functools import partial
from pathlib import Path

import cullkit
import numpy as np

HEADING = """\
# Every language's tests run these cases. Written by record.py.
# A case is "case NAME # OPTIONS", with the C options that are not at their defaults. Each line after
# it is one tensor: "in" or "out", its C field, its dtype, its shape, and its values in row-major order.
"""

WINDOWS = "kernel 3 3, stride 2 2, pad_begin 1 1, pad_end 1 1"


def alone(function, *arguments, **options):
    return lambda *inputs, **more: [function(*inputs, *arguments, **options, **more)]


def nms(boxes, scores, classes, **more):
    return cullkit.nms_padded(boxes, scores, 0.25, classes=classes, max_output=12, **more)


def detect(head, **more):
    found = cullkit.detect(head, score_threshold=0.75, max_detections=16, **more)
    return found.boxes, found.scores, found.classes, found.indices, found.counts


# Each takes a case's inputs in order, and gives its outputs.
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
}


def cases():
    """Each one's title, inputs, and output fields."""
    rng = np.random.default_rng(0)

    def eighths(low, high, shape):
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
        (
            "nms # iou_threshold 0.25, max_output 12",
            scored | {"classes": classes},
            "indices counts",
        ),
        (
            "nms_rotated # box_format CXCYWHR, metric IOS, score_threshold 0.125",
            scored | {"boxes": rotated},
            "indices counts suppressors",
        ),
        ("soft_nms # sigma 0.25, max_output 10", scored, "indices out_scores counts"),
        ("overlap # metric DIOU", {"boxes": boxes[0, :4], "others": boxes[1, :5]}, "overlaps"),
        (
            "detect # score_threshold 0.75, max_detections 16",
            {"head": head},
            "out_boxes out_scores out_classes out_indices counts",
        ),
        (
            "class_nms # iou_threshold 0.25, score_threshold 0.875, max_output_per_class 3",
            scored | {"scores": class_scores},
            "selected counts",
        ),
        ("tvm_filter # score_threshold 0.5", {"data": rows[:1]}, "counts out_data out_indices"),
        ("tvm_nms # iou_threshold 0.25, top_k 20", {"data": rows}, "out_indices counts"),
        ("sort # axis 0", {"input": classes.T}, "values indices"),
        ("topk # k 5, descending 1", {"input": scores}, "values indices"),
        (f"max_pool # {WINDOWS}", {"input": planes}, "output indices"),
        (
            f"max_pool_backward # {WINDOWS}",
            {"grad_output": gradient, "indices": places},
            "grad_input",
        ),
        ("avg_pool # reduction AVERAGE, kernel 2 2, ceil_mode 1", {"input": planes}, "output"),
        ("unpool # output_size 5 6", {"input": gradient, "indices": places}, "output"),
        (
            "unpool_backward # output_size 5 6",
            {"grad_output": planes, "indices": places},
            "grad_input",
        ),
    ]


def line(role, field, array):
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
