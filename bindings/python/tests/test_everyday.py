"""Input as people have it gives the same result as clean input."""

import array

import cullkit
import cullkit.torch
import numpy as np
import pandas as pd
import pytest
import torch
import torchvision
from results import listed

RNG = np.random.default_rng(0)
CORNERS = RNG.integers(0, 60, (2, 40, 2))
BOXES = np.concatenate([CORNERS, CORNERS + RNG.integers(10, 40, (2, 40, 2))], 2)
SCORES = RNG.integers(1, 64, (2, 3, 40)) / 64
HEAD = np.concatenate([BOXES.mT, SCORES], 1)
ROWS = np.concatenate([np.zeros((2, 40, 1)), SCORES[:, :1].mT, BOXES], 2)
PLANES = RNG.integers(0, 9, (1, 2, 4, 4))

# Each function of boxes, as a function of boxes [B, N, 4] and scores [B, C, N].
OF_BOXES = {
    "nms": lambda boxes, scores: cullkit.nms(boxes[0], scores[0, 0], 0.3),
    "nms_padded": lambda boxes, scores: cullkit.nms_padded(boxes, scores[:, 0], 0.3),
    "soft_nms": lambda boxes, scores: cullkit.soft_nms(boxes, scores[:, 0]),
    "box_overlap": lambda boxes, scores: cullkit.box_overlap(boxes, boxes, metric="diou"),
    "detect": lambda boxes, scores: cullkit.detect(scores, boxes=boxes, box_format="xyxy"),
    "onnx": lambda boxes, scores: cullkit.onnx.non_max_suppression(boxes, scores, 9, 0.3),
    "tvm": lambda boxes, scores: cullkit.tvm.all_class_non_max_suppression(boxes, scores, 9, 0.3),
}


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "int64"])
@pytest.mark.parametrize("name", OF_BOXES)
def test_integer_boxes_are_computed_in_float64(put, name, dtype):
    found = OF_BOXES[name](put(BOXES.astype(dtype)), put(SCORES))
    assert listed(found) == listed(OF_BOXES[name](BOXES.astype("d"), SCORES))


def test_large_integer_boxes_and_integer_scores(put):
    boxes = put(np.int32([[0, 0, 70000, 40000], [0, 10000, 70000, 50000]]))
    assert cullkit.box_overlap(boxes, boxes).tolist() == [[1, 0.6], [0.6, 1]]
    assert cullkit.nms(boxes, put([1, 2]), 0.59).tolist() == [1]
    assert cullkit.nms(boxes, put([1, 2]), 0.6).tolist() == [1, 0]


@pytest.mark.parametrize("form", ["array", "numpy", "list"])
def test_an_integer_frame(put, form):
    frame = {"scale": [2, 1], "offset": [[0, 4], [3, 0]], "clip": [30, 50]}
    expected = cullkit.detect(HEAD.astype("f"), **{n: np.float32(v) for n, v in frame.items()})
    into = {"array": put, "numpy": np.int32, "list": list}[form]
    found = cullkit.detect(put(HEAD.astype("f")), **{n: into(v) for n, v in frame.items()})
    assert listed(found) == listed(expected)


def test_trailing_axes_of_1(put):
    boxes, scores, counts = put(BOXES), put(SCORES[:, 0]), put([30, 20])
    classes = put(CORNERS[..., 0] % 2)
    assert listed(cullkit.nms(boxes[0], scores[0, :, None], 0.3, classes=classes[0, :, None])) == (
        listed(cullkit.nms(boxes[0], scores[0], 0.3, classes=classes[0]))
    )
    for function, options in (
        (cullkit.soft_nms, {}),
        (cullkit.nms_padded, {"iou_threshold": 0.3, "return_suppressors": True}),
    ):
        for valid in (counts, scores > 0.5):
            found = function(
                boxes[:, :, None], scores[..., None], valid=valid[..., None], **options
            )
            assert listed(found) == listed(function(boxes, scores, valid=valid, **options))
    for name in ("detect", "onnx", "tvm", "box_overlap"):
        found = OF_BOXES[name](boxes[:, :, None], put(SCORES)[..., None])
        assert listed(found) == listed(OF_BOXES[name](BOXES, SCORES))
    found = cullkit.tvm.non_max_suppression(put(ROWS), counts[:, None], None)
    assert listed(found) == listed(cullkit.tvm.non_max_suppression(put(ROWS), counts, None))
    found = cullkit.sort(scores, valid_counts=counts[:, None])
    assert listed(found) == listed(cullkit.sort(scores, valid_counts=counts))


