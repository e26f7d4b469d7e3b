"""The rows of docs/detect.md whose networks do not install, beside their published formulas."""

import pytest
import torch
from networks_support import Noise, check_row, counts, evaluate, of_each_image
from torch.nn.functional import max_pool2d
from torchvision.ops import batched_nms, box_convert

SHAPE, STRIDES, CLASSES = (256, 320), (8, 16, 32), 5
GRID = {"shape": SHAPE, "strides": STRIDES}


def draw_levels(noise, channels, mean, spread):
    shapes = [(2, channels, SHAPE[0] // stride, SHAPE[1] // stride) for stride in STRIDES]
    return [noise.draw(shape, mean, spread) for shape in shapes]


def flat(levels):
    """[B, N, channels] in float64, from levels of [B, channels, ...]."""
    return torch.cat([level.flatten(2) for level in levels], 2).mT.double()


def cells_and_strides(anchors=1):
    """[N, 2] columns and rows, and [N, 1] strides."""
    rows = [
        (column, row, stride)
        for stride in STRIDES
        for _ in range(anchors)
        for row in range(SHAPE[0] // stride)
        for column in range(SHAPE[1] // stride)
    ]
    return torch.tensor(rows, dtype=torch.float64).split([2, 1], 1)


def suppressed(corners, class_scores, iou_threshold):
    expected = []
    for boxes, scores, classes in zip(corners, *class_scores.max(2), strict=True):
        order = scores.argsort(descending=True, stable=True)[: (scores > 0.25).sum()]
        # Ranks stand for the scores, which tie in a quantised head.
        ranks = -torch.arange(len(order), dtype=boxes.dtype)
        kept = order[batched_nms(boxes[order], ranks, classes[order], iou_threshold)[:300]]
        expected.append({"scores": scores[kept], "classes": classes[kept], "boxes": boxes[kept]})
    return expected


def yolox():
    noise = Noise()
    boxes = draw_levels(noise, 4, torch.tensor([0.5, 0.5, 1, 1]).view(4, 1, 1), 0.4)
    objectness = draw_levels(noise, 1, of_each_image(0.0, -2.5), 1.5)
    scores = draw_levels(noise, CLASSES, -1, 1.5)
    cells, strides = cells_and_strides()
    xy, wh = flat(boxes).split(2, 2)
    corners = box_convert(torch.cat([cells + xy, wh.exp()], 2) * strides, "cxcywh", "xyxy")
    chances = flat(objectness).sigmoid(), flat(scores).sigmoid()
    output = torch.cat([xy, wh, *chances], 2).float()
    names = {"boxes": boxes, "objectness": objectness, "scores": scores, "output": output}
    return names, suppressed(corners, chances[0] * chances[1], 0.45)


def yolov5():
    noise = Noise()
    anchors = torch.tensor([[12, 16], [20, 30], [34, 22]]) * torch.tensor([1, 2, 4]).view(3, 1, 1)
    is_objectness = (torch.arange(3 * (5 + CLASSES)) % (5 + CLASSES) == 4).view(-1, 1, 1)
    levels = draw_levels(noise, len(is_objectness), is_objectness * of_each_image(-1.0, -3.0), 1)
    by_anchor = [level.unflatten(1, (3, -1)).transpose(1, 2) for level in levels]
    xy, wh, objectness, scores = flat(by_anchor).sigmoid().split([2, 2, 1, CLASSES], 2)
    cells, strides = cells_and_strides(anchors=3)
    sizes = [
        own.repeat_interleave(level[0, 0].numel(), 0)
        for own, level in zip(anchors, levels, strict=True)
    ]
    boxes = torch.cat([(cells + 2 * xy - 0.5) * strides, (2 * wh) ** 2 * torch.cat(sizes)], 2)
    output = torch.cat([boxes, objectness, scores], 2).float()
    names = {"levels": levels, "anchors": anchors, "output": output}
    return names, suppressed(box_convert(boxes, "cxcywh", "xyxy"), objectness * scores, 0.45)


def int8_yolov8():
    noise = Noise()
    floats = draw_levels(noise, CLASSES, of_each_image(-2.0, -4.0), 1.5)
    floats += draw_levels(noise, 4 * 16, 0, 1)
    pairs = [(0.09, 40), (0.08, 30), (0.1, 35), (0.04, -3), (0.05, 0), (0.03, 7)]
    arrays, values = [], []
    for level, (scale, zero_point) in zip(floats, pairs, strict=True):
        arrays.append((level / scale + zero_point).round().clamp(-128, 127).to(torch.int8))
        values.append((arrays[-1].float() - zero_point) * scale)
    cells, strides = cells_and_strides()
    sides = flat(values[3:]).unflatten(2, (4, 16)).softmax(3) @ torch.arange(16.0).double()
    corners = torch.cat([cells + 0.5 - sides[..., :2], cells + 0.5 + sides[..., 2:]], 2) * strides
    names = {"scores": arrays[:3], "boxes": arrays[3:], "pairs": pairs}
    return names, suppressed(corners, flat(values[:3]).sigmoid().float(), 0.7)


DETECTORS = {
    "YOLOX, raw": yolox,
    "YOLOX, exported": yolox,
    "YOLOv5, raw": yolov5,
    "YOLOv5, exported": yolov5,
    "YOLOv8 or 11, raw, in int8": int8_yolov8,
}


@pytest.mark.parametrize("row", DETECTORS)
def test_detector(device, row):
    names, expected = DETECTORS[row]()
    crowded, sparse = counts(expected)
    assert crowded == 300 and 50 < sparse < 300
    check_row(row, names | GRID, expected, device)


def best_maxima(heat, k, kernel, threshold):
    maxima = heat * (heat == max_pool2d(heat, kernel, 1, kernel // 2))
    scores, indices = maxima.flatten(1).sort(descending=True, stable=True)
    passes = scores[:, :k] > threshold
    return scores[:, :k] * passes, indices[:, :k].where(passes, -1), passes.sum(1)


def centernet():
    heat = Noise().draw((2, 20, 64, 80), -3, 1).sigmoid()
    return heat, best_maxima(heat, 100, 3, 0)


def superpoint():
    """A cell of 8 x 8 pixels has a logit for each, and one for having no point."""
    no_point = (torch.arange(65) == 64).view(-1, 1, 1) * of_each_image(4.0, 9.0)
    logits = Noise().draw((2, 65, 45, 60), no_point, 1)
    heat = torch.pixel_shuffle(logits.softmax(1)[:, :64], 8)
    expected = best_maxima(heat, 1024, 9, 0.005)
    assert expected[2][0] == 1024 > expected[2][1] > 50
    return heat, expected


HEAT_MAPS = {"CenterNet": centernet, "SuperPoint": superpoint}


@pytest.mark.parametrize("row", HEAT_MAPS)
def test_heat_map(device, row):
    heat, expected = HEAT_MAPS[row]()
    found = evaluate(row, {"heat": heat}, device)
    assert [each.tolist() for each in found] == [each.tolist() for each in expected]
