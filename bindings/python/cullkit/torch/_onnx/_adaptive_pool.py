"""Adaptive pooling, which ONNX lacks. Each axis's windows are gathered and then reduced."""

from typing import Any

from ._graph import Graph, Integers, Operand, Value, inexpressible


def _is_global(size: Integers) -> bool:
    if any(isinstance(side, int) and side == 0 for side in size):
        raise inexpressible("output_size", "whose pools give no empty plane")
    return all(isinstance(side, int) and side == 1 for side in size)


def _taps(graph: Graph, length: Value, side: Any) -> tuple[Value, Value]:
    """Each window's places and which of them are its own, as [side, the widest window].

    A narrower window repeats its last place.
    """
    side = graph.Squeeze(graph.vector([side]), axes=[0])
    numbers = graph.Unsqueeze(graph.arange(side), axes=[1])
    firsts = graph.Div(graph.Mul(numbers, length), side)
    lasts = graph.Div(graph.Sub(graph.Mul(graph.Add(numbers, 1), length), 1), side)
    widest = graph.Add(graph.ReduceMax(graph.Sub(lasts, firsts), keepdims=0), 1)
    places = graph.Add(firsts, graph.arange(widest))
    is_own = graph.Not(graph.Greater(places, lasts))
    return graph.Where(is_own, places, lasts), is_own


def means(graph: Graph, x: Operand, size: Integers) -> Value:
    if _is_global(size):
        return graph.ReduceMean(x, axes=list(range(2, x.rank)))
    values = x.value
    for axis in reversed(range(2, x.rank)):
        places, is_own = _taps(graph, graph.length(x, axis), size[axis - 2])
        if axis + 1 < x.rank:
            is_own = graph.Unsqueeze(is_own, axes=list(range(2, x.rank - axis + 1)))
        taps = graph.Where(
            is_own, graph.Gather(values, places, axis=axis), graph.constant(0, x.dtype)
        )
        values = graph.Div(
            graph.ReduceSum(taps, axes=[axis + 1], keepdims=0),
            graph.ReduceSum(graph.cast(is_own, x.dtype), axes=[1], keepdims=0),
        )
    return values


def maxima(graph: Graph, x: Operand, size: Integers, gives_indices: bool) -> list[Value]:
    """The last axis goes first, so that the first maximum in row-major order wins."""
    if _is_global(size) and not gives_indices:
        return [graph.ReduceMax(x, axes=list(range(2, x.rank)))]
    results = [x.value]
    if gives_indices:
        plane = graph.part(graph.Shape(x), 0, 2, x.rank)
        numbers = graph.arange(graph.ReduceProd(plane, keepdims=0))
        results.append(graph.Expand(graph.Reshape(numbers, plane), graph.Shape(x)))
    for axis in reversed(range(2, x.rank)):
        places, _ = _taps(graph, graph.length(x, axis), size[axis - 2])
        taps = [graph.Gather(each, places, axis=axis) for each in results]
        results = [graph.ReduceMax(taps[0], axes=[axis + 1], keepdims=0)]
        if gives_indices:
            best = graph.ArgMax(taps[0], axis=axis + 1)
            picked = graph.GatherElements(taps[1], best, axis=axis + 1)
            results.append(graph.Squeeze(picked, axes=[axis + 1]))
    return results
