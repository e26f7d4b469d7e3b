"""Writes vectors.txt from the CPU back end, which the C tests compare with oracles."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cullkit
import numpy as np
from cullkit.decode import Anchors, Deltas, Distances, Grid, Rows

HEADING = """\
# Every language's tests run these cases. Written by record.py.
# A case is "case NAME OPERATOR SHAPE OPTION=VALUES ...". SHAPE is what the operator's output_shape
# gives, or "-" for a backward pass. The options are the C fields that are not at their defaults.
# Each later line is one tensor: "in" or "out", its C field, dtype and shape, and its row-major values.
# A slot of an array of tensors is named like levels[0].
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


def by_keyword(names: str, inputs: Arrays) -> dict[str, Any]:
    lists: dict[str, list[Any]] = {}
    for name, array in zip(names.split(), inputs, strict=True):
        lists.setdefault(name, []).append(array)
    return {name: each if len(each) > 1 else each[0] for name, each in lists.items()}


def detect_of(roles: str, **options: Any) -> Callable[..., Arrays]:
    """`roles` has each input's keyword, repeated for levels. A decode is made from the anchors."""

    def call(*inputs: Any, **more: Any) -> Arrays:
        given = by_keyword(roles, inputs)
        if "anchors" in given:
            given["decode"] = options["decode"](anchors=given.pop("anchors"))
        found = cullkit.detect(**options | given, **more)
        return [array for array in vars(found).values() if array is not None]

    return call


def with_keywords(
    function: Callable[..., Any], names: str, **options: Any
) -> Callable[..., Arrays]:
    """`names` has each input's keyword, repeated for levels."""

    def call(*inputs: Any, **more: Any) -> Arrays:
        found = function(**options | by_keyword(names, inputs), **more)
        return found if isinstance(found, tuple) else [found]

    return call


