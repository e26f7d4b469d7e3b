"""A result's length, indices, slices and iteration, in every framework."""

import cullkit
import numpy as np
import pytest
from heads import random_levels, rows_of
from results import listed
from test_frameworks import WRITABLE, into  # noqa: F401

HEAD = rows_of(random_levels(4 + 2 + 4, images=3)).mT.copy()
HEAD[1, 4:6] = 0
OPTIONS = {"keypoints": (2, 2), "return_extras": True, "score_threshold": 1}
FIELDS = ("boxes", "scores", "classes", "indices", "extras", "keypoints")


class Foreign:
    """A tensor of some other library, which can do nothing but DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def check_parts(found):
    whole = cullkit.detect(HEAD, **OPTIONS)
    assert len(found) == 3 and [len(image) for image in found] == whole.counts.tolist()
    for number, (image, count) in enumerate(zip(found, whole.counts, strict=True)):
        expected = [getattr(whole, field)[number, :count].tolist() for field in FIELDS]
        for each in (image, found[number], found[np.int64(number - 3)]):
            assert type(each) is cullkit.ImageDetections
            assert [getattr(each, field).tolist() for field in FIELDS] == expected
    for part in (slice(1, None), slice(None, None, 2), slice(3, 9)):
        assert listed(found[part]) == [values[part] for values in listed(whole)]
    for number in (3, -4):
        with pytest.raises(IndexError, match="one of 3 images"):
            found[number]


def test_parts_are_of_the_framework(into):  # noqa: F811
    found = cullkit.detect(into(HEAD), **OPTIONS)
    check_parts(found)
    assert type(found[0].boxes) is type(found[:1].boxes) is type(found.boxes)


def test_parts_of_another_librarys_tensors(put):
    check_parts(cullkit.detect(Foreign(put(HEAD)), **OPTIONS))
    arrays = vars(cullkit.detect(put(HEAD), **OPTIONS)).values()
    check_parts(cullkit.Detections(*map(Foreign, arrays)))


def test_what_was_not_asked_for_is_none():
    found = cullkit.detect(HEAD, keypoints=(2, 2))
    assert found.extras is found[0].extras is found[:1].extras is None
    assert found.keypoints.shape == (3, 300, 2, 2) and cullkit.detect(HEAD)[0].keypoints is None


def test_an_empty_batch_is_true():
    found = cullkit.detect(HEAD[:0])
    assert found and len(found) == 0 and list(found) == []


def test_an_index_is_an_integer():
    with pytest.raises(cullkit.ArgumentTypeError, match="index: expected an integer"):
        cullkit.detect(HEAD)["boxes"]


@WRITABLE
@pytest.mark.parametrize("return_extras", [False, True])
def test_out_takes_keypoints(into, return_extras):  # noqa: F811
    options = OPTIONS | {"return_extras": return_extras}
    earlier = cullkit.detect(into(HEAD * 0), **options)
    assert cullkit.detect(into(HEAD), **options, out=earlier).keypoints is earlier.keypoints
    assert listed(earlier) == listed(cullkit.detect(HEAD, **options))