def test_one_image_needs_no_batch_axis(put):
    options = {"num_classes": 2, "class_filter": [1], "scale": 0.5, "return_extras": True}
    expected = listed(cullkit.detect(HEAD[:1], **options))
    assert listed(cullkit.detect(put(HEAD[0]), **options)) == expected
    assert listed(cullkit.detect(put(HEAD[0].T), layout="channels_last", **options)) == expected
    for name in ("detect", "onnx", "tvm"):
        found = OF_BOXES[name](put(BOXES[0]), put(SCORES[0]))
        assert listed(found) == listed(OF_BOXES[name](BOXES[:1], SCORES[:1]))
        for one_class in (SCORES[0, 0], SCORES[0, :1].T):
            found = OF_BOXES[name](put(BOXES[0]), put(one_class))
            assert listed(found) == listed(OF_BOXES[name](BOXES[:1], SCORES[:1, :1]))
    found = cullkit.tvm.get_valid_counts(put(ROWS[0]), 0.5)
    assert listed(found) == listed(cullkit.tvm.get_valid_counts(ROWS[:1], 0.5))


def test_a_compiled_detect_takes_those_forms_too(device):
    head, boxes = torch.tensor(HEAD[0], device=device), torch.tensor(BOXES[0], device=device)

    def results(module):
        return [
            module.detect(
                head, class_filter=[True, False, True], scale=(1, 2), max_detections=None
            ),
            module.detect(head, class_filter=torch.arange(3, device=device)),
            module.detect(head[4, :, None].float(), boxes=boxes, max_detections=None),
        ]

    compiled = torch.compile(results, fullgraph=True, backend="aot_eager")(cullkit.torch)
    for found, expected in zip(compiled, results(cullkit), strict=True):
        torch.testing.assert_close(vars(found), vars(expected), rtol=0, atol=0)
    fake = cullkit.torch.detect(head[4:].float().to("meta"), boxes=boxes.to("meta"))
    assert (fake.boxes.shape, fake.boxes.dtype) == ((1, 300, 4), torch.float64)


def test_flat_empty_arrays_are_no_boxes(put):
    none = put(np.array([]))
    assert cullkit.nms(none, none, 0.5, classes=none, max_output=5).shape == (0,)
    assert listed(cullkit.nms_padded(none, none, 0.5, return_suppressors=True)) == [[], 0, []]
    assert listed(cullkit.soft_nms(none, none, max_output=1)) == [[-1], [0], 0]
    assert cullkit.box_overlap(put(BOXES[0]), none).shape == (40, 0)
    assert cullkit.onnx.non_max_suppression(none, none, 9).shape == (0, 3)
    for found in (
        cullkit.detect(none, class_filter=[2], scale=2),
        cullkit.detect(none, boxes=none),
    ):
        assert found.counts.tolist() == [0] and found.boxes.shape == (1, 300, 4)


def test_empty_lists_and_tables_are_no_boxes():
    assert cullkit.nms([], [], 0.5, classes=[]).tolist() == []
    assert cullkit.nms(pd.DataFrame(), pd.Series([]), 0.5).tolist() == []


