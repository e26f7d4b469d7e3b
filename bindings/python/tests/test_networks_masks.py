"""Masks beside those of Ultralytics and torchvision."""

import functools
import importlib

import cullkit
import numpy as np
import pytest
import torch
from mask_formulas import MARGIN, assert_above, scattered_boxes
from test_networks_ultralytics import add_noise
from torchvision.models.detection.roi_heads import paste_masks_in_image
from ultralytics_support import ultralytics  # noqa: F401 - a fixture

NETWORK_SHAPE = (128, 160)


@pytest.mark.parametrize("threshold", [0.5, 0.05])
@pytest.mark.parametrize(("cells", "shape"), [((28, 28), (120, 171)), ((14, 14), (20, 17))])
def test_pasting_is_torchvisions(device, cells, shape, threshold):
    rng = np.random.default_rng(1)
    small = torch.tensor(rng.random((40, 1, *cells), "f"))
    boxes = torch.tensor(scattered_boxes(rng, shape, 40)).clamp(0)
    boxes[:10], boxes[10, 2:] = boxes[:10].round(), boxes[10, :2]
    found = cullkit.paste_masks(small.to(device), boxes.to(device), shape, threshold=threshold)
    assert_above(found, paste_masks_in_image(small, boxes, shape)[:, 0], threshold)


@pytest.fixture
def ops(ultralytics):  # noqa: F811
    return importlib.import_module("ultralytics.utils.ops")


@functools.cache
def segment(yolo):
    """The exported head and the prototypes of an untrained network, for two images."""
    network = yolo("yolov8n-seg.yaml").model.eval()
    head = network.model[-1]
    add_noise(head, nms=True).replace("prototypes", head.proto, 0, 1)
    head.export = True
    with torch.no_grad():
        return network(torch.zeros(2, 3, *NETWORK_SHAPE))


def compare(yolo, device, shape, theirs, rows=slice(None)):
    """Raw output goes through detect and masks. `theirs` takes one image's arrays and the shape."""
    head, prototypes = (each.to(device) for each in segment(yolo))
    undo = cullkit.letterbox(NETWORK_SHAPE, shape)
    found = cullkit.detect(head, num_classes=80, return_extras=True, max_detections=60, **undo)
    surely, dense, perhaps = (
        cullkit.masks(
            prototypes, found.extras, found.boxes, shape,
            network_shape=NETWORK_SHAPE, counts=found.counts, threshold=threshold, **undo,
        ).cpu()[:, :, rows]
        for threshold in (MARGIN, 0, -MARGIN)
    )  # fmt: skip
    assert found.counts[0] == 60 and 5 < found.counts[1] < 60
    for number, image in enumerate(found):
        arrays = [each.cpu() for each in (prototypes[number], image.extras, image.boxes)]
        expected, own = theirs(*arrays, shape).bool()[:, rows], (number, slice(len(image)))
        assert expected.any() and not dense[number, len(image) :].any()
        assert ((dense[own] == expected) | (surely[own] != perhaps[own])).all()


def test_masks_are_process_mask_with_upsampling(ultralytics, ops, device):  # noqa: F811
    theirs = functools.partial(ops.process_mask, upsample=True)
    compare(ultralytics.YOLO, device, NETWORK_SHAPE, theirs)


@pytest.mark.parametrize(("shape", "rows"), [((192, 240), slice(None)), ((192, 320), slice(4, -4))])
def test_masks_are_process_mask_native(ultralytics, ops, device, shape, rows):  # noqa: F811
    """In a frame that was resized, it differs within half a cell of the padding."""
    compare(ultralytics.YOLO, device, shape, ops.process_mask_native, rows)


def test_a_whole_mask_is_scale_masks(ultralytics, ops, device):  # noqa: F811
    prototypes, shape = segment(ultralytics.YOLO)[1][0], (192, 240)
    whole = [[0, 0, *shape[::-1]]] * len(prototypes)
    found = cullkit.masks(prototypes.to(device), np.eye(len(whole)).tolist(), whole, shape)
    assert_above(found, ops.scale_masks(prototypes[None], shape)[0], 0)


@pytest.mark.parametrize("frame", [(427, 640), (425, 640)])
def test_a_frame_that_is_only_padded_is_process_mask_native(ops, device, frame):
    rng, network = np.random.default_rng(2), (640, 640)
    arrays = [rng.normal(size=shape).astype("f") for shape in ((4, 160, 160), (5, 4))]
    arrays = [torch.tensor(each) for each in (*arrays, scattered_boxes(rng, frame, 5).clip(4, 420))]
    expected, undo = (
        ops.process_mask_native(*arrays, frame).bool(),
        cullkit.letterbox(network, frame),
    )
    surely, perhaps = (
        cullkit.masks(
            *[each.to(device) for each in arrays], frame,
            network_shape=network, threshold=threshold, **undo,
        ).cpu()
        for threshold in (MARGIN, -MARGIN)
    )  # fmt: skip
    assert surely.any() and (surely <= expected).all() and (expected <= perhaps).all()
