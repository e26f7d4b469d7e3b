"""ProbIoU and fast suppression, against their definitions in NumPy."""

import cullkit
import numpy as np
import pytest

RNG = np.random.default_rng(0)
BOXES = RNG.uniform([0, 0, 4, 4, -2], [60, 60, 30, 30, 2], (80, 5))
SCORES = RNG.random(80)
PROBIOU = {"box_format": "cxcywhr", "metric": "probiou"}


def probiou(boxes):
    cos, sin = np.cos(boxes[:, 4]), np.sin(boxes[:, 4])
    axes = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1) * boxes[:, None, 2:4]
    own = axes @ axes.mT / 12
    mean, apart = (own[:, None] + own) / 2, boxes[:, None, :2] - boxes[:, :2]
    distance = np.einsum("abi,abij,abj->ab", apart, np.linalg.inv(mean), apart) / 8
    areas = np.sqrt(np.linalg.det(own))
    distance += np.log(np.linalg.det(mean) / np.outer(areas, areas)) / 2
    return 1 - np.sqrt(np.maximum(1 - np.exp(-distance), 0))


def test_overlaps(put):
    found = cullkit.box_overlap(put(BOXES), put(BOXES), **PROBIOU)
    np.testing.assert_allclose(found.tolist(), probiou(BOXES), atol=1e-4)


def test_thin_boxes(put):
    thin = put(np.float32([[0, 0, 2000, 0.25, 0.6], [0, 0, 2000, 0.5, 0.6]]))
    assert float(cullkit.box_overlap(thin, thin, **PROBIOU)[0, 1]) == pytest.approx(0.6751, 1e-3)


def test_fast_suppression_by_any_better_box(put):
    order = np.argsort(-SCORES)
    expected = order[~np.triu(probiou(BOXES[order]) > 0.4, 1).any(0)].tolist()
    arrays, options = (put(BOXES), put(SCORES)), PROBIOU | {"iou_threshold": 0.4}
    assert cullkit.nms(*arrays, **options).tolist() != expected
    options["suppression"] = "fast"
    assert cullkit.nms(*arrays, **options).tolist() == expected
    indices, count = cullkit.nms_padded(*arrays, **options)
    assert indices[: int(count)].tolist() == expected
    found = cullkit.detect(arrays[1], boxes=arrays[0], score_threshold=None, **options)
    assert found[0].indices.tolist() == expected


def test_soft_nms_decays_by_it(put):
    boxes = np.stack([BOXES[0], BOXES[0] + 0.5])
    scores = cullkit.soft_nms(put(boxes), put([1.0, 0.5]), decay="linear", **PROBIOU)[1]
    assert scores.tolist() == pytest.approx([1, 0.5 * (1 - probiou(boxes)[0, 1])], abs=1e-4)


def test_fast_suppression_has_no_suppressors():
    with pytest.raises(cullkit.ArgumentError, match="suppress"):
        cullkit.nms(BOXES[:, :4], SCORES, 0.5, suppression="fast", return_suppressors=True)
