"""Rotated and 3D boxes, the other measures, suppressors and Soft-NMS from Python."""

import cullkit
import numpy as np
import pytest
import shapely
import torch

ROW = np.float32([[0, 0, 8, 8], [0, 0, 8, 4], [20, 0, 28, 8]])
SCORES = np.float32([1, 0.75, 0.5])


def polygons(boxes, origin):
    """Relative to `origin`, so that Shapely loses nothing to large coordinates."""
    x, y, w, h, angle = boxes.astype("d").T[..., None]
    along, across = w * [-0.5, 0.5, 0.5, -0.5], h * [-0.5, -0.5, 0.5, 0.5]
    xs = x - origin[:, :1] + along * np.cos(angle) - across * np.sin(angle)
    ys = y - origin[:, 1:2] + along * np.sin(angle) + across * np.cos(angle)
    return shapely.polygons(np.stack([xs, ys], -1))


def rotated_pairs(kind, count=4000):
    rng = np.random.default_rng(len(kind))
    length = np.exp(rng.uniform(0, 7, count))
    width = length / np.exp(rng.uniform(0, np.log(100), count))
    centre = rng.uniform(-1, 1, (2, count)) * (1e5 if kind == "far away" else 1000)
    angle = rng.uniform(-7, 7, count) * (1e5 if kind == "many turns" else 1)
    a = np.stack([*centre, length, width, angle], 1)
    b = a.copy()
    along = np.stack([np.cos(angle), np.sin(angle)], 1) * length[:, None]
    across = np.stack([-np.sin(angle), np.cos(angle)], 1) * width[:, None]
    share = rng.choice([0, 0.25, 0.5, 1], (count, 1))
    if kind == "slid along an edge":
        b[:, :2] += share * along
    elif kind == "sharing a corner":
        b[:, 2:4] *= share
        b[:, :2] += (1 - share) / 2 * (along + across)
    elif kind == "touching":
        b[:, :2] += share * along + across
    elif kind == "sides swapped":
        b[:, 2:] = np.stack([width, length, angle + np.pi / 2], 1)
    elif kind == "nearly parallel":
        b[:, 4] += 10 ** rng.uniform(-8, -1, count)
    else:
        b[:, :2] += rng.normal(0, 0.3, (count, 1)) * along + rng.normal(0, 0.3, (count, 1)) * across
        b[:, 2:4] *= rng.uniform(0.3, 3, (count, 1))
        b[:, 4] += rng.normal(0, 1, count) * 10 ** rng.uniform(-3, 0, count)
    return a, b


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "kind",
    ["random", "far away", "many turns", "slid along an edge", "sharing a corner", "touching",
     "sides swapped", "nearly parallel"],
)  # fmt: skip
def test_rotated_iou_agrees_with_shapely(put, kind, dtype):
    a, b = (boxes.astype(dtype) for boxes in rotated_pairs(kind))
    first, second = polygons(a, a), polygons(b, a)
    # Without snapping, Shapely can lose a whole intersection to coincident edges.
    inter = shapely.area(shapely.intersection(first, second, grid_size=1e-10))
    expected = inter / (shapely.area(first) + shapely.area(second) - inter)
    found = cullkit.box_overlap(put(a[:, None]), put(b[:, None]), box_format="cxcywhr")
    assert np.abs(found.ravel().tolist() - expected).max() < (1e-4 if dtype == "float32" else 1e-7)


def test_overlap_shapes_and_types(put):
    found = cullkit.box_overlap(put(ROW), put(ROW[:2].astype("e")), metric="ios")
    assert found.tolist() == [[1, 1], [1, 1], [0, 0]]
    assert found.dtype == put(ROW).dtype
    assert cullkit.box_overlap(put(ROW), put(ROW.astype("d"))).dtype == put(ROW.astype("d")).dtype
    assert cullkit.box_overlap(put(ROW[None]), put(ROW[None, :0])).shape == (1, 3, 0)


