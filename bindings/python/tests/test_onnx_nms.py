"""NonMaxSuppression against onnxruntime."""

import os
from pathlib import Path

import cullkit
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from cullkit.onnx import non_max_suppression, non_max_suppression_padded

INT64_MAX = 2**63 - 1


def in_onnxruntime(boxes, scores, cap, iou, least=None, center_point_box=0):
    feeds = {"boxes": boxes, "scores": scores, "cap": np.int64([cap]), "iou": np.float32([iou])}
    declared = "float[B, N, 4] boxes, float[B, C, N] scores, int64[1] cap, float[1] iou"
    if least is not None:
        feeds["least"] = np.float32([least])
        declared += ", float[1] least"
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 11]>
        nms ({declared}) => (int64[M, 3] rows)
        {{ rows = NonMaxSuppression<center_point_box = {center_point_box}>({", ".join(feeds)}) }}""")
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), None, ["CPUExecutionProvider"]
    )
    return session.run(None, feeds)[0].tolist()


@pytest.fixture
def batch(scene):
    """Two images of 300 boxes, with tied scores of either sign for 5 classes."""
    scores = np.random.default_rng(1).integers(-8, 56, size=(2, 5, 300)) / 64
    return scene[0].reshape(2, 300, 4), scores.astype("f")


@pytest.mark.parametrize("center_point_box", [0, 1])
@pytest.mark.parametrize(
    "options",
    [(INT64_MAX, 0.5), (7, 0.3, 0.5), (100, 0.0, -0.1), (300, 1.0, 0.0), (0, 0.5), (-1, 0.5)],
)
def test_batches_of_classes(put, batch, options, center_point_box):
    expected = in_onnxruntime(*batch, *options, center_point_box=center_point_box)
    found = non_max_suppression(*map(put, batch), *options, center_point_box=center_point_box)
    assert found.tolist() == expected and found.shape == (len(expected), 3)


@pytest.mark.parametrize("options", [(100, 0.45, 0.05), (INT64_MAX, 0.5), (10, 0.7, 0.001)])
def test_a_real_detector(put, options):
    if "CULLKIT_DATA" not in os.environ:
        pytest.skip("CULLKIT_DATA is not set")
    folder = Path(os.environ["CULLKIT_DATA"])
    arrays = [np.load(folder / f"coco_{part}.npy") for part in ("boxes", "scores")]
    expected = in_onnxruntime(*arrays, *options)
    assert expected and non_max_suppression(*map(put, arrays), *options).tolist() == expected


@pytest.mark.parametrize(
    ("cap", "rows"), [(None, 0), (0, 0), (-3, 0), (90, 900), (INT64_MAX, 3000)]
)
def test_padding(put, batch, cap, rows):
    selected, count = non_max_suppression_padded(*map(put, batch), cap, 0.5)
    expected = in_onnxruntime(*batch, cap or 0, 0.5)
    assert count.tolist() == [len(expected)]
    assert selected.tolist() == expected + [[-1] * 3] * (rows - len(expected))


@pytest.mark.parametrize(("bound", "rows"), [(None, 3000), (20, 200)])
def test_options_held_in_arrays(put, batch, bound, rows):
    held = put([7]), put(np.float32([0.3])), put(np.float32(0.5))
    selected, count = non_max_suppression_padded(*map(put, batch), *held, most_per_class=bound)
    assert len(selected) == rows
    assert selected[: count.item()].tolist() == in_onnxruntime(*batch, 7, 0.3, 0.5)


@pytest.mark.parametrize(
    "held", [(-1, 0.5, 0.0), (5, 1.5, 0.0), (5, np.nan, 0.0), (5, 0.5, np.nan)]
)
def test_an_invalid_value_in_an_array_selects_nothing(put, batch, held):
    selected, count = non_max_suppression_padded(*map(put, batch), *(put([v]) for v in held))
    assert count.item() == 0 and (selected == -1).all()


def test_a_graph_reads_its_options_at_every_replay(cuda, batch):
    arrays = [torch.tensor(array, device=cuda) for array in (*batch, [1], [0.0], [0.0])]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        selected, count = non_max_suppression_padded(*arrays)
    for options in ((7, 0.3, 0.5), (INT64_MAX, 0.6, -1.0), (0, 0.5, 0.0)):
        for array, value in zip(arrays[2:], options, strict=True):
            array.fill_(value)
        graph.replay()
        assert selected[:count].tolist() == in_onnxruntime(*batch, *options)


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float64", "float8_e4m3fn", "float8_e5m2"])
@pytest.mark.parametrize("on_gpu", [False, True])
def test_other_floats(request, batch, name, on_gpu):
    device = request.getfixturevalue("cuda") if on_gpu else "cpu"
    narrow = [torch.tensor(array).to(getattr(torch, name)) for array in batch]
    expected = in_onnxruntime(*(array.float().numpy() for array in narrow), 50, 0.4375, 0.25)
    found = non_max_suppression(*(array.to(device) for array in narrow), 50, 0.4375, 0.25)
    assert found.tolist() == expected


def test_shapes_change_from_call_to_call(put, batch):
    for images, classes, n in ((1, 1, 9), (2, 5, 300), (0, 5, 9), (2, 0, 9), (2, 5, 0), (2, 2, 70)):
        boxes, scores = batch[0][:images, :n], batch[1][:images, :classes, :n]
        expected = in_onnxruntime(boxes, scores, 20, 0.5) if scores.size else []
        assert non_max_suppression(put(boxes), put(scores), 20, 0.5).tolist() == expected


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"iou_threshold": 1.5}, "iou_threshold"),
        ({"iou_threshold": np.zeros(2)}, "iou_threshold"),
        ({"max_output_boxes_per_class": 2.5}, "max_output_boxes_per_class: expected an integer"),
        ({"center_point_box": 2}, "center_point_box"),
        ({"scores": np.zeros((2, 300, 5))}, "scores"),
    ],
)
def test_bad_input(batch, change, words):
    good = {"boxes": batch[0], "scores": batch[1], "max_output_boxes_per_class": 5}
    with pytest.raises(cullkit.Error, match=words):
        non_max_suppression(**good | change)
