"""letterbox, and detect with what it gives."""

import cullkit
import numpy as np
import pytest
import torch


def test_one_shape_gives_pairs():
    expected = {"scale": (0.25, 0.25), "offset": (0, 184), "clip": (2560, 1084)}
    for kind in (tuple, list, torch.Size, torch.tensor, np.array):
        assert cullkit.letterbox(kind([640, 640]), kind([1084, 2560])) == expected
    assert cullkit.letterbox((64, 32), (100, 30))["scale"] == (19 / 30, 0.64)


@pytest.mark.parametrize("images", [0, 1, 2, 3])
def test_each_image_gets_its_own_frame(put, images):
    shapes = [(30, 100), (100, 30), (64, 64)][:images]
    head = put(np.float32([32, 30, 8, 6, 1]).reshape(1, 5, 1).repeat(images, 0))
    alone = [cullkit.detect(head[:1], **cullkit.letterbox((64, 64), each)) for each in shapes]
    for given in (shapes, put(shapes), list(map(put, shapes))):
        found = cullkit.detect(head, **cullkit.letterbox((64, 64), given))
        assert found.boxes.tolist() == [each.boxes[0].tolist() for each in alone]


def test_a_keypoints_confidence_is_not_scaled(put):
    head = put(np.float32([320, 320, 10, 10, 1, 320, 320, 0.3]).reshape(1, 8, 1))
    (found,) = cullkit.detect(head, keypoints=(1, 3), **cullkit.letterbox((640, 640), (1084, 2560)))
    assert found.keypoints.tolist() == [[[1280, 544, np.float32(0.3)]]]


@pytest.mark.parametrize("shapes", [(64, 128), [(64, 128)]])
def test_rotated_boxes_pass_over_the_clip(put, shapes):
    head = put(np.float32([70, 20, 8, 6, 1, 0.5]).reshape(1, 6, 1))
    (found,) = cullkit.detect(head, box_format="cxcywhr", **cullkit.letterbox((64, 64), shapes))
    assert found.boxes.tolist() == [[140, 8, 16, 12, 0.5]]


@pytest.mark.parametrize("shape", [640, None, (480, 640, 3), (0, 9), (2**64 + 9, 9), (4.5, 9)])
def test_a_bad_shape(shape):
    for given in (shape, [(9, 9), shape]):
        with pytest.raises(cullkit.Error, match="^image_shapes: expected"):
            cullkit.letterbox((64, 64), given)
    with pytest.raises(cullkit.Error, match="^network_shape: expected"):
        cullkit.letterbox(shape, (64, 64))
