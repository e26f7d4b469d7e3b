"""Calls of every drop-in, as modules that each of PyTorch's exporters can take."""

import cullkit.torch as ours
import torch
from torch import Tensor
from torch.export import Dim
from torch_support import random_boxes


class Suppressing(torch.nn.Module):
    def forward(self, boxes: Tensor, scores: Tensor, labels: Tensor):
        kept = ours.nms(boxes, scores, 0.4)
        return (
            kept,
            ours.batched_nms(boxes, scores, idxs=labels, iou_threshold=0.25),
            ours.box_iou(boxes[kept], boxes),
            ours.box_iou(boxes, boxes[None] - 2, "xywh"),
            ours.box_iou(boxes - 3, boxes, fmt="cxcywh"),
            ours.sort(scores[kept]).values,
        )

    @staticmethod
    def inputs(grown, device):
        """Scores tie and are negative. Moving a class's boxes apart by its label would round them."""
        count = 30 + 17 * grown
        labels = torch.tensor([-5, 0, 2**40, 2**40 + 1])[torch.randint(4, (count,))]
        given = random_boxes(count), torch.randint(-4, 3, (count,)) / 2, labels
        return tuple(each.to(device) for each in given)

    variable_axes = ([0], [0], [0])


class Sorting(torch.nn.Module):
    def forward(self, x: Tensor):
        values, indices = ours.sort(x, 0, descending=True, stable=True)
        least = ours.topk(x, x.shape[1] // 2, largest=False)
        best = ours.topk(x.T, 3, axis=0)
        return values, indices, ours.argsort(x), least.values, least.indices, best[0], best[1]

    @staticmethod
    def inputs(grown, device):
        values = torch.tensor([-torch.inf, -1, -0.0, 0, 2, torch.inf, torch.nan], device=device)
        return (values[torch.randint(7, (6 + grown, 12 + 5 * grown))],)

    variable_axes = ([0, 1],)


class Aligning(torch.nn.Module):
    def forward(self, fine: Tensor, coarse: Tensor, rois: Tensor, counts: Tensor):
        boxes = rois[:, 1:]
        return (
            ours.roi_align(fine, rois, 2),
            ours.roi_align(fine, rois, (3, 2), 0.5, aligned=True),
            ours.roi_align(
                coarse, rois, [1, 2], spatial_scale=0.25, sampling_ratio=2, aligned=True
            ),
            ours.roi_align([fine, coarse], rois, 2, [0.5, 0.25], 3, canonical_size=40),
            ours.roi_align(fine, torch.stack([boxes, boxes + 1]), 2, 1, counts=counts),
        )

    @staticmethod
    def inputs(grown, device):
        """Some regions are inverted, outside the map, not finite, or of no image."""
        count = 20 + 7 * grown
        images = torch.tensor([0, 0, 1, 1, 1, 2, -1])[torch.randint(7, (count, 1))]
        low = torch.rand(count, 2) * 20 - 3
        rois = torch.cat([images, low, low + torch.rand(count, 2) * 24 - 3], 1)
        rois[1, 2], rois[2, 3] = torch.nan, 1e9
        maps = [torch.rand(2, 3, side + grown, side + 3 + grown) for side in (12, 6)]
        return tuple(each.to(device) for each in (*maps, rois, torch.tensor([5 + grown, 0])))

    variable_axes = ([2, 3], [2, 3], [0], [])


class AligningLists(torch.nn.Module):
    def forward(self, x: Tensor, first: Tensor, second: Tensor):
        return ours.roi_align(x, [first, second], 2), ours.roi_align(x[:1], [second], 2)

    @staticmethod
    def inputs(grown, device):
        given = torch.rand(2, 3, 9, 8), random_boxes(3 + 4 * grown), random_boxes(5 - grown)
        return tuple(each.to(device) for each in given)

    variable_axes = ([], [0], [0])


class Pooling(torch.nn.Module):
    def forward(self, x: Tensor):
        row, volume = x.sum(0)[:, 0], x[:, None]
        values, indices = ours.max_pool2d(x, 2, return_indices=True)
        dilated = ours.max_pool2d(x, 2, (3, 2), 1, (3, 1), True, True)
        adapted = ours.adaptive_max_pool2d(x, (3, 4), return_indices=True)
        rows, places = ours.max_pool1d(row, 3, 2, 1, return_indices=True)
        cubes, corners = ours.max_pool3d(volume, (1, 2, 2), return_indices=True)
        return (
            values, indices, dilated[0], dilated[1], adapted[0], adapted[1],
            ours.max_unpool2d(values, indices, 2, output_size=[x.shape[2], x.shape[3]]),
            ours.max_unpool1d(rows, places, 4, 2, 1),
            ours.max_unpool3d(cubes, corners, 3, (1, 3, 3)),
            ours.max_pool2d(x, kernel_size=3, stride=2, padding=1, ceil_mode=True),
            ours.avg_pool1d(row, 3, 2, 1, True, False),
            ours.avg_pool2d(x, 3, 2, 1),
            ours.avg_pool2d(x, (3, 2), 2, 1, ceil_mode=True),
            ours.avg_pool3d(volume, 3, 2, (1, 0, 1), True, divisor_override=5),
            ours.adaptive_avg_pool1d(row, 20),
            ours.adaptive_avg_pool2d(x, 1),
            ours.adaptive_avg_pool3d(volume, [2, 3, 4]),
            ours.adaptive_max_pool1d(row, 1),
            ours.adaptive_max_pool3d(volume, 2),
        )  # fmt: skip

    @staticmethod
    def inputs(grown, device):
        """Windows have tied maxima, and only negative ones."""
        shape = 2 + grown, 4, 11 + grown, 14 + 3 * grown
        return (torch.randint(-5, 0, shape, device=device).float(),)

    variable_axes = ([0, 2, 3],)


MODULES = [Suppressing, Sorting, Aligning, AligningLists, Pooling]


def dynamic_shapes(module):
    """Dim.DYNAMIC is an error where a call fixes a size."""
    return [dict.fromkeys(axes, Dim.DYNAMIC) for axes in module.variable_axes]
