"""Inputs that reach the CPU back end's rarer paths, on one thread and on many."""

import cullkit
import numpy as np
import pytest
import torch
import torch.nn.functional as F


@pytest.fixture(autouse=True, params=[1, 5])
def threads(request):
    before = cullkit.get_num_threads()
    cullkit.set_num_threads(request.param)
    yield
    cullkit.set_num_threads(before)


def falling_order(x):
    return x.shape[1] - 1 - np.argsort(x[:, ::-1], kind="stable")[:, ::-1]


KEYS = {
    "both signs": lambda rng, shape: rng.normal(size=shape),
    "zeros among both signs": lambda rng, shape: rng.normal(size=shape).round(1),
    "crowded beside outliers": lambda rng, shape: (
        1 + rng.random(shape) * 1e-5 + (rng.random(shape) < 0.01) * 1e9
    ),
    "rising": lambda rng, shape: np.sort(rng.normal(size=shape)),
    # A sample of evenly spaced runs sees only the best.
    "best in every sampled run": lambda rng, shape: (
        rng.random(shape) + (np.arange(shape[1]) % 512 < 16)
    ),
    "mostly NaN": lambda rng, shape: np.where(rng.random(shape) < 0.99, np.nan, rng.random(shape)),
}


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("keys", KEYS)
def test_sort_and_top_k_around_each_switch(keys, dtype):
    rng = np.random.default_rng(0)
    for rows, length in (40, 24), (3, 73), (3, 513), (2, 8192), (2, 10_240), (1, 140_000):
        x = KEYS[keys](rng, (rows, length)).clip(-6e4, 6e4).astype(dtype)
        for largest, order in (False, np.argsort(x, kind="stable")), (True, falling_order(x)):
            assert np.array_equal(cullkit.argsort(x, descending=largest), order)
            for k in {1, min(20, length), min(300, length)}:
                assert np.array_equal(cullkit.topk(x, k, largest=largest)[1], order[:, :k])


def crowd(count, side=600):
    rng = np.random.default_rng(1)
    corners = rng.integers(0, side, (count, 2))
    boxes = np.hstack([corners, corners + rng.integers(1, 90, (count, 2))])
    return boxes.astype("f"), rng.random(count, "f")


def with_outlier(boxes):
    boxes[0] += 1e7
    return boxes


def with_tiny_boxes(boxes):
    boxes[::7] *= 1e-15
    return boxes


SCENES = {
    "plain": (lambda boxes: boxes, None),
    "far from the origin": (lambda boxes: boxes.astype("d") * 1e-7 + 139.7, None),
    "too crowded in one cell": (with_outlier, None),
    "sides that underflow": (with_tiny_boxes, None),
    "classes": (lambda boxes: boxes, lambda ids: ids - 2),
    "float classes": (lambda boxes: boxes, lambda ids: ids.astype("f") - 2),
    "classes alike in their low bits": (lambda boxes: boxes, lambda ids: ids << 32),
    "classes alike in their high bits": (lambda boxes: boxes, lambda ids: 1 + ids * 1e-12),
}


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("iou", [0.05, 0.25, 0.5, 1])
def test_nms_by_sweeping_equals_nms_with_suppressors(scene, iou):
    change, ids = SCENES[scene]
    for count, most in (200, None), (6000, None), (6000, 150):
        boxes, scores = crowd(count)
        options = {"classes": ids and ids(np.arange(count) % 5), "max_output": most}
        arguments = change(boxes), scores, iou
        expected, _ = cullkit.nms(
            *arguments, **options, iou_inclusive=True, return_suppressors=True
        )
        assert np.array_equal(cullkit.nms(*arguments, **options, iou_inclusive=True), expected)


