"""cullkit.torch.box_iou against torchvision's."""

import inspect
import math

import cullkit
import cullkit.torch as ours
import pytest
import torch
from torch.testing import assert_close
from torch_support import assert_same, layouts, leaf, opcheck, random_boxes, theirs
from torchvision.ops import box_convert


def expected_iou(boxes1, boxes2, fmt="xyxy"):
    """Older torchvisions take only corners, with no leading axes."""
    batch = torch.broadcast_shapes(boxes1.shape[:-2], boxes2.shape[:-2])
    first, second = (
        box_convert(each, fmt, "xyxy")
        .expand(*batch, -1, -1)
        .reshape(math.prod(batch), *each.shape[-2:])
        for each in (boxes1, boxes2)
    )
    pairs = list(map(theirs.box_iou, first, second))
    return torch.stack(pairs).view(*batch, *pairs[0].shape)


def with_gradients(iou, *arguments):
    given = list(map(leaf, arguments))
    result = iou(*given)
    return result, *torch.autograd.grad(result.sin().sum(), given[:2])


def test_the_signature_is_torchvisions():
    mine, peer = (list(inspect.signature(each.box_iou).parameters) for each in (ours, theirs))
    assert mine[: len(peer)] == peer


@pytest.mark.parametrize("fmt", ["xyxy", "xywh", "cxcywh"])
@pytest.mark.parametrize(
    ("first", "second"), [((5,), (7,)), ((2, 5), (2, 7)), ((2, 1, 5), (3, 7)), ((0,), (2, 7))]
)
def test_values_and_gradients(device, fmt, first, second):
    boxes = [
        box_convert(random_boxes(*shape, dtype=torch.float64, device=device), "xyxy", fmt)
        for shape in (first, second)
    ]
    assert_same(ours.box_iou(*boxes, fmt), expected_iou(*boxes, fmt))
    assert_close(*(with_gradients(iou, *boxes, fmt) for iou in (ours.box_iou, expected_iou)))
    assert torch.equal(ours.box_iou(*map(leaf, boxes), fmt), ours.box_iou(*boxes, fmt))
    on_meta = ours.box_iou(*(each.to("meta") for each in boxes), fmt)
    assert layouts(on_meta) == layouts(ours.box_iou(*boxes, fmt))


def test_opcheck(device):
    boxes = random_boxes(2, 3, 5, device=device)
    opcheck(lambda: ours.box_iou(boxes, boxes[0]))


def test_gradients_where_edges_coincide(device):
    boxes = torch.tensor([[0.0, 0, 2, 2], [2, 0, 4, 2], [0, 0, 2, 3]], device=device)
    assert_close(*(with_gradients(each.box_iou, boxes, boxes) for each in (ours, theirs)))


@pytest.mark.parametrize("fmt", ["xyxy", "xywh", "cxcywh"])
def test_an_inverted_box_overlaps_nothing(device, fmt):
    boxes = torch.randn(2, 30, 4, dtype=torch.float64, device=device)
    assert_close(*(with_gradients(iou, *boxes, fmt) for iou in (ours.box_iou, expected_iou)))


def test_no_union_gives_zero_and_no_gradient(device):
    boxes = torch.tensor([[1, 1, 1, 1], [0, 0, math.inf, 2], [math.nan, 0, 2, 2]], device=device)
    for each in with_gradients(ours.box_iou, boxes, boxes):
        assert_close(each, torch.zeros_like(each))


@pytest.mark.parametrize("first", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("second", [torch.float16, torch.float32])
def test_types(device, first, second):
    boxes = random_boxes(2, 6, device=device).round()
    given = boxes[0].to(first), boxes[1].to(second)
    for enabled in (False, True):
        with torch.autocast(boxes.device.type, enabled=enabled):
            assert_same(ours.box_iou(*given), theirs.box_iou(*given), atol=1e-6, rtol=0)
            sized = [box_convert(each, "xyxy", "xywh") for each in boxes]
            found = ours.box_iou(sized[0].to(first), sized[1].to(second), "xywh")
            assert_same(found, ours.box_iou(*given))


def test_vmap_broadcasts_within_a_sample(device):
    boxes, others = random_boxes(3, 5, device=device), random_boxes(2, 7, device=device)
    found = torch.vmap(ours.box_iou, (0, None))(boxes, others)
    assert_close(found, expected_iou(boxes[:, None], others))


HALF = math.sqrt(0.5)
# A square of side 2 about the origin.
SQUARES = {"cxcywhr": [[0, 0, 2, 2, 0]], "xywhr": [[-1, -1, 2, 2, 0]]}
SQUARES["xyxyxyxy"] = [[-1, -1, 1, -1, 1, 1, -1, 1]]
# 4 by 1, from the origin up and to the right in an image.
SLANTED = {
    "cxcywhr": [[2.5 * HALF, -1.5 * HALF, 4, 1, 45]],
    "xywhr": [[0, 0, 4, 1, 45]],
    "xyxyxyxy": [[0, 0, 4 * HALF, -4 * HALF, 5 * HALF, -3 * HALF, HALF, HALF]],
}


@pytest.mark.parametrize("fmt", SLANTED)
def test_rotated_formats_turn_as_torchvisions(device, fmt):
    square, slanted = (
        torch.tensor(each[fmt], device=device).double() for each in (SQUARES, SLANTED)
    )
    shared = math.sqrt(2) - 0.5  # the part of the slanted box left of x = 1
    assert ours.box_iou(square, slanted, fmt).item() == pytest.approx(shared / (8 - shared))


@pytest.mark.parametrize("fmt", SLANTED)
def test_rotated_values(device, fmt):
    shapely = pytest.importorskip("shapely")  # the environments of other PyTorches have none
    boxes = torch.rand(2, 20, 5) * torch.tensor([4, 4, 6, 6, 360])
    corners = box_convert(boxes.flatten(0, 1).double(), "cxcywhr", "xyxyxyxy")
    first, second = shapely.polygons(corners.view(2, 20, 4, 2).numpy())
    shared = shapely.area(shapely.intersection(first[:, None], second))
    expected = shared / (shapely.area(first)[:, None] + shapely.area(second) - shared)
    found = ours.box_iou(*(box_convert(each, "cxcywhr", fmt).to(device) for each in boxes), fmt)
    assert_same(found, torch.tensor(expected, device=device).float(), atol=1e-4, rtol=0)


def test_rotated_boxes_have_no_derivative(device):
    boxes = torch.rand(3, 5, device=device)

    def iou(boxes):
        return ours.box_iou(boxes, boxes, "cxcywhr").sum()

    tracked = iou(leaf(boxes))
    assert_close(tracked, iou(boxes))
    for attempt in (tracked.backward, lambda: torch.func.jvp(iou, (boxes,), (boxes,))):
        with pytest.raises(cullkit.Error, match="no derivative for rotated boxes"):
            attempt()


def test_bad_input(device):
    boxes = random_boxes(3, 5, device=device)
    with pytest.raises(cullkit.ArgumentError, match="fmt: expected 'xyxy' or"):
        ours.box_iou(boxes, boxes, "corners")
    with pytest.raises(cullkit.ArgumentError, match="boxes2: expected leading axes"):
        ours.box_iou(boxes, boxes[:2])
