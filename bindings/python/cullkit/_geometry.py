"""Turns pooling's per-axis arguments into one value for each spatial axis."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _raw
from ._arguments import integer
from ._errors import ArgumentError

Sizes = int | Sequence[int]
Padding = int | Sequence[int | Sequence[int]]


class Windows(NamedTuple):
    """The fields of cull_pool_options."""

    spatial_axes: int
    reduction: int
    kernel: tuple[int, ...] = ()
    stride: tuple[int, ...] = ()
    dilation: tuple[int, ...] = ()
    pad_begin: tuple[int, ...] = ()
    pad_end: tuple[int, ...] = ()
    ceil_mode: bool = False
    count_include_pad: bool = True
    divisor: int = 0
    adaptive: bool = False
    output_size: tuple[int, ...] = ()
    auto_pad: int = _raw.CULL_PAD_EXPLICIT
    index_scope: int = _raw.CULL_INDEX_IN_PLANE
    column_major_indices: bool = False


def spatial_axes(shape: Sequence[int], name: str) -> int:
    if not 3 <= len(shape) <= 5:
        raise ArgumentError(
            f"{name}: expected N, C and 1 to 3 spatial axes, got shape {list(shape)}"
        )
    return len(shape) - 2


def _entries(value: Any, count: int, name: str) -> list[Any]:
    """A lone value stands for all."""
    try:
        entries = [value] if isinstance(value, int) else list(value)
    except TypeError:
        entries = [value]
    if len(entries) not in (1, count):
        raise ArgumentError(f"{name}: expected one value or {count}, got {value!r}")
    return entries * (count // len(entries))


def sizes(value: Any, count: int, name: str, least: int = 1) -> tuple[int, ...]:
    found = tuple([integer(entry, name) for entry in _entries(value, count, name)])
    if min(found) < least or max(found) >= 2**63:
        raise ArgumentError(f"{name}: expected {least} to 2^63 - 1, got {value!r}")
    return found


def spatial_sizes(value: Any, like: Sequence[int], name: str) -> tuple[int, ...]:
    """Also takes a whole shape, with the N and C of `like`."""
    if isinstance(value, Sequence) and len(value) == len(like):
        if tuple(value[:2]) != tuple(like[:2]):
            raise ArgumentError(f"{name}: expected N and C of {list(like[:2])}, got {list(value)}")
        value = value[2:]
    return sizes(value, len(like) - 2, name)


def sliding(
    shape: Sequence[int], kernel: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: Any
) -> Windows:
    axes = spatial_axes(shape, "x")
    if axes == 1 and isinstance(padding, Sequence) and len(padding) == 2:
        padding = [padding]
    pairs = [sizes(entry, 2, "padding", 0) for entry in _entries(padding, axes, "padding")]
    begin, end = zip(*pairs, strict=True)
    return Windows(
        axes,
        _raw.CULL_POOL_MAX,
        sizes(kernel, axes, "kernel"),
        () if stride is None else sizes(stride, axes, "stride"),
        sizes(dilation, axes, "dilation"),
        begin,
        end,
        bool(ceil_mode),
    )


def averaging(
    shape: Sequence[int], count_include_pad: Any, divisor_override: Any, *geometry: Any
) -> Windows:
    divisor = 0 if divisor_override is None else integer(divisor_override, "divisor_override")
    if divisor_override is not None and not 0 < abs(divisor) < 2**63:
        raise ArgumentError(f"divisor_override: expected a 64-bit number but 0, got {divisor}")
    return sliding(shape, *geometry)._replace(
        reduction=_raw.CULL_POOL_AVERAGE, count_include_pad=bool(count_include_pad), divisor=divisor
    )


def adaptive(shape: Sequence[int], reduction: int, output_size: Any) -> Windows:
    axes = spatial_axes(shape, "x")
    given = zip(_entries(output_size, axes, "output_size"), shape[2:], strict=True)
    wanted = sizes([own if size is None else size for size, own in given], axes, "output_size")
    return Windows(axes, reduction, adaptive=True, output_size=wanted)