def test_the_drop_ins_take_everyday_boxes(device):
    none = torch.empty(0, device=device)
    assert cullkit.torch.batched_nms(none, none, none, 0.5).tolist() == []
    boxes, scores = torch.tensor(BOXES[0], device=device), torch.tensor(SCORES[0, 0], device=device)
    expected = cullkit.nms(BOXES[0].astype("d"), SCORES[0, 0], 0.3).tolist()
    assert cullkit.torch.nms(boxes, scores[:, None], 0.3).tolist() == expected
    torch.testing.assert_close(
        cullkit.torch.box_iou(boxes, boxes), torchvision.ops.box_iou(boxes, boxes)
    )
    for at in (device, "meta"):
        indices, counts = cullkit.torch.nms_padded(boxes.to(at), scores[:, None].to(at), 0.3)
        assert (indices.shape, counts.shape) == ((40,), ())


class OnlyArray:
    def __init__(self, values):
        self._values = values

    def __array__(self, dtype=None, copy=None):
        return self._values


@pytest.mark.parametrize("form", [np.ndarray.tolist, list, OnlyArray])
def test_lists_and_what_numpy_can_read(form):
    def results(form):
        values, indices = cullkit.max_pool(form(PLANES.astype("d")), 2, return_indices=True)
        return [
            cullkit.nms(
                form(BOXES[0]), form(SCORES[0, 0]), 0.3, classes=form(CORNERS[0, :, 0] % 2)
            ),
            *cullkit.nms_padded(
                form(BOXES), form(SCORES[:, 0]), 0.3, valid=form(np.array([9, 20]))
            ),
            cullkit.detect(form(HEAD), class_filter=form(np.array([2])), clip=form(CORNERS[:, 0])),
            cullkit.onnx.non_max_suppression(form(BOXES), form(SCORES), form(np.array([4])), 0.3),
            *cullkit.onnx.top_k(form(CORNERS[0]), form(np.array([1]))),
            cullkit.max_unpool(form(values), form(indices), 4),
        ]

    assert listed(results(form)) == listed(results(np.asarray))


def test_a_list_of_integers_serves_where_floats_are_needed():
    assert cullkit.avg_pool([[[1, 2, 4, 4]]], 2).tolist() == [[[1.5, 4]]]
    assert cullkit.detect([[4], [4], [2], [2], [1]]).boxes[0, 0].tolist() == [3, 3, 5, 5]
    assert cullkit.tvm.get_valid_counts([[[0, 1, 0, 0, 2, 2]]])[0].tolist() == [1]
    assert cullkit.sort([2**60 + 1, 2**60])[0].tolist() == [2**60, 2**60 + 1]


def test_a_table():
    table = pd.DataFrame(BOXES[0], columns=["x1", "y1", "x2", "y2"]).assign(score=SCORES[0, 0])
    expected = cullkit.nms(BOXES[0], SCORES[0, 0], 0.3).tolist()
    for scores in (table.score, table[["score"]], array.array("d", table.score)):
        assert cullkit.nms(table.iloc[:, :4], scores, 0.3).tolist() == expected


def test_lists_follow_the_first_array_to_its_device(put):
    expected = cullkit.nms_padded(BOXES, SCORES[:, 0], 0.3, valid=np.array([9, 20]))
    found = cullkit.nms_padded(put(BOXES), SCORES[:, 0].tolist(), 0.3, valid=[9, 20])
    assert listed(found) == listed(expected) and found[0].device == put(BOXES).device
    many = RNG.random((2000, 4))
    found = cullkit.box_overlap(put(many[:3]), pd.DataFrame(many))
    assert found.tolist() == cullkit.box_overlap(many[:3], many).tolist()


@pytest.mark.parametrize(
    ("boxes", "words"),
    [
        ([[0, 0, 1, 1], [0, 0, 1]], "boxes: cannot read this as an array"),
        ([[0, 0, 1, None]], "boxes: expected an array or a list of numbers"),
        ([["0", "0", "1", "1"]], "boxes: expected an array or a list of numbers"),
        (None, "boxes: expected an array or a list of numbers, got None"),
        ({"x1": 0}, "boxes: expected an array or a list of numbers"),
    ],
)
def test_what_is_no_list_of_numbers(boxes, words):
    with pytest.raises(cullkit.ArgumentTypeError, match=words):
        cullkit.nms(boxes, [1], 0.5)