@pytest.mark.parametrize("score", [0.5, -np.inf])
@pytest.mark.parametrize("count", [1000, 300_000])
def test_detect_looks_past_the_best_candidates_when_they_drop_each_other(count, score):
    head = np.tile(np.array([10, 10, 4, 4, score], "f")[:, None], (1, 1, count))
    head[0, 0, count // 3] = 100
    found = cullkit.detect(head, score_threshold=-np.inf, score_inclusive=True, max_detections=2)
    assert found.indices.tolist() == [[0, count // 3]]


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("threshold", [0, 0.9, 0.999])
def test_detect_is_the_same_by_classes_and_by_boxes(threshold, multi_label):
    boxes, _ = crowd(9001)
    scores = np.random.default_rng(2).random((60, 9001), "f").round(4)
    scores[::11, ::13] = np.nan
    head = np.vstack([boxes.T, scores])[None]
    options = {"score_threshold": threshold, "multi_label": multi_label, "box_format": "xyxy"}
    by_classes = cullkit.detect(head, **options)
    by_boxes = cullkit.detect(np.ascontiguousarray(head.mT).mT, **options, max_per_level=10**6)
    for field in "indices", "classes", "scores", "counts":
        assert np.array_equal(getattr(by_classes, field), getattr(by_boxes, field))


@pytest.mark.parametrize("channels", [17, 33, 257])
def test_a_wide_average_does_not_follow_the_bundles_of_its_threads(channels):
    x = np.random.default_rng(3).random((1, 60, 70, channels), "f").transpose(0, 3, 1, 2)
    found = cullkit.global_avg_pool(x)
    np.testing.assert_allclose(found, x.mean((2, 3), "d", keepdims=True), rtol=1e-5)
    cullkit.set_num_threads(1)
    assert np.array_equal(found, cullkit.global_avg_pool(x))


@pytest.mark.parametrize(
    ("length", "stride", "dilation"), [(200, 4, 6), (200, 3, 7), (200, 6, 4), (10**6, 1, 300_000)]
)
def test_backward_of_a_dilated_average(length, stride, dilation):
    windows = (length - 2 * dilation - 1) // stride + 1
    gradient = np.random.default_rng(4).integers(1, 9, (1, 2, windows)) * 3.0
    expected = np.zeros((1, 2, length))
    for tap in range(3):
        expected[..., tap * dilation :: stride][..., :windows] += gradient / 3
    found = cullkit.avg_pool_backward(gradient, (length,), 3, stride, dilation=dilation)
    assert np.array_equal(found, expected)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_backward_of_an_average_with_far_more_rows_than_its_input(layout):
    x = torch.zeros(1, 2, 3, 9000, dtype=torch.float64).to(memory_format=layout).requires_grad_()
    y = F.adaptive_avg_pool2d(x, (700, 2))
    gradient = torch.rand(y.shape, dtype=y.dtype, generator=torch.Generator().manual_seed(5))
    found = cullkit.adaptive_avg_pool_backward(gradient.to(memory_format=layout), x.shape)
    torch.testing.assert_close(found, torch.autograd.grad(y, x, gradient)[0])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_sparse_16_bit_gradients_are_rounded_once(dtype):
    gradient = torch.tensor([[[2048, 1, 1, 14, -0.0, torch.nan]]], dtype=dtype)
    indices = torch.tensor([[[3, 3, 3, 3, 5, 7]]])
    expected = torch.zeros(1, 1, 600, dtype=dtype)
    expected[0, 0, 3], expected[0, 0, 7] = 2064, torch.nan
    found = cullkit.max_pool_backward(gradient, indices, (600,), 100)
    torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)
    assert not found[0, 0, 5].signbit()


@pytest.mark.parametrize("strays", [False, True])
def test_onnx_unpooling_of_channels_last(strays):
    x = np.random.default_rng(6).random((2, 70, 20, 22), "f")
    values, indices = cullkit.max_pool(x, 2, return_indices=True)
    indices += np.arange(140).reshape(2, 70, 1, 1) * 440
    indices[1, 69, 9, 10] *= not strays
    expected = np.zeros(x.size, "f")
    expected[indices.ravel()] = values.ravel()
    last = [
        np.ascontiguousarray(a.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)
        for a in (values, indices)
    ]
    found = cullkit.onnx.max_unpool(*last, kernel_shape=(2, 2), strides=(2, 2))
    assert np.array_equal(found, expected.reshape(x.shape))
