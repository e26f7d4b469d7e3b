"""The binding's own work. The C tests cover the operator's rules."""

from concurrent.futures import ThreadPoolExecutor

import cullkit
import numpy as np
import pytest
import torch

ROW = [[0.0, 0, 10, 10], [0, 0, 10, 5], [20, 0, 30, 10], [40, 0, 50, 10]]
SCORES = [1.0, 0.75, 0.5, -np.inf]


def naive(boxes, scores, threshold):
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    kept = []
    for i in np.argsort(-scores, kind="stable").tolist():
        sides = np.minimum(boxes[kept, 2:], boxes[i, 2:]) - np.maximum(
            boxes[kept, :2], boxes[i, :2]
        )
        inter = sides.clip(0).prod(1)
        if not (inter / (areas[kept] + areas[i] - inter) > boxes.dtype.type(threshold)).any():
            kept.append(i)
    return kept


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_result_is_greedy_and_stays_in_the_framework(put, scene, dtype):
    boxes, scores = (array.astype(dtype) for array in scene)
    kept = cullkit.nms(put(boxes), put(scores), 0.45)
    assert kept.tolist() == naive(boxes, scores, 0.45)
    like = put([0])
    assert (type(kept), kept.dtype, kept.device) == (type(like), like.dtype, like.device)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0, 1, 2, 3]),
        ({"iou_inclusive": True}, [0, 2, 3]),
        ({"score_threshold": 0.5}, [0, 1]),
        ({"score_threshold": 0.5, "score_inclusive": True}, [0, 1, 2]),
        ({"score_threshold": -np.inf}, [0, 1, 2]),
        ({"max_output": 0}, []),
        ({"max_output": np.int64(2), "iou_inclusive": True}, [0, 2]),
        ({"max_candidates": 2, "iou_inclusive": True}, [0]),
        ({"box_format": "xywh", "iou_inclusive": True}, [0, 2, 3]),
        ({"box_format": "cxcywh", "max_candidates": 10**30}, [0, 1, 2, 3]),
    ],
)
def test_options(put, options, expected):
    assert cullkit.nms(put(ROW), put(SCORES), 0.5, **options).tolist() == expected
    indices, counts = cullkit.nms_padded(put([ROW]), put([SCORES]), 0.5, **options)
    assert indices[0, : counts[0]].tolist() == expected


@pytest.mark.parametrize("ids", [[0, 1], [-1.0, 1.0], [2**60, 2**60 + 1]])
def test_classes(put, ids):
    classes = put([[i, i] for i in ids * 2])[:, 1]
    assert cullkit.nms(put(ROW), put(SCORES), 0.1, classes=classes).tolist() == [0, 1, 2, 3]
    assert cullkit.nms(put(ROW), put(SCORES), 0.1, classes=classes * 0).tolist() == [0, 2, 3]


def test_index_dtype(put):
    int32 = put(np.int32([0])).dtype
    for wanted in ("int32", int32):
        assert cullkit.nms(put(ROW), put(SCORES), 0.5, index_dtype=wanted).dtype == int32


def test_a_threshold_in_an_array_is_read_each_time(put):
    threshold = put(0.1)
    assert len(cullkit.nms(put(ROW), put(SCORES), threshold)) == 3
    threshold += 0.8
    assert len(cullkit.nms(put(ROW), put(SCORES), threshold)) == 4


def test_padded_shapes(put):
    boxes, scores = put([ROW, ROW]), put([SCORES, SCORES[::-1]])
    indices, counts = cullkit.nms_padded(boxes, scores, 0.3)
    assert (indices.tolist(), counts.tolist()) == ([[0, 2, 3, -1], [3, 2, 1, -1]], [3, 3])
    assert counts.dtype == put(np.int32([0])).dtype
    assert cullkit.nms_padded(boxes, scores, 0.3, max_candidates=2)[0].shape == (2, 2)
    indices, count = cullkit.nms_padded(boxes[0], scores[0], 0.3, max_output=5)
    assert (indices.tolist(), count.tolist()) == ([0, 2, 3, -1, -1], 3)


@pytest.mark.parametrize("valid", [[3, 0], [[True, True, True, False], [False] * 4]])
def test_valid_takes_counts_or_a_mask(put, valid):
    indices, counts = cullkit.nms_padded(put([ROW] * 2), put([SCORES] * 2), 0.3, valid=put(valid))
    assert (indices.tolist(), counts.tolist()) == ([[0, 2, -1, -1], [-1] * 4], [2, 0])


