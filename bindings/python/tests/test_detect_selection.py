"""Which candidates detect keeps: scoring, thresholds, sizes, caps and kinds of suppression."""

import cullkit
import numpy as np
import pytest
from heads import assert_alike, detect_decoded, random_anchors, random_levels, softmax
from results import listed

FRAME = {"scale": 0.5, "offset": (0, 140), "clip": (1280, 720)}
LOGITS = np.random.default_rng(0).normal(size=(2, 40, 4)).astype("f")
SCORES, BOXES = softmax(LOGITS), random_anchors(2, 40)


def head_of(put, rows):
    return put(np.float32(rows).T[None])


def kept(found):
    return found[0].indices.tolist()


def test_no_suppression_is_a_top_k(put):
    options = {"multi_label": True, "score_threshold": None, "max_detections": 25}
    found = detect_decoded(put(SCORES), put(BOXES), iou_threshold=None, **options)
    best = np.argsort(-SCORES.reshape(2, -1), kind="stable")[:, :25]
    assert listed([found.indices, found.classes]) == listed(np.divmod(best, 4))


def test_softmax_counts_a_background_that_is_last(put):
    found = detect_decoded(put(LOGITS), put(BOXES), softmax=True, background_class="last")
    assert_alike(found, detect_decoded(SCORES[..., :3], BOXES))


def test_a_threshold_for_each_class(put):
    least = np.float32([0.25, 0.5, 0.125, 0.375])
    expected = detect_decoded(SCORES * (least < SCORES), BOXES, multi_label=True, score_threshold=0)
    for given in (least.tolist(), tuple(least), least, put(least), put(least[None])):
        found = detect_decoded(put(SCORES), put(BOXES), multi_label=True, score_threshold=given)
        assert listed(found) == listed(expected)


def test_one_threshold_in_an_array_serves_every_class(put):
    rows = put(np.float32([[[0, 0, 9, 9, 0.25, 7], [0, 0, 9, 9, 0.75, 2]]]))
    expected = listed(detect_decoded(SCORES, BOXES, score_threshold=0.5))
    for given in (put(np.float32(0.5)), put([0.5]), np.array([0.5]), np.float32(0.5)):
        assert listed(detect_decoded(put(SCORES), put(BOXES), score_threshold=given)) == expected
        for wanted in (None, [2, 7]):
            options = {"score_threshold": given, "class_filter": wanted}
            assert kept(cullkit.detect(rows, decode=cullkit.decode.Rows(), **options)) == [1]


@pytest.mark.parametrize("min_size", [0, 1])
def test_boxes_that_are_not_finite_are_removed(put, min_size):
    rows = [(100, 200, np.inf, np.inf, 0.9), (np.nan, 200, 20, 20, 0.85), (300, 300, 40, 40, 0.8)]
    (found,) = cullkit.detect(head_of(put, rows), min_size=min_size, **FRAME)
    assert found.boxes.tolist() == [[560, 280, 640, 360]]


def test_empty_boxes_do_not_use_up_a_cap(put):
    head = head_of(put, [(50, 200, 0, 30, 0.9)] * 3 + [(300, 300, 40, 40, 0.8)])
    assert kept(cullkit.detect(head, min_size=1, max_detections=3)) == [3]
    assert kept(cullkit.detect(head, min_size=0, max_detections=3)) == [0, 1, 2]
    assert kept(cullkit.detect(head, min_size=1, max_per_level=3)) == [3]
    assert kept(cullkit.detect(head, min_size=1, max_per_level=3, caps_first=True)) == []


def test_a_cap_for_each_level_or_class(put):
    levels, best = [put(SCORES[:, :30]), put(SCORES[:, 30:])], SCORES[0].max(1)
    order, labels = np.argsort(-best), SCORES[0].argmax(1)
    for cap, group in (("max_per_level", np.arange(40) >= 30), ("max_per_class", labels)):
        expected = [n for at, n in enumerate(order) if sum(group[order[:at]] == group[n]) < 3]
        assert kept(detect_decoded(levels, put(BOXES), iou_threshold=None, **{cap: 3})) == expected
        nothing = detect_decoded(levels, put(BOXES), caps_first=True, **{cap: 0})
        assert nothing.counts.tolist() == [0, 0] and nothing.boxes.shape == (2, 300, 4)


def test_which_boxes_drop_each_other(put):
    chain = [(10, 10, 10, 10, 0.9), (13, 10, 10, 10, 0.8), (16, 10, 10, 10, 0.7)]
    head = head_of(put, chain)
    assert kept(cullkit.detect(head)) == [0, 2]
    assert kept(cullkit.detect(head, suppression="fast")) == [0]
    assert kept(cullkit.detect([head[..., :1], head[..., 1:]], within_levels=True)) == [0, 1]
    head = head_of(put, [(10, 5, 10, 10, 0.9), (25, 5, 40, 10, 0.8)])
    assert kept(cullkit.detect(head, clip=(15, 15))) == [0, 1]
    assert kept(cullkit.detect(head, clip=(15, 15), clip_first=True)) == [0]


@pytest.mark.parametrize(("dtype", "zero"), [("int8", -3), ("uint8", 125)])
def test_a_quantised_head_gives_the_results_of_its_floats(put, dtype, zero):
    def both(channels, scale):
        whole = [np.rint(20 * level) for level in random_levels(channels, channels)]
        floats = [put(level * np.float32(scale)) for level in whole]
        return [put((level + zero).astype(dtype)) for level in whole], floats

    def run(head, boxes, extras, quantization=None):
        options = {"sigmoid": True, "return_extras": True, "quantization": quantization}
        found = cullkit.detect(head, boxes=boxes, extras=extras, **options)
        return listed(found), found.boxes.dtype, found.scores.dtype, found.extras.dtype

    (scores, real_scores), (boxes, real_boxes) = both(3, 0.05), both(4, 0.05)
    extras, real_extras = both(2, 0.3)
    expected, fine, coarse = run(real_scores, real_boxes, real_extras), (0.05, zero), (0.3, zero)
    assert run(scores, boxes, real_extras, fine) == expected
    assert run(scores, boxes, extras, [fine] * 4 + [coarse] * 2) == expected
    assert run(scores, real_boxes, extras, [fine, fine, None, None, coarse, coarse]) == expected
    assert run(real_scores, real_boxes, real_extras, [None] * 6) == expected
