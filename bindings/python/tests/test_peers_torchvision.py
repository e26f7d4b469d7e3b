"""What docs/coming-from.md says of torchvision, on the CPU."""

import cullkit
import cullkit.torch
import pytest
import torch
from torchvision import ops

SCORES = torch.tensor([0.9, 0.8])
APART = torch.tensor([[0.0, 0, 1, 1], [5, 5, 6, 6]])
ROTATED = torch.tensor([[0.0, 0, 10, 2, 30], [3, 2, 10, 2, 10], [1, -1, 8, 3, -100]])


def both(boxes, scores, threshold):
    return [nms(boxes, scores, threshold).tolist() for nms in (ops.nms, cullkit.nms)]


def from_degrees(boxes):
    return torch.cat([boxes[:, :4], -boxes[:, 4:].deg2rad()], 1)


@pytest.fixture
def boxes(scene):
    return torch.from_numpy(scene[0])


def test_nms(boxes, scene):
    theirs, ours = both(boxes, torch.from_numpy(scene[1]), 0.5)
    assert theirs == ours and 40 <= len(ours) < 600


def test_batched_nms_and_a_loop_over_images(boxes):
    scores, ids = torch.linspace(0.1, 0.9, 600), torch.arange(600) % 3
    kept = cullkit.nms(boxes, scores, 0.5, classes=ids)
    assert kept.tolist() == ops.batched_nms(boxes, scores, ids, 0.5).tolist()

    images = boxes.reshape(3, 200, 4), scores.reshape(3, 200)
    for *image, kept, count in zip(*images, *cullkit.nms_padded(*images, 0.5), strict=True):
        assert kept[:count].tolist() == ops.nms(*image, 0.5).tolist()


@pytest.mark.parametrize(("peer", "metric"), [(ops.box_iou, "iou"), (ops.distance_box_iou, "diou")])
def test_overlaps(boxes, peer, metric):
    pair = boxes[:200], boxes[200:]
    torch.testing.assert_close(cullkit.box_overlap(*pair, metric=metric), peer(*pair))


def test_distance_box_iou_adds_an_epsilon():
    tiny = APART * 1e-5
    ours = cullkit.box_overlap(tiny, tiny, metric="diou")
    torch.testing.assert_close(ops.distance_box_iou(tiny, tiny, eps=0), ours)
    assert ops.distance_box_iou(tiny, tiny)[0, 1] > ours[0, 1] + 0.5


def test_box_iou_has_gradients(boxes):
    boxes.requires_grad_()
    assert ops.box_iou(boxes, boxes).requires_grad
    assert not cullkit.box_overlap(boxes, boxes).requires_grad


def test_two_boxes_without_area():
    point = torch.ones(1, 4)
    assert ops.box_iou(point, point).isnan().all()
    assert cullkit.box_overlap(point, point).item() == 0


def test_angles_are_in_degrees_and_turn_the_other_way():
    """Specks just inside torchvision's corners must lie in the converted box."""
    corners = ops.box_convert(ROTATED, "cxcywhr", "xyxyxyxy").reshape(3, 4, 2)
    specks = torch.full((3, 4, 5), 0.05)
    specks[..., :2] = corners.lerp(ROTATED[:, None, :2], 0.1)
    converted = from_degrees(ROTATED)[:, None]
    inside, mirrored = (
        cullkit.box_overlap(each, specks, box_format="cxcywhr", metric="ios")
        for each in (converted, converted * torch.tensor([1, 1, 1, 1, -1]))
    )
    assert (inside > 0.99).all() and (mirrored.amin(2) == 0).all()


def test_rotated_box_iou():
    pytest.importorskip("torchvision", minversion="0.29")
    converted = from_degrees(ROTATED)
    ours = cullkit.box_overlap(converted, converted, box_format="cxcywhr")
    theirs = ops.box_iou(ROTATED, ROTATED, fmt="cxcywhr")
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)

    torch.manual_seed(0)
    boxes = torch.rand(2, 20, 5) * torch.tensor([4, 4, 6, 6, 360])
    for fmt in ("cxcywhr", "xywhr", "xyxyxyxy"):
        given = [ops.box_convert(each, "cxcywhr", fmt) for each in boxes]
        ours, theirs = (each.box_iou(*given, fmt) for each in (cullkit.torch, ops))
        torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)


def test_an_iou_of_three_tenths():
    assert both(torch.tensor([[0.0, 0, 10, 1], [0, 0, 3, 1]]), SCORES, 0.3) == [[0], [0, 1]]


@pytest.mark.parametrize(("threshold", "kept"), [(-0.5, [0]), (1.5, [0, 1])])
def test_a_threshold_out_of_range(threshold, kept):
    assert ops.nms(APART, SCORES, threshold).tolist() == kept
    with pytest.raises(cullkit.ArgumentError, match="iou_threshold"):
        cullkit.nms(APART, SCORES, threshold)


def test_batched_nms_rounds_shifted_coordinates():
    twins, ids = torch.tensor([[0, 0, 0.25, 0.25]] * 2), torch.tensor([2**24] * 2)
    assert ops.batched_nms(twins, SCORES, ids, 0.5).tolist() == [0, 1]
    assert cullkit.nms(twins, SCORES, 0.5, classes=ids).tolist() == [0]


def test_ties_across_classes_in_a_large_input():
    order = torch.arange(2000)
    boxes, scores = APART[:1] + 2 * order[:, None], torch.ones(2000)
    theirs = ops.batched_nms(boxes, scores, order % 3, 0.5).tolist()
    ours = cullkit.nms(boxes, scores, 0.5, classes=order % 3).tolist()
    assert ours == order.tolist() == sorted(theirs) != theirs


def test_a_nan_score():
    assert both(APART, torch.tensor([0.9, torch.nan]), 0.5) == [[1, 0], [0]]


def test_flipped_corners():
    assert both(torch.tensor([[2.0, 2, 0, 0]] * 2), SCORES, 0.5) == [[0, 1], [0]]


def test_an_infinite_cell_without_weight_is_nan_only_there():
    x, rois = torch.tensor([[[[1, torch.inf], [1, 1]]]]), torch.tensor([[0.0, 0, 0, 1, 1]])
    theirs, ours = (each.roi_align(x, rois, 1, 1.0, 1, True) for each in (ops, cullkit))
    assert theirs.isnan().item() and ours.item() == 1


@pytest.mark.parametrize(("ratio", "aligned"), [(2, True), (2, False), (-1, False)])
def test_flipped_regions(ratio, aligned):
    x = torch.rand(1, 2, 16, 16, generator=torch.Generator().manual_seed(0))
    rois = torch.tensor([[0.0, 14, 12, 3, 2], [0, 14, 2, 3, 12]])
    theirs, ours = (each.roi_align(x, rois, 2, 1.0, ratio, aligned) for each in (ops, cullkit))
    torch.testing.assert_close(ours, theirs)
