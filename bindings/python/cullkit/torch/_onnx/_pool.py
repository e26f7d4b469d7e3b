"""Pooling with sliding windows as MaxPool and AveragePool, and unpooling as ScatterElements."""

import math
from typing import NamedTuple

import torch

from . import _adaptive_pool as adaptive
from ._graph import Graph, Integers, Operand, Value, check_constant, inexpressible


class _Window(NamedTuple):
    kernel: list[int]
    stride: list[int]
    dilation: list[int]
    before: list[int]
    after: list[int]


def _window(flat: Integers, ceil_mode: bool) -> _Window:
    """Turns ceil_mode into padding that gives the same windows for any size of input.

    Opsets and runtimes disagree on ONNX's own ceil_mode, where a last window would hold no input.
    """
    kernel, stride, padding, dilation = (list(flat[at::4]) for at in range(4))
    check_constant(
        kernel_size=kernel, stride=stride, padding=padding, dilation=dilation, ceil_mode=ceil_mode
    )
    after = [
        min(pad + step - 1, gap * (taps - 1)) if ceil_mode else pad
        for taps, step, pad, gap in zip(kernel, stride, padding, dilation, strict=True)
    ]
    return _Window(kernel, stride, dilation, padding, after)


def _exact_floats(graph: Graph, x: Operand) -> Operand:
    if x.dtype == torch.int64:
        raise inexpressible("input", "whose pools take no type that holds every int64")
    dtype = torch.float64 if x.dtype in (torch.float64, torch.int32) else torch.float32
    return Operand(graph.cast(x, dtype), dtype, x.rank)


def _in_own_plane(graph: Graph, flat: Value, x: Value, padded: Value, before: list[int]) -> Value:
    """MaxPool's indices count over the whole of `padded`."""
    indices, step = 0, 1
    for axis in reversed(range(len(before))):
        length = graph.length(padded, 2 + axis)
        place = graph.Sub(graph.Mod(flat, length), before[axis])
        indices, flat = graph.Add(indices, graph.Mul(place, step)), graph.Div(flat, length)
        step = graph.Mul(step, graph.length(x, 2 + axis))
    return indices


def _sliding_maxima(graph: Graph, x: Operand, window: _Window, indices: bool) -> list[Value]:
    kernel, stride, dilation, before, after = window
    attributes = {"kernel_shape": kernel, "strides": stride, "dilations": dilation}
    # onnxruntime refuses padding as wide as the kernel, even a dilated one.
    if all(max(pads) < taps for taps, *pads in zip(kernel, before, after, strict=True)):
        padded, moved = x.value, [0] * len(kernel)
        attributes["pads"] = before + after
    else:
        lowest = graph.constant(-math.inf, x.dtype)
        padded, moved = graph.Pad(x, [0, 0, *before, 0, 0, *after], lowest), before
    if not indices:
        return [graph.MaxPool(padded, **attributes)]
    values, flat = graph.MaxPool(padded, outputs=2, **attributes)
    return [values, _in_own_plane(graph, flat, x, padded, moved)]


def _maxima(
    graph: Graph, x: Operand, size: Integers, window: Integers, ceil_mode: bool, indices: bool
) -> list[Value]:
    floats = _exact_floats(graph, x)
    if window:
        values, *places = _sliding_maxima(graph, floats, _window(window, ceil_mode), indices)
    else:
        values, *places = adaptive.maxima(graph, floats, size, indices)
    return [values if floats.dtype == x.dtype else graph.cast(values, x.dtype), *places]


def max_pool(graph: Graph, x: Operand, size: Integers, window: Integers, ceil_mode: bool) -> Value:
    return _maxima(graph, x, size, window, ceil_mode, False)[0]


def max_pool_with_indices(
    graph: Graph, x: Operand, size: Integers, window: Integers, ceil_mode: bool
) -> tuple[Value, ...]:
    return tuple(_maxima(graph, x, size, window, ceil_mode, True))


def _sliding_means(
    graph: Graph, x: Operand, window: _Window, count_include_pad: bool, divisor: int | None
) -> Value:
    """onnxruntime miscounts padding that differs between sides, so then the graph counts it."""
    kernel, stride, _, before, after = window
    pads = before + after
    is_plain = divisor is None and (len(set(pads)) == 1 or not (count_include_pad and any(before)))
    counts_padding = is_plain and count_include_pad and any(before)
    means = graph.AveragePool(
        x, kernel_shape=kernel, strides=stride, pads=pads, count_include_pad=int(counts_padding)
    )
    if is_plain:
        return means
    factors = graph.constant(1 / (divisor or 1), x.dtype)
    for axis, (taps, step, pad) in enumerate(zip(kernel, stride, before, strict=True), 2):
        length = graph.length(x, axis)
        starts = graph.Sub(graph.Mul(graph.arange(graph.length(means, axis)), step), pad)
        ends = graph.Add(starts, taps)
        inside = graph.Sub(graph.at_most(ends, length), graph.at_least(starts, 0))
        own = graph.cast(inside, x.dtype)
        if divisor is None:
            counted = graph.Sub(graph.at_most(ends, graph.Add(length, pad)), starts)
            own = graph.Div(own, graph.cast(counted, x.dtype))
        factors = graph.Mul(graph.Unsqueeze(factors, axes=[axis - 2]), own)
    return graph.Mul(means, factors)


def avg_pool(
    graph: Graph,
    x: Operand,
    size: Integers,
    window: Integers,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor: int | None,
) -> Value:
    check_constant(count_include_pad=count_include_pad, divisor_override=divisor)
    floats = _exact_floats(graph, x)
    if not window:
        means = adaptive.means(graph, floats, size)
    elif x.dtype == torch.float64:
        raise inexpressible("input", "as onnxruntime has no AveragePool for float64")
    else:
        means = _sliding_means(
            graph, floats, _window(window, ceil_mode), count_include_pad, divisor
        )
    return means if floats.dtype == x.dtype else graph.cast(means, x.dtype)


def max_unpool(graph: Graph, x: Operand, indices: Operand, size: Integers) -> Value:
    """ONNX's MaxUnpool will not do, as runtimes disagree on what its indices count."""
    values, places = (graph.Flatten(each, axis=2) for each in (x, indices))
    sides, zero = graph.vector(size), graph.cast(graph.constant(0, torch.float32), x.dtype)
    rows = graph.Concat(graph.part(graph.Shape(values), 0, 0, 1), graph.ReduceProd(sides), axis=0)
    scattered = graph.ScatterElements(graph.Expand(zero, rows), places, values, axis=1)
    planes = graph.part(graph.Shape(x), 0, 0, 2)
    return graph.Reshape(scattered, graph.Concat(planes, sides, axis=0))