def test_one_image_takes_a_count_of_one_element(put):
    assert cullkit.nms_padded(put(ROW), put(SCORES), 0.3, valid=put([3]))[0].tolist() == [
        0,
        2,
        -1,
        -1,
    ]
    with pytest.raises(cullkit.ArgumentError, match="^valid: expected shape"):
        cullkit.nms_padded(put(ROW), put(SCORES), 0.3, valid=put([3, 3]))


def test_empty_input(put):
    assert cullkit.nms(put(np.zeros((0, 4))), put(np.zeros(0)), 0.5).tolist() == []
    for images, n in ((0, 5), (2, 0)):
        boxes, scores = put(np.zeros((images, n, 4))), put(np.zeros((images, n)))
        indices, counts = cullkit.nms_padded(boxes, scores, 0.5, max_output=2)
        assert (indices.tolist(), counts.tolist()) == ([[-1, -1]] * images, [0] * images)


def test_columns_of_one_array(put, scene):
    rows = put(np.column_stack(scene).T.copy()).T
    assert cullkit.nms(rows[:, :4], rows[:, 4], 0.6).tolist() == naive(*scene, 0.6)


def read_only(array):
    array.flags.writeable = False
    return array


def field_of_packed_record(array):
    records = np.zeros(len(array), [("tag", "u1"), ("value", "f4", array.shape[1:])])
    records["value"] = array
    return records["value"]


@pytest.mark.parametrize(
    "disguise",
    [read_only, field_of_packed_record, lambda a: a.astype(">f4"), lambda a: a[::-1].copy()[::-1]],
)
def test_numpy_arrays_as_they_come(scene, disguise):
    assert cullkit.nms(*map(disguise, scene), 0.3).tolist() == naive(*scene, 0.3)


@pytest.mark.parametrize("put", ["torch-cpu", "torch-cuda"], indirect=True)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_torch_tensors_as_they_come(put, scene, dtype):
    boxes, scores = (put(array).to(dtype).requires_grad_() for array in scene)
    widened = (tensor.detach().float().cpu().numpy() for tensor in (boxes, scores))
    assert cullkit.nms(boxes, scores * 1, 0.3).tolist() == naive(*widened, 0.3)


def test_threads_share_the_package(put, scene):
    boxes, scores = map(put, scene)
    thresholds = [0.2, 0.4, 0.6, 0.8]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda t: cullkit.nms(boxes, scores, t).tolist(), thresholds * 50)
    assert list(found) == [naive(*scene, t) for t in thresholds] * 50


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        ({"iou_threshold": 1.5}, ValueError, r"iou_threshold: .*\[0, 1\], got 1.5"),
        ({"iou_threshold": "0.5"}, TypeError, "iou_threshold: expected a number"),
        ({"score_threshold": float("nan")}, ValueError, "score_threshold"),
        ({"max_output": -1}, ValueError, "max_output: .*None for no limit"),
        ({"max_output": 2.0}, TypeError, "max_output: expected an integer"),
        ({"box_format": "yxyx"}, ValueError, "box_format: expected 'xyxy' or"),
        ({"metric": ["iou"]}, ValueError, "metric"),
        ({"index_dtype": "uint8"}, TypeError, "index_dtype"),
        ({"boxes": "boxes.npy"}, TypeError, "boxes: expected an array or a list of numbers"),
        ({"boxes": np.bool_(ROW)}, TypeError, "boxes: .*got bool"),
        ({"boxes": np.zeros((4, 5))}, ValueError, r"boxes: .*got \[4, 5\]"),
        ({"boxes": np.zeros((1, 4, 4))}, ValueError, "nms_padded takes a batch"),
        ({"scores": np.zeros((4, 2))}, ValueError, r"scores: expected shape \[4\], got \[4, 2\]"),
        ({"scores": np.ma.array(SCORES, mask=[1, 0, 0, 0])}, TypeError, "scores: .* masked"),
        ({"classes": np.array(list("abcd"))}, TypeError, "classes: cannot read"),
        ({"scores": torch.ones(4).to_sparse()}, TypeError, "scores: cannot read"),
        ({"boxes": torch.zeros(4).expand(2**31, 4)}, ValueError, r"under 2\^31"),
    ],
)
def test_bad_arguments(change, kind, words):
    good = {"boxes": np.array(ROW), "scores": np.array(SCORES), "iou_threshold": 0.5}
    with pytest.raises(kind, match=words) as raised:
        cullkit.nms(**good | change)
    assert isinstance(raised.value, cullkit.Error)


def test_padded_refuses_an_output_that_could_not_be_allocated():
    with pytest.raises(cullkit.ArgumentError, match="max_output"):
        cullkit.nms_padded(np.array(ROW), np.array(SCORES), 0.5, max_output=2**63 - 1)
