"""nms and batched_nms as NonMaxSuppression."""

import math
from typing import Any

import torch

from ._graph import Graph, Operand, Value, inexpressible, real_type
from ._sort import as_keys


def _as_vector(graph: Graph, value: Value, rank: int) -> Value:
    return value if rank == 1 else graph.Reshape(value, [-1])


def _best_first(graph: Graph, scores: Operand) -> Value:
    """The indices of the scores that are not NaN."""
    keys = _as_vector(graph, graph.cast(scores, real_type(scores.dtype)), scores.rank)
    places = graph.places_of(graph.Not(graph.IsNaN(keys)))
    numbers = graph.Gather(keys, places, axis=0)
    _, order = graph.TopK(numbers, graph.Shape(places), axis=0, largest=1, outputs=2)
    return graph.Gather(places, order, axis=0)


def _membership(graph: Graph, classes: Operand, order: Value) -> Value:
    """[classes that occur, boxes] of bools."""
    keys = as_keys(graph, classes, "idxs")
    ids = graph.Gather(_as_vector(graph, keys, keys.rank), order, axis=0)
    if keys.dtype.is_floating_point:  # all NaN ids are one class, and Unique has no rule for them
        is_nan = graph.IsNaN(ids)
        numbers = graph.Where(is_nan, graph.constant(math.inf, keys.dtype), ids)
        ids = graph.Where(is_nan, -1, graph.Unique(numbers, outputs=4)[2])
    distinct = graph.Unique(ids, outputs=4)[0]
    return graph.Equal(graph.Unsqueeze(distinct, axes=[1]), ids)


def nms(
    graph: Graph, boxes: Operand, scores: Operand, classes: Operand | None, iou_threshold: Any
) -> Value:
    """The node gets ranks as its scores, so no tie, sign or type of a score is left to a runtime.

    Each class has a row of its own, where the boxes of other classes score 0.
    """
    if real_type(boxes.dtype) != torch.float32:
        raise inexpressible("boxes", f"whose NMS computes in float32, and not for {boxes.dtype}")
    order = _best_first(graph, scores)
    count = graph.length(order, 0)
    ranks = graph.cast(graph.Range(count, 0, -1), torch.float32)
    if classes is None:
        rows = graph.Unsqueeze(ranks, axes=[0])
    else:
        rows = graph.Mul(graph.cast(_membership(graph, classes, order), torch.float32), ranks)
    corners = graph.cast(boxes, torch.float32)
    if boxes.rank != 2:
        corners = graph.Reshape(corners, [-1, 4])
    if isinstance(iou_threshold, (int, float)):
        threshold = graph.constant([iou_threshold], torch.float32)
    else:
        threshold = graph.Reshape(graph.cast(iou_threshold, torch.float32), [1])
    selected = graph.NonMaxSuppression(
        graph.Unsqueeze(graph.Gather(corners, order, axis=0), axes=[0]),
        graph.Unsqueeze(rows, axes=[0]),
        graph.Shape(order),
        threshold,
        graph.constant([0.5], torch.float32),
    )
    kept = graph.columns(selected, 2)
    if classes is not None:  # the node gives one class after another
        kept = graph.ascending(kept)[0]
    return graph.Gather(order, kept, axis=0)
