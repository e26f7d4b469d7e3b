"""What docs/coming-from.md says of supervision."""

import cullkit
import numpy as np
import pytest

METRICS = pytest.mark.parametrize("metric", ["iou", "ios"])


@pytest.fixture
def sv():
    return pytest.importorskip("supervision", minversion="0.34")


@pytest.fixture
def d(sv, scene):
    """Detections with no tied scores."""
    scores = (np.random.default_rng(1).permutation(600) + 1) / 600
    return sv.Detections(scene[0], confidence=scores.astype("f"), class_id=np.arange(600) % 3)


def kept_by_both(sv, boxes, scores):
    boxes, scores, places = np.float32(boxes), np.float32(scores), np.arange(len(boxes))
    peer = sv.Detections(boxes, confidence=scores, tracker_id=places).with_nms(0.5, True)
    return peer.tracker_id.tolist(), cullkit.nms(boxes, scores, 0.5).tolist()


@METRICS
@pytest.mark.parametrize("agnostic", [False, True])
def test_with_nms(d, metric, agnostic):
    classes = None if agnostic else d.class_id
    kept = cullkit.nms(d.xyxy, d.confidence, 0.5, classes=classes, metric=metric)
    assert d.with_nms(0.5, agnostic, metric.upper()) == d[np.sort(kept)]


@METRICS
def test_box_iou_batch(sv, d, metric):
    pair = d.xyxy[:200], d.xyxy[200:]
    peer = sv.box_iou_batch(*pair, metric.upper())
    np.testing.assert_allclose(cullkit.box_overlap(*pair, metric=metric), peer, atol=1e-6)


@pytest.mark.parametrize("floor", [0.1, None])
def test_with_soft_nms(d, floor):
    peer = d.with_soft_nms(0.3, score_threshold=floor)
    kept, scores, count = cullkit.soft_nms(
        d.xyxy, d.confidence, classes=d.class_id, sigma=0.3, score_threshold=floor or 0
    )
    order = np.argsort(kept[: count.item()])
    np.testing.assert_array_equal(d.xyxy[kept[order]], peer.xyxy)
    np.testing.assert_allclose(scores[order], peer.confidence, atol=1e-6)


def test_box_non_max_merge(sv, d):
    groups = sv.box_non_max_merge(np.column_stack([d.xyxy, d.confidence, d.class_id]), 0.5)
    kept, suppressors = cullkit.nms(
        d.xyxy, d.confidence, 0.5, classes=d.class_id, iou_inclusive=True, return_suppressors=True
    )
    own = [np.flatnonzero(suppressors == best).tolist() for best in kept]
    assert sorted(map(sorted, groups)) == sorted(own)
    assert len(d.with_nmm(0.5)) == len(kept)


def test_an_equal_iou_merges(sv):
    assert sv.box_non_max_merge(np.float32([[0, 0, 2, 1, 0.9], [0, 0, 1, 1, 0.8]]), 0.5) == [[0, 1]]


def test_an_equal_iou_is_kept_and_the_order_differs(sv):
    assert kept_by_both(sv, [[0, 0, 2, 1], [0, 0, 1, 1]], [0.8, 0.9]) == ([0, 1], [1, 0])


def test_tied_scores(sv):
    assert kept_by_both(sv, [[0, 0, 1, 1]] * 3, [0.9] * 3) == ([2], [0])


def test_flipped_corners(sv):
    assert kept_by_both(sv, [[2, 2, 0, 0]] * 2, [0.9, 0.8]) == ([0, 1], [0])


@pytest.mark.filterwarnings("ignore:NaN confidence")
def test_a_nan_score(sv):
    assert kept_by_both(sv, [[0, 0, 1, 1]] * 2, [0.9, np.nan]) == ([1], [0])


def test_masks_are_compared_in_place_of_boxes(sv):
    boxes, scores = np.float32([[0, 0, 8, 8]] * 2), np.float32([0.9, 0.8])
    diagonal = np.eye(8, dtype=bool)
    peer = sv.Detections(boxes, np.stack([diagonal, ~diagonal]), scores)
    assert len(peer.with_nms(0.5, True)) == 2
    assert len(peer.with_nms(0.5, True, overlap_on="box")) == 1
    assert len(cullkit.nms(boxes, scores, 0.5)) == 1
