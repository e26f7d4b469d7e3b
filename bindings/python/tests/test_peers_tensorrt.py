"""What docs/coming-from.md says of EfficientNMS's anchors, by the plugin's formula."""

import cullkit
import torch
from cullkit.decode import Deltas
from torchvision.ops import box_convert

ANCHORS = torch.tensor([[[20.0, 30, 8, 16], [90, 50, 40, 10]]])  # centres and sizes


def decoded(deltas):
    found = cullkit.detect(
        torch.tensor([[[0.9], [0.8]]]),
        boxes=deltas,
        decode=Deltas(box_convert(ANCHORS, "cxcywh", "xyxy")),
        layout="channels_last",
        box_format="cxcywh",
        iou_threshold=None,
    )
    return box_convert(found[0].boxes, "xyxy", "cxcywh")


def test_deltas_are_box_coding_1():
    deltas = torch.tensor([[[0.5, -0.25, 0.3, -1], [-1, 2, 0, 0.7]]])
    centres, sizes = ANCHORS[0].split(2, 1)
    expected = torch.cat([centres + deltas[0, :, :2] * sizes, deltas[0, :, 2:].exp() * sizes], 1)
    torch.testing.assert_close(decoded(deltas), expected)


def test_growth_is_limited():
    torch.testing.assert_close(decoded(torch.full((1, 2, 4), 9.0))[:, 2:], 62.5 * ANCHORS[0, :, 2:])
