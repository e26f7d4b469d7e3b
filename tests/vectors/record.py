"""Writes vectors.txt from the CPU back end, which the C tests compare with oracles."""

from pathlib import Path

import cullkit
import numpy as np

HEADING = """\
# Every language's tests run these cases. Written by record.py.
# A case is "case NAME # OPTIONS", with the C options that are not at their defaults. Each line after
# it is one tensor: "in" or "out", its C field, its dtype, its shape, and its values in row-major order.
"""


def cases():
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

    yield (
        "nms # iou_threshold 0.25, max_output 12",
        {"boxes": boxes, "scores": scores, "classes": classes},
        "indices counts",
        cullkit.nms_padded(boxes, scores, 0.25, classes=classes, max_output=12),
    )
    yield (
        "nms_rotated # box_format CXCYWHR, metric IOS, score_threshold 0.125",
        {"boxes": rotated, "scores": scores},
        "indices counts suppressors",
        cullkit.nms_padded(
            rotated, scores, 0.5, box_format="cxcywhr", metric="ios", score_threshold=0.125,
            return_suppressors=True,
        ),
    )  # fmt: skip
    yield (
        "soft_nms # sigma 0.25, max_output 10",
        {"boxes": boxes, "scores": scores},
        "indices out_scores counts",
        cullkit.soft_nms(boxes, scores, sigma=0.25, max_output=10),
    )
    yield (
        "overlap # metric DIOU",
        {"boxes": boxes[0, :4], "others": boxes[1, :5]},
        "overlaps",
        [cullkit.box_overlap(boxes[0, :4], boxes[1, :5], metric="diou")],
    )
    found = cullkit.detect(head, score_threshold=0.75, max_detections=16)
    yield (
        "detect # score_threshold 0.75, max_detections 16",
        {"head": head},
        "out_boxes out_scores out_classes out_indices counts",
        [found.boxes, found.scores, found.classes, found.indices, found.counts],
    )
    yield (
        "class_nms # iou_threshold 0.25, score_threshold 0.875, max_output_per_class 3",
        {"boxes": boxes, "scores": class_scores},
        "selected counts",
        cullkit.onnx.non_max_suppression_padded(boxes, class_scores, 3, 0.25, 0.875),
    )
    yield (
        "tvm_filter # score_threshold 0.5",
        {"data": rows[:1]},
        "counts out_data out_indices",
        cullkit.tvm.get_valid_counts(rows[:1], 0.5),
    )
    indices, counts = cullkit.tvm.non_max_suppression(rows, None, None, -1, 0.25, top_k=20)
    yield (
        "tvm_nms # iou_threshold 0.25, top_k 20",
        {"data": rows},
        "out_indices counts",
        [indices, counts[:, 0]],
    )
    yield "sort # axis 0", {"input": classes.T}, "values indices", cullkit.sort(classes.T, 0)
    yield "topk # k 5, descending 1", {"input": scores}, "values indices", cullkit.topk(scores, 5)

    windows = "kernel 3 3, stride 2 2, pad_begin 1 1, pad_end 1 1"
    maxima, places = cullkit.max_pool(planes, 3, 2, 1, return_indices=True)
    yield f"max_pool # {windows}", {"input": planes}, "output indices", [maxima, places]
    yield (
        f"max_pool_backward # {windows}",
        {"grad_output": gradient, "indices": places},
        "grad_input",
        [cullkit.max_pool_backward(gradient, places, (5, 6), 3, 2, 1)],
    )
    yield (
        "avg_pool # reduction AVERAGE, kernel 2 2, ceil_mode 1",
        {"input": planes},
        "output",
        [cullkit.avg_pool(planes, 2, ceil_mode=True)],
    )
    yield (
        "unpool # output_size 5 6",
        {"input": gradient, "indices": places},
        "output",
        [cullkit.max_unpool(gradient, places, (5, 6))],
    )
    yield (
        "unpool_backward # output_size 5 6",
        {"grad_output": planes, "indices": places},
        "grad_input",
        [cullkit.max_unpool_backward(planes, places)],
    )


def text():
    def line(role, field, array):
        shape = ",".join(map(str, array.shape))
        return " ".join([role, field, array.dtype.name, shape, *(f"{v:.9g}" for v in array.flat)])

    lines = []
    for title, inputs, fields, outputs in cases():
        lines.append(f"case {title}")
        lines += [line("in", *named) for named in inputs.items()]
        lines += [line("out", *named) for named in zip(fields.split(), outputs, strict=True)]
    return HEADING + "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("vectors.txt").write_text(text())
