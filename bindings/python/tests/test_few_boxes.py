"""`nms` takes a shortcut for a few boxes in NumPy arrays, which must give what a plan gives."""

from concurrent.futures import ThreadPoolExecutor

import cullkit
import numpy as np
import pytest
from cullkit import _call, _few_boxes


def planned(boxes, scores, **options):
    return cullkit.nms(boxes, scores, 0.4, **options, index_dtype="int64")


def unaligned(array):
    copy = np.empty(array.nbytes + 1, "uint8")[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def read_only(array):
    return np.broadcast_to(array, array.shape)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int32"])
@pytest.mark.parametrize("options", [{}, {"max_output": 7}, {"score_threshold": 0.5}])
def test_any_number_of_boxes_needs_no_plan(scene, dtype, options):
    boxes, scores, classes = scene[0].astype(dtype), scene[1], np.arange(600) % 3
    calls = [
        ((boxes[:count], scores[:count]), options | more)
        for count in (600, 1, 77, 599)
        for more in ({}, {"classes": classes[:count]})
    ]
    expected = [planned(*arrays, **own) for arrays, own in calls]
    _call.forget_plans()
    results = [cullkit.nms(*arrays, 0.4, **own) for arrays, own in calls]
    assert not _call._PLANS
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_array_equal(result, wanted, strict=True)


@pytest.mark.parametrize("extra", [0, 1])
def test_the_most_boxes_may_all_be_kept(extra):
    count = _few_boxes._MOST_BOXES + extra
    boxes = np.arange(count, dtype="f")[:, None] + np.float32([0, 0, 1, 1])
    assert cullkit.nms(boxes, -boxes[:, 0], 0.4).tolist() == list(range(count))


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    "form",
    [
        unaligned,
        read_only,
        lambda array: np.repeat(array, 2, -1)[..., ::2],
        lambda array: array[::-1].copy()[::-1],
        lambda array: array.astype(array.dtype.newbyteorder()),
        lambda array: array[:, None] if array.ndim == 1 else np.asfortranarray(array),
    ],
)
def test_other_layouts_give_the_same(scene, form, place):
    arrays = [*scene, np.arange(600) % 3]
    expected = planned(*arrays[:2], classes=arrays[2]).tolist()
    arrays[place] = form(arrays[place])
    assert cullkit.nms(*arrays[:2], 0.4, classes=arrays[2]).tolist() == expected


def test_a_refusal_is_the_plans(scene):
    boxes, scores = scene
    cullkit.nms(boxes, scores, 0.4)
    with pytest.raises(cullkit.ArgumentError, match="^scores: "):
        cullkit.nms(boxes, scores[1:], 0.4)
    with pytest.raises(cullkit.ArgumentError, match="^classes: "):
        cullkit.nms(boxes, scores, 0.4, classes=np.zeros(599))
    with pytest.raises(cullkit.ArgumentError, match="nms_padded takes a batch"):
        cullkit.nms(boxes[None], scores[None], 0.4)


def test_a_threshold_in_an_array_is_read_at_each_call(scene):
    threshold = np.array(0.9)
    many = cullkit.nms(*scene, threshold)
    threshold[()] = 0.4
    assert len(many) > len(cullkit.nms(*scene, threshold)) == len(planned(*scene))


def test_threads_share_the_options(scene):
    parts = [(scene[0][:count], scene[1][:count]) for count in range(300, 600)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda part: cullkit.nms(*part, 0.4).tolist(), parts))
    assert results == [planned(*part).tolist() for part in parts]