def test_formats_and_metrics(put):
    def kept(boxes, **options):
        return cullkit.nms(put(np.float32(boxes)), put(SCORES[:2]), 0.45, **options).tolist()

    assert kept([[0, 0, 8, 8], [1, 1, 3, 3]], metric="ios") == [0]
    assert kept([[0, 0, 8, 8], [0, 0, 8, 3.8]], metric="diou") == [0, 1]
    assert kept([[0, 0, 9, 1, 0.8], [0, 0, 9, 1, -0.8]], box_format="cxcywhr") == [0, 1]
    assert kept([[0, 0, 0, 8, 8, 8], [0, 0, 6, 8, 8, 14]], box_format="xyzxyz") == [0, 1]
    with_velocity = [[5, 5, 0, 4, 2, 1, 0.5, 0, 0], [5, 5, 9, 4, 2, 1, 0.6, 7, 7]]
    assert kept(with_velocity, box_format="lidar") == [0]
    with pytest.raises(cullkit.ArgumentError, match="metric: .* for rotated boxes"):
        kept(with_velocity, box_format="lidar", metric="diou")


def test_suppressors(put):
    kept, by = cullkit.nms(put(ROW), put(SCORES), 0.4, return_suppressors=True)
    assert (kept.tolist(), by.tolist()) == ([0, 2], [0, 0, 2])
    found = cullkit.nms_padded(
        put([ROW]), put([SCORES]), 0.4, max_output=1, return_suppressors=True
    )
    assert [array.tolist() for array in found] == [[[0]], [1], [[0, 0, -1]]]


def test_soft_nms(put):
    found = cullkit.soft_nms(put([ROW]), put([SCORES]), decay="linear", max_output=4)
    assert [array.tolist() for array in found] == [[[0, 2, 1, -1]], [[1, 0.5, 0.375, 0]], [3]]
    indices, scores, count = cullkit.soft_nms(put(ROW), put(SCORES), sigma=1)
    assert (indices.tolist(), count.tolist()) == ([0, 1, 2], 3)
    assert scores.tolist() == pytest.approx([1, 0.75 * np.exp(-0.25), 0.5])
    with pytest.raises(cullkit.ArgumentError, match="score_threshold: expected 0 or more"):
        cullkit.soft_nms(put(ROW), put(SCORES), score_threshold=-1)


def test_an_oriented_head(put):
    """Centre, size, two classes and the angle. The third box is the first, nearly."""
    rows = [[8, 8, 16, 2, 0.75, 0, 0.75], [8, 8, 16, 2, 0.5, 0, -0.75], [8, 8, 16, 2, 0.5, 0, 0.74]]
    head = np.float32(rows).T[None]
    expected = [[[12, 8, 32, 4, 0.75], [12, 8, 32, 4, -0.75], [0] * 5]]
    options = {"box_format": "cxcywhr", "max_detections": 3, "scale": 0.5, "offset": (2, 4)}
    assert cullkit.detect(put(head), class_filter=[0], **options).boxes.tolist() == expected
    fifth = head[:, [0, 1, 2, 3, 6, 4, 5]]
    assert cullkit.detect(put(fifth), angle_after_box=True, **options).boxes.tolist() == expected
    with pytest.raises(cullkit.ArgumentError, match="clip: expected none for rotated"):
        cullkit.detect(put(head), clip=(9, 9), **options)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("box_format", "metric"),
    [("cxcywhr", "iou"), ("cxcywhr", "ios"), ("xywh", "ios"), ("xywh", "diou"), ("xyzxyz", "iou")],
)
def test_a_gpu_gives_the_bits_of_the_cpu_in_a_graph(cuda, box_format, metric, dtype):
    rng = np.random.default_rng(0)
    shape = (2, 60_000, 3)
    place, size = rng.uniform(0, [2000, 2000, 30], shape), np.exp(rng.uniform(2, 4, shape))
    parts = {
        "cxcywhr": [place[..., :2], size[..., :2], place[..., 2:]],
        "xywh": [place[..., :2], size[..., :2]],
        "xyzxyz": [place, place + size],
    }
    arrays = np.concatenate(parts[box_format], 2).astype(dtype), rng.random(shape[:2]).astype(dtype)

    def run(boxes, scores):
        options = {"box_format": box_format, "metric": metric}
        return (
            *cullkit.nms_padded(boxes, scores, 0.3, return_suppressors=True, **options),
            *cullkit.soft_nms(boxes, scores, max_output=20_000, **options),
            cullkit.box_overlap(boxes[:, :900], boxes[:, :3000], **options),
        )

    tensors = [torch.tensor(array, device=cuda) for array in arrays]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = run(*tensors)
    graph.replay()
    for tensor, expected in zip(found, run(*arrays), strict=True):
        np.testing.assert_array_equal(tensor.cpu(), expected)