EIGHT_SCALES = [2.0**-level for level in range(8)]
EIGHT_SHAPES = [(1, 1, 2 + level % 2, 3 - level // 4) for level in range(8)]
BY_SIZE = {"spatial_scale": EIGHT_SCALES, "canonical_size": 3, "canonical_level": 1}
HALVED = {"spatial_scale": 0.5, "sampling_ratio": 2, "aligned": True}
GRID_PAIRS = [(0.0625, -2), (0.125, 1), (0.5, 2), (0.5, 3), (0.25, -1), (0.125, -3)]
EVERY_PAIR = [((8 + number) / 32, number % 5 - 5) for number in range(32)]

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
    "nms_fast": partial(
        cullkit.nms_padded,
        iou_threshold=0.375,
        box_format="cxcywhr",
        metric="probiou",
        suppression="fast",
    ),
    "overlap_probiou": alone(cullkit.box_overlap, box_format="cxcywhr", metric="probiou"),
    "peaks": partial(cullkit.peaks, k=5, kernel=5, score_threshold=0.5),
    "detect_distances": detect_of(
        "head head boxes boxes extras extras scale offset clip",
        decode=Distances((8, 16), 4, keypoints="yolov8"),
        keypoints=(2, 3),
        return_extras=True,
        sigmoid=True,
        within_levels=True,
        clip_first=True,
        min_size=27,
        max_per_level=5,
        iou_threshold=0.625,
        caps_first=True,
        max_detections=6,
    ),
    "detect_rotated": detect_of(
        "head",
        decode=Distances((8, 16), shape=(16, 32), angle="yolov8"),
        box_format="cxcywhr",
        metric="probiou",
        suppression="fast",
        max_detections=6,
    ),
    "detect_grid": detect_of(
        "head head boxes boxes objectness objectness score_threshold",
        decode=Grid((8, 16)),
        quantization=GRID_PAIRS,
        background_class="last",
        min_size=0,
        max_detections=8,
    ),
    "detect_anchors": detect_of(
        "head head anchors",
        decode=partial(Anchors, (8, 16)),
        has_objectness=True,
        within_levels=True,
        iou_threshold=0.125,
        softmax=True,
        max_detections=6,
    ),
    "detect_deltas": detect_of(
        "head head boxes boxes anchors clip",
        decode=partial(Deltas, weights=(10, 8, 5, 4), anchors_last=True),
        softmax=True,
        background_class="last",
        max_per_class=3,
        clip_first=True,
        max_detections=7,
    ),
    "detect_rows": detect_of("head", decode=Rows(), iou_threshold=None, max_detections=12),
    "detect_eight_levels": detect_of(
        "head " * 8 + "boxes " * 8 + "objectness " * 8 + "extras " * 8,
        decode=Distances([*range(1, 9)]),
        quantization=EVERY_PAIR,
        iou_threshold=None,
        return_extras=True,
        max_detections=8,
    ),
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
    "masks_dense": with_keywords(
        cullkit.masks,
        "prototypes coefficients boxes counts scale offset clip",
        shape=(7, 10),
        network_shape=(8, 12),
        threshold=0.25,
    ),
    "masks_bits": alone(cullkit.masks, (7, 10), format="bits"),
    "masks_labels": alone(cullkit.masks, (7, 10), format="labels"),
    "paste_dense": with_keywords(
        cullkit.paste_masks, "masks boxes counts", shape=(7, 10), threshold=0.375
    ),
    "paste_bits": alone(cullkit.paste_masks, (7, 10), format="bits"),
    "paste_labels": alone(cullkit.paste_masks, (7, 10), format="labels"),
    "roi_align": alone(cullkit.roi_align, (2, 3), **HALVED),
    "roi_align_max": alone(cullkit.onnx.roi_align, mode="max", output_height=2, output_width=3),
    "roi_align_one_image": alone(cullkit.roi_align, 2),
    "roi_align_ends": with_keywords(cullkit.roi_align, "x rois image_ends", output_size=2),
    "roi_align_counts": with_keywords(cullkit.roi_align, "x rois counts", output_size=2),
    "roi_align_levels": with_keywords(
        cullkit.roi_align, "x " * 8 + "rois", output_size=1, **BY_SIZE
    ),
    "roi_align_backward": alone(cullkit.roi_align_backward, (2, 2, 4, 5), **HALVED),
    **{
        f"roi_align_backward_{case}": with_keywords(
            cullkit.roi_align_backward, f"grad_output rois {name}", input_shape=(2, 2, 4, 5)
        )
        for case, name in (
            ("indices", "batch_indices"),
            ("ends", "image_ends"),
            ("counts", "counts"),
        )
    },
    "roi_align_backward_levels": with_keywords(
        cullkit.roi_align_backward, "grad_output rois", input_shape=EIGHT_SHAPES, **BY_SIZE
    ),
}


def levels(field: str, arrays: Arrays) -> dict[str, Any]:
    return {f"{field}[{level}]": array for level, array in enumerate(arrays)}


def quantization_options(pairs: Sequence[tuple[float, int]]) -> str:
    scales, zero_points = (",".join(map(str, each)) for each in zip(*pairs, strict=True))
    return f"quantization_scales={scales} zero_points={zero_points}"


def head_cases(rows: Any) -> list[Case]:
    """With the seed here, each option and tensor of a case changes that case's result."""
    rng = np.random.default_rng(889)

    def maps(channels: int, low: int, high: int, dtype: str = "f") -> list[Any]:
        """Two levels of one image: whole numbers for an integer type, and otherwise eighths."""
        whole = [rng.integers(low, high, (1, channels, *cells)) for cells in ((2, 4), (1, 2))]
        return [(level / 8 if dtype == "f" else level).astype(dtype) for level in whole]

    def eight(field: str, channels: int) -> dict[str, Any]:
        return levels(field, list(rng.integers(1, 9, (8, 1, channels, 1, 1), "int8")))

    grid_boxes = maps(4, 1, 6, "uint8")
    grid_boxes[0][0, 2, 0] = 255  # the top row's widths are infinite
    corners = rng.integers(0, 12, (20, 2))
    outputs = "out_boxes out_scores out_classes out_indices counts"
    return [
        Case(
            "detect_distances detect 1,6 decode=CULL_DECODE_DISTANCES strides=8,16 bins=4 "
            "keypoint_coding=CULL_KEYPOINTS_YOLOV8 keypoint_count=2 keypoint_size=3 sigmoid=1 "
            "within_levels=1 clip_first=1 min_size=27 max_per_level=5 caps_first=1 "
            "iou_threshold=0.625 max_detections=6",
            levels("levels", maps(2, -8, 16))
            | levels("box_levels", maps(16, -16, 16))
            | levels("extras", maps(6, -8, 8))
            | {
                "scale": np.float32([[0.5, 0.25]]),
                "offset": np.float32([[2, 1]]),
                "clip": np.float32([[50, 56]]),
            },
            f"{outputs} out_extras out_keypoints",
        ),
        Case(
            "detect_rotated detect 1,6 decode=CULL_DECODE_DISTANCES strides=8,16 network_height=16 "
            "network_width=32 angle_coding=CULL_ANGLE_YOLOV8 box_format=CULL_BOX_CXCYWHR "
            "metric=CULL_METRIC_PROBIOU suppression=CULL_SUPPRESSION_FAST max_detections=6",
            {"head": np.concatenate([level.reshape(1, 6, -1) for level in maps(6, 3, 16)], 2)},
            outputs,
        ),
        Case(
            "detect_grid detect 1,8 decode=CULL_DECODE_GRID strides=8,16 finite_only=1 "
            f"background_is_last=1 max_detections=8 {quantization_options(GRID_PAIRS)}",
            levels("levels", maps(3, 0, 12, "int8"))
            | levels("box_levels", grid_boxes)
            | levels("objectness", maps(1, 0, 4, "int8"))
            | {"score_thresholds": np.float32([0.125, 0.5, 0.25])},
            outputs,
        ),
        Case(
            "detect_anchors detect 1,6 decode=CULL_DECODE_ANCHORS strides=8,16 has_objectness=1 "
            "softmax=1 within_levels=1 iou_threshold=0.125 max_detections=6",
            levels("levels", maps(2 * 7, -8, 16))
            | {"anchors": np.float32([[[6, 9], [12, 7]], [[15, 20], [30, 18]]])},
            outputs,
        ),
        Case(
            "detect_deltas detect 1,7 decode=CULL_DECODE_DELTAS delta_weights=10,8,5,4 "
            "anchors_last=1 softmax=1 background_is_last=1 max_per_class=3 clip_first=1 "
            "max_detections=7",
            levels("levels", maps(2 * 3, -16, 16))
            | levels("box_levels", maps(2 * 4, -16, 16))
            | {"anchors": np.hstack([corners, corners + (8, 12)]).astype("f")}
            | {"clip": np.float32([[14, 18]])},
            outputs,
        ),
        Case(
            "detect_rows detect 1,12 decode=CULL_DECODE_ROWS suppression=CULL_SUPPRESSION_NONE "
            "max_detections=12",
            {"head": rows[:1, :, [2, 3, 4, 5, 1, 0]].copy()},
            outputs,
        ),
        Case(
            "detect_eight_levels detect 1,8 decode=CULL_DECODE_DISTANCES strides=1,2,3,4,5,6,7,8 "
            "suppression=CULL_SUPPRESSION_NONE max_detections=8 "
            + quantization_options(EVERY_PAIR),
            eight("levels", 1)
            | eight("box_levels", 4)
            | eight("objectness", 1)
            | eight("extras", 1),
            f"{outputs} out_extras",
        ),
    ]


def eighths_from(seed: int) -> tuple[np.random.Generator, Callable[..., Any]]:
    rng = np.random.default_rng(seed)
    return rng, lambda low, high, shape: (rng.integers(8 * low, 8 * high, shape) / 8).astype("f")


def mask_cases() -> list[Case]:
    _, eighths = eighths_from(1)
    boxes = np.concatenate([eighths(-1, 3, (2, 3, 2)), eighths(5, 11, (2, 3, 2))], 2)
    mixed = {"prototypes": eighths(-2, 2, (2, 3, 4, 5)), "coefficients": eighths(-1, 1, (2, 3, 3))}
    mixed["boxes"] = boxes
    small = {"masks": eighths(0, 1, (2, 3, 4, 5)), "boxes": boxes}
    counts, size = {"counts": np.int32([3, 2])}, "height=7 width=10"
    letterbox = {
        "scale": np.float32([[0.75, 1.25], [1.5, 0.5]]),
        "offset": np.float32([[2, 0], [-1, 3]]),
        "clip": np.float32([[6, 7], [10, 4]]),
    }
    return [
        Case(
            f"masks_dense masks 2,3,7,10 threshold=0.25 {size} network_height=8 network_width=12",
            mixed | counts | letterbox,
            "out_masks",
        ),
        Case(f"paste_dense paste 2,3,7,10 threshold=0.375 {size}", small | counts, "out_masks"),
        *(
            Case(
                f"{name}_{form} {name} {shape} {size} format=CULL_MASKS_{form.upper()}",
                inputs,
                "out_masks",
            )
            for name, inputs in (("masks", mixed), ("paste", small))
            for form, shape in (("bits", "2,3,7,2"), ("labels", "2,7,10"))
        ),
    ]


def roi_align_cases() -> list[Case]:
    _, eighths = eighths_from(2)
    x = eighths(-4, 4, (2, 2, 4, 5))
    boxes = np.hstack([eighths(-1, 2, (4, 2)), eighths(2, 7, (4, 2))])
    images = np.int32([1, 0, 0, 1])
    numbered = {"rois": np.hstack([images[:, None].astype("f"), boxes])}
    indexed = {"rois": boxes, "batch_indices": images}
    ended = {"rois": boxes, "image_ends": np.int32([1, 4])}
    counted = {"rois": boxes.reshape(2, 2, 4), "counts": np.int32([1, 2])}
    each_level = {"rois": np.float32([[0, 0, 2 * 2**level, 1.5 * 2**level] for level in range(8)])}
    maps = [eighths(1, 4, shape) for shape in EIGHT_SHAPES]
    wide, square, single = (
        {"grad_output": eighths(1, 4, shape)}
        for shape in ((4, 2, 2, 3), (4, 2, 2, 2), (8, 1, 1, 1))
    )
    two, two_by_three = "output_height=2 output_width=2", "output_height=2 output_width=3"
    halved = f"{two_by_three} spatial_scales=0.5 sampling_ratio=2 aligned=1"
    by_size = (
        f"spatial_scales={','.join(map(str, EIGHT_SCALES))} canonical_size=3 canonical_level=1"
    )
    backward = "roi_align_backward -"
    return [
        Case(f"roi_align roi_align 4,2,2,3 {halved}", {"input": x} | numbered, "output"),
        Case(
            f"roi_align_max roi_align 4,2,2,3 {two_by_three} aligned=1 reduction=CULL_POOL_MAX",
            {"input": x} | indexed,
            "output",
        ),
        Case(
            f"roi_align_one_image roi_align 4,2,2,2 {two}",
            {"input": x[:1], "rois": boxes},
            "output",
        ),
        Case(f"roi_align_ends roi_align 4,2,2,2 {two}", {"input": x} | ended, "output"),
        Case(f"roi_align_counts roi_align 4,2,2,2 {two}", {"input": x} | counted, "output"),
        Case(
            f"roi_align_levels roi_align 8,1,1,1 {by_size}",
            levels("levels", maps) | each_level,
            "output",
        ),
        Case(f"roi_align_backward {backward} {halved}", wide | numbered, "grad_input"),
        *(
            Case(f"roi_align_backward_{name} {backward} {two}", square | regions, "grad_input")
            for name, regions in (("indices", indexed), ("ends", ended), ("counts", counted))
        ),
        Case(
            f"roi_align_backward_levels {backward} {by_size}",
            single | each_level,
            " ".join(levels("grad_levels", maps)),
        ),
    ]


def cases() -> list[Case]:
    rng, eighths = eighths_from(0)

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
        *head_cases(rows),
        Case(
            "nms_fast nms 1,24 iou_threshold=0.375 box_format=CULL_BOX_CXCYWHR "
            "metric=CULL_METRIC_PROBIOU suppression=CULL_SUPPRESSION_FAST",
            {"boxes": rotated[:1], "scores": scores[:1]},
            "indices counts",
        ),
        Case(
            "overlap_probiou overlap 2,3 box_format=CULL_BOX_CXCYWHR metric=CULL_METRIC_PROBIOU",
            {"boxes": rotated[0, :2], "others": rotated[1, :3]},
            "overlaps",
        ),
        Case(
            "peaks peaks 2,5 k=5 kernel=5 score_threshold=0.5",
            {"heat": np.concatenate([planes, planes[:, ::-1] - 3.25])},
            "out_scores indices counts",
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
        *mask_cases(),
        *roi_align_cases(),
    ]


def line(role: str, field: str, array: Any) -> str:
    if array.dtype == bool:  # C takes either, and not every language has a bool of one byte
        array = array.astype("uint8")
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
