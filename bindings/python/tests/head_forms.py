"""Calls of detect that between them have every kind of argument, and the tensors that they take."""

import cullkit
import torch
from cullkit.decode import Anchors, Deltas, Distances, Grid, Rows
from heads import SHAPE, SIZES, STRIDES, random_anchors, random_levels, rows_of

SIZE_LISTS, HOST_ANCHORS = SIZES.reshape(2, 6).tolist(), random_anchors(60)
FRAME, FRAMES = (cullkit.letterbox(SHAPE, each) for each in ((50, 90), [(50, 90), (70, 40)]))
MADE_BEFORE = Distances(torch.tensor(STRIDES), 3, shape=SHAPE, angle="yolov8")


def tensors_on(device, seed=0, images=2):
    def levels(channels):
        return [torch.tensor(own, device=device) for own in random_levels(channels, seed, images)]

    return {
        "head": levels(18),
        "bytes": [(20 * level).to(torch.int8) for level in levels(6)],
        "boxes": levels(8),
        "objectness": levels(1),
        "rows": torch.tensor(rows_of(random_levels(18, seed, images)), device=device).abs(),
        "anchors": torch.tensor(HOST_ANCHORS, device=device),
        "least": torch.linspace(0.125, 0.5, 9, device=device),
    }


def every_form(module, given):
    """The arrays of each result."""
    head, rows, least = given["head"], given["rows"], given["least"]
    results = [
        module.detect(
            head, decode=Distances(STRIDES, 2, keypoints="yolo26"), keypoints=(2, 3), sigmoid=True,
            class_filter=[0, 3], score_threshold=[0.5, 0.25, 0.25, 0.75], min_size=0, **FRAME,
        ),
        module.detect(
            rows.mT, decode=MADE_BEFORE, box_format="cxcywhr", metric="probiou",
            suppression="fast", score_threshold=least[2:3], **FRAME,
        ),
        module.detect(
            head, decode=Anchors(STRIDES, SIZE_LISTS), class_filter=[False, True],
            max_detections=None, multi_label=True,
        ),
        module.detect(
            given["bytes"], decode=Grid(STRIDES), objectness=given["objectness"], extras=head,
            quantization=[(0.05, 1), (0.04, -2), None, None, None, None], return_extras=True,
        ),
        module.detect(
            head, boxes=given["boxes"], decode=Deltas(given["anchors"], (9, 8, 5, 4)), softmax=True,
            background_class="last", score_threshold=least, max_per_level=9, max_detections=None,
        ),
        module.detect(rows, decode=Rows(), iou_threshold=None, class_filter=[1], return_extras=True),
        module.detect(head, max_per_class=0, max_detections=None),
    ]  # fmt: skip
    fields = [
        (each.boxes, each.scores, each.classes, each.indices, each.counts, each.extras, each.keypoints)
        for each in results
    ]  # fmt: skip
    arrays = [array for each in fields for array in each if array is not None]
    return [*arrays, *module.peaks(head[0], 5, score_threshold=0.5)]
