"""box_iou as arithmetic, in the library's order of operations."""

import math

from .._box_formats import UPRIGHT
from .._iou import result_type
from ._graph import Graph, Operand, Value, check_constant, inexpressible, real_type


def box_iou(graph: Graph, boxes1: Operand, boxes2: Operand, fmt: str) -> Value:
    check_constant(fmt=fmt)
    if fmt not in UPRIGHT:
        raise inexpressible("fmt", f"which has no overlap of rotated boxes, as {fmt!r} needs")
    dtype = real_type(boxes1.dtype, boxes2.dtype)
    zero = graph.constant(0, dtype)

    def corners(boxes: Operand, new_axis: int) -> tuple[Value, Value]:
        spread = graph.Unsqueeze(graph.cast(boxes, dtype), axes=[new_axis])
        first, second = graph.columns(spread, [0, 1]), graph.columns(spread, [2, 3])
        if fmt == "xyxy":
            return first, second
        if fmt == "xywh":
            return first, graph.Add(first, second)
        half = graph.Mul(second, graph.constant(0.5, dtype))
        return graph.Sub(first, half), graph.Add(first, half)

    def area(low: Value, high: Value) -> Value:
        sides = graph.at_least(graph.Sub(high, low), zero)
        return graph.Mul(graph.columns(sides, 0), graph.columns(sides, 1))

    low1, high1 = corners(boxes1, boxes1.rank - 1)
    low2, high2 = corners(boxes2, boxes2.rank - 2)
    shared = area(graph.Max(low1, low2), graph.Min(high1, high2))
    union = graph.Sub(graph.Add(area(low1, high1), area(low2, high2)), shared)
    is_finite = graph.Less(union, graph.constant(math.inf, dtype))
    is_defined = graph.And(graph.Greater(union, zero), is_finite)
    overlaps = graph.Where(is_defined, graph.Div(shared, union), zero)
    return graph.cast(overlaps, result_type(boxes1.dtype, boxes2.dtype))
