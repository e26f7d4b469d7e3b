"""roi_align as one RoiAlign for each level."""

import math
from collections.abc import Sequence
from functools import reduce

import torch

from ._graph import Graph, Integers, Operand, Value, check_constant, inexpressible, real_type

# The rules of src/roi_align: the farthest scaled corner, and torchvision's slack between levels.
_FARTHEST_CORNER = 2.0**22
_LEVEL_SLACK = 1 - 1e-6 * math.log(2)


def _images(
    graph: Graph, rois: Operand, table: Value, counts: Operand | None, image_ends: Integers | None
) -> Value:
    """Each region's image, which may not exist. `table` has a row for each region."""
    rows = graph.arange(graph.length(table, 0))
    if rois.rank >= 3:
        slots = graph.at_least(graph.length(rois, 1), 1)
        images = graph.Div(rows, slots)
        if counts is None:
            return images
        each = graph.Reshape(graph.cast(counts, torch.int64), [-1])
        own = graph.Gather(graph.Expand(each, graph.part(graph.Shape(rois), 0, 0, 1)), images)
        return graph.Where(graph.Less(graph.Mod(rows, slots), own), images, -1)
    if image_ends is not None:
        is_past = graph.Not(graph.Less(graph.Unsqueeze(rows, axes=[1]), graph.vector(image_ends)))
        return graph.ReduceSum(graph.cast(is_past, torch.int64), axes=[1], keepdims=0)
    # The image is the column before the corners. Where there is none, zeros take its place.
    column, zeros = graph.part(table, 1, 0, -4), graph.Unsqueeze(graph.Mul(rows, 0), axes=[1])
    numbers = graph.Where(graph.IsNaN(column), -1, graph.cast(graph.Floor(column), torch.int64))
    return graph.columns(graph.Concat(numbers, zeros, axis=1), 0)


def _table(graph: Graph, rois: Operand, dtype: torch.dtype) -> Value:
    values = graph.cast(rois, dtype)
    if rois.rank == 1:
        return graph.Reshape(values, [-1, 4])
    return graph.Flatten(values, axis=rois.rank - 1) if rois.rank > 2 else values


def _sides(graph: Graph, corners: Value) -> list[Value]:
    sides = graph.Sub(graph.columns(corners, [2, 3]), graph.columns(corners, [0, 1]))
    return [graph.columns(sides, 0), graph.columns(sides, 1)]


def _are_near(graph: Graph, scaled: Value, dtype: torch.dtype) -> Value:
    is_near = graph.Less(graph.Abs(scaled), graph.constant(_FARTHEST_CORNER, dtype))
    return graph.Equal(graph.ReduceSum(graph.cast(is_near, torch.int64), axes=[1], keepdims=0), 4)


def roi_align(
    graph: Graph,
    levels: Sequence[Operand],
    size: Integers,
    rois: Operand,
    counts: Operand | None,
    image_ends: Integers | None,
    scales: Sequence[float],
    sampling_ratio: int,
    aligned: bool,
    canonical_size: float,
    canonical_level: int,
) -> Value:
    """Regions that give zeros never reach a node, as runtimes refuse some and crash on others."""
    check_constant(
        output_size=size, spatial_scale=scales, sampling_ratio=sampling_ratio, aligned=aligned,
        canonical_size=canonical_size, canonical_level=canonical_level,
    )  # fmt: skip
    attributes: dict[str, int | str] = {
        "output_height": size[0],
        "output_width": size[-1],
        "sampling_ratio": max(sampling_ratio, 0),
    }
    if graph.opset >= 16:
        mode = "half_pixel" if aligned else "output_half_pixel"
        attributes["coordinate_transformation_mode"] = mode
    elif aligned:
        raise inexpressible("aligned", f"before opset 16, got opset {graph.opset}")
    dtype = real_type(levels[0].dtype)
    zero, table = graph.constant(0, dtype), _table(graph, rois, dtype)
    images = _images(graph, rois, table, counts, image_ends)
    corners = graph.part(table, 1, -4, 5)
    width, height = _sides(graph, corners)

    conditions = [graph.Greater(images, -1), graph.Less(images, graph.length(levels[0], 0))]
    if aligned and sampling_ratio <= 0:  # an inverted region has no samples
        conditions += [graph.Greater(width, zero), graph.Greater(height, zero)]
    chosen = graph.Mul(images, 0)
    if len(levels) > 1:
        area = graph.Mul(width, height)
        conditions.append(graph.Not(graph.Less(area, zero)))
        root, goes_on = graph.Sqrt(area), graph.constant(True, torch.bool)
        for scale in scales[1:]:
            least = math.ldexp(canonical_size * _LEVEL_SLACK, -canonical_level) / scale
            goes_on = graph.And(goes_on, graph.Not(graph.Less(root, graph.constant(least, dtype))))
            chosen = graph.Add(chosen, graph.cast(goes_on, torch.int64))
    factors = graph.Gather(graph.constant([[scale] for scale in scales], dtype), chosen, axis=0)
    scaled = graph.Mul(corners, factors)
    chosen = graph.Where(reduce(graph.And, conditions, _are_near(graph, scaled, dtype)), chosen, -1)

    groups = [graph.places_of(graph.Equal(chosen, level)) for level in range(-1, len(levels))]
    shape = [graph.length(groups[0], 0), graph.length(levels[0], 1), size[0], size[-1]]
    results = [graph.Expand(zero, graph.vector(shape))]
    for level, places in zip(levels, groups[1:], strict=True):
        own = [graph.Gather(each, places, axis=0) for each in (scaled, images)]
        results.append(graph.RoiAlign(graph.cast(level, dtype), *own, **attributes))
    _, positions = graph.ascending(graph.Concat(*groups, axis=0))
    in_order = graph.Gather(graph.Concat(*results, axis=0), positions, axis=0)
    return graph.cast(in_order, levels[0].dtype)
