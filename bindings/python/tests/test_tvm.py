"""TVM's forms on a scene small enough to work out by hand. The C tests have the random ones."""

import cullkit
import numpy as np
import pytest
from cullkit import tvm

# id, score and corners. Row 0 overlaps rows 2 and 3 by exactly 0.5.
ROWS = [
    [0, 0.75, 0, 0, 2, 1],
    [-1, 0.9375, 0, 0, 9, 9],
    [0, 0.875, 0, 0, 1, 1],
    [1, 0.5, 1, 0, 2, 1],
    [0, 0.0, 5, 5, 6, 6],
    [1, 0.25, 0, 0, 1, 1],
]
HOLE = [-1] * 6


def rows_at(*places):
    return [[HOLE if i is None else ROWS[i] for i in places] + [HOLE] * (6 - len(places))]


@pytest.fixture
def suppress(put):
    counts, rows, sources = tvm.get_valid_counts(put(np.float32([ROWS])))
    return lambda **options: tvm.non_max_suppression(rows, counts, sources, **options)


@pytest.mark.parametrize(
    ("options", "passing"),
    [
        ({}, [0, 2, 3, 5]),
        ({"score_threshold": 0.5}, [0, 2]),
        ({"score_threshold": 0.5, "id_index": -1}, [0, 1, 2]),
        ({"score_threshold": 1, "score_index": 4}, [0, 3, 4]),
    ],
)
def test_get_valid_counts(put, options, passing):
    counts, rows, sources = tvm.get_valid_counts(put(np.float16([ROWS])), **options)
    assert counts.tolist() == [len(passing)] and rows.tolist() == rows_at(*passing)
    assert sources.tolist() == [passing + [-1] * (6 - len(passing))]


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, [2, 3, 5]),
        ({"iou_threshold": 0.51}, [2, 0, 3, 5]),
        ({"force_suppress": True}, [2, 3]),
        ({"id_index": -1}, [2, 3]),
        ({"top_k": 3}, [2, 3]),
        ({"max_output_size": 1}, [2]),
        ({"max_output_size": 0}, [2, 3, 5]),
        ({"iou_threshold": 0, "max_output_size": 1}, [0, 2, 3, 5]),
    ],
)
def test_indices(suppress, options, kept):
    indices, counts = suppress(**options)
    assert indices.tolist() == [kept + [-1] * (6 - len(kept))] and counts.tolist() == [[len(kept)]]


def test_rows(suppress):
    assert suppress(return_indices=False).tolist() == rows_at(2, None, 3, 5)
    assert suppress(return_indices=False, invalid_to_bottom=True).tolist() == rows_at(2, 3, 5)


def test_separate_outputs(suppress):
    boxes, scores, ids, counts = suppress(separate=True, invalid_to_bottom=True)
    joined = np.dstack([ids.tolist(), scores.tolist(), boxes.tolist()])
    assert joined.tolist() == rows_at(2, 3, 5) and counts.tolist() == [[3]]


def test_options_held_in_arrays(put, suppress):
    assert tvm.get_valid_counts(put([ROWS]), put([0.5]))[0].tolist() == [2]
    indices, _ = suppress(max_output_size=put([2]), iou_threshold=put([0.6]))
    assert indices.tolist() == [[2, 0, -1, -1, -1, -1]]


@pytest.fixture
def two_images(put):
    boxes = put([[[0.0, 0, 2, 1], [0, 0, 1, 1]], [[0, 0, 1, 1], [5, 5, 6, 6]]])
    return boxes, put([[[0.5, 0.75], [-0.25, -0.5]], [[-2.0, 0.25], [0.5, 0.75]]])


def test_all_class(two_images):
    boxes, scores = two_images
    rows, count = tvm.all_class_non_max_suppression(boxes, scores, -1, 0.5)
    kept = [[0, 0, 1], [0, 1, 0], [1, 0, 1], [1, 1, 1], [1, 1, 0]]
    assert rows.tolist() == kept + [[-1] * 3] * 3 and count.tolist() == [5]
    assert tvm.all_class_non_max_suppression(boxes, scores)[1].tolist() == [0]

    rows, best, counts = tvm.all_class_non_max_suppression(boxes, scores, 1, 0.5, 0, "tensorflow")
    assert counts.tolist() == [1, 2]
    assert rows.tolist() == [[[0, 1]] + [[-1, -1]] * 3, [[0, 1], [1, 1]] + [[-1, -1]] * 2]
    assert best.tolist() == [[0.75, -1, -1, -1], [0.25, 0.75, -1, -1]]


@pytest.mark.parametrize(("shape", "size"), [(None, 8), ((4, 3), 4), ([5, 3], 5), ((20, 3), 20)])
def test_output_shape(two_images, shape, size):
    rows, count = tvm.all_class_non_max_suppression(*two_images, 1, 0.5, 0, "onnx", shape)
    assert rows.tolist() == [[0, 0, 1], [1, 0, 1], [1, 1, 1]] + [[-1] * 3] * (size - 3)
    assert count.tolist() == [3]


def test_tensorflow_ignores_output_shape(two_images):
    rows, *_ = tvm.all_class_non_max_suppression(*two_images, 1, 0.5, 0, "tensorflow", (4, 3))
    assert rows.shape == (2, 4, 2)


@pytest.mark.parametrize("shape", [(3, 3), (-1, 3), (4, 2), (4, 3, 1), (4.5, 3), 4, "43"])
def test_bad_output_shape(two_images, shape):
    with pytest.raises(cullkit.Error, match="output_shape: expected"):
        tvm.all_class_non_max_suppression(*two_images, 1, 0.5, output_shape=shape)


def test_output_shape_needs_room_for_every_box_without_a_known_cap(put, two_images):
    for cap in (-1, put([1])):
        with pytest.raises(cullkit.ArgumentError, match=r"expected \(8 or more, 3\), got \(4, 3"):
            tvm.all_class_non_max_suppression(*two_images, cap, 0.5, output_shape=(4, 3))


@pytest.mark.parametrize(
    "options", [{"coord_start": 3}, {"score_index": 6}, {"id_index": 2**40}, {"top_k": "9"}]
)
def test_bad_input(suppress, options):
    with pytest.raises(cullkit.Error, match=next(iter(options))):
        suppress(**options)
