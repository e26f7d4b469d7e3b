"""sort, argsort and topk as TopK, which also puts the lower index first among equals."""

import math
from typing import Any

import torch

from ._graph import Graph, Operand, Value, check_constant, inexpressible


def as_keys(graph: Graph, x: Operand, name: str) -> Operand:
    """The same numbers, in a type that every runtime's TopK takes."""
    if x.dtype == torch.uint64:
        raise inexpressible(name, "as no type that runtimes sort holds every uint64")
    if x.dtype.is_floating_point:
        dtype = torch.promote_types(x.dtype, torch.float32)
    else:
        dtype = torch.int64
    return Operand(graph.cast(x, dtype), dtype, x.rank)


def _first_indices(graph: Graph, keys: Operand, count: Value, dim: int, largest: bool) -> Value:
    def first(values: Value) -> Any:
        return graph.TopK(values, count, axis=dim, largest=int(largest), outputs=2)

    if not keys.dtype.is_floating_point:
        return first(keys)[1]
    # TopK has no order for NaN. So it ties with +inf, and a second TopK orders just those two.
    is_nan, infinity = graph.IsNaN(keys), graph.constant(math.inf, keys.dtype)
    numbers = graph.Where(is_nan, infinity, keys)
    is_top = graph.Equal(numbers, infinity)
    tiers, tops = first(graph.Add(graph.cast(is_top, torch.int64), graph.cast(is_nan, torch.int64)))
    return graph.Where(graph.Greater(tiers, 0), tops, first(numbers)[1])


def topk(graph: Graph, x: Operand, k: Any, dim: int, largest: bool) -> tuple[Value, Value]:
    check_constant(dim=dim, largest=largest)
    if x.rank == 0:
        return graph.Identity(x), graph.constant(0, torch.int64)
    dim %= x.rank
    keys, count = as_keys(graph, x, "input"), graph.vector([k])
    if dim == 0:
        indices = _first_indices(graph, keys, count, dim, largest)
    else:  # onnxruntime's TopK crashes if an earlier axis is empty, so such an axis gets a row
        earlier = graph.part(graph.Shape(x), 0, 0, dim)
        added = graph.cast(graph.Equal(earlier, 0), torch.int64)
        padded = graph.Pad(keys, graph.Concat([0] * x.rank, added, [0] * (x.rank - dim), axis=0))
        rows = _first_indices(graph, keys._replace(value=padded), count, dim, largest)
        indices = graph.Slice(rows, [0] * dim, earlier, list(range(dim)))
    return graph.GatherElements(x, indices, axis=dim), indices


def sort(graph: Graph, x: Operand, dim: int, descending: bool) -> tuple[Value, Value]:
    check_constant(dim=dim, descending=descending)
    return topk(graph, x, graph.length(x, dim % x.rank) if x.rank else 1, dim, descending)


def argsort(graph: Graph, x: Operand, dim: int, descending: bool) -> Value:
    return sort(graph, x, dim, descending)[1]
