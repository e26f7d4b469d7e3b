"""Pooling's parameters, which become one value for each spatial axis."""

from collections.abc import Sequence
from typing import Annotated, Any

from ._arguments import integer, or_default
from ._declaration import Arguments, Fields, Option
from ._errors import ArgumentError

Sizes = int | Sequence[int]
Padding = int | Sequence[int | Sequence[int]]


def spatial_axes(shape: Sequence[int], name: str) -> int:
    if not 3 <= len(shape) <= 5:
        raise ArgumentError(
            f"{name}: expected N, C and 1 to 3 spatial axes, got shape {list(shape)}"
        )
    return len(shape) - 2


def _entries(value: Any, count: int, name: str) -> list[Any]:
    """A lone value stands for every entry."""
    try:
        entries = [value] if isinstance(value, int) else list(value)
    except TypeError:
        entries = [value]
    if len(entries) not in (1, count):
        raise ArgumentError(f"{name}: expected one value or {count}, got {value!r}")
    return entries * (count // len(entries))


def sizes(value: Any, count: int, name: str, least: int = 1) -> tuple[int, ...]:
    if type(value) is int and least <= value < 2**63:
        return (value,) * count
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


def adaptive_sizes(output_size: Any, shape: Sequence[int]) -> tuple[int, ...]:
    """None keeps an axis's size."""
    axes = len(shape) - 2
    given = zip(_entries(output_size, axes, "output_size"), shape[2:], strict=True)
    return sizes([own if size is None else size for size, own in given], axes, "output_size")


def _each_axis(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    return {name: sizes(options[name], len(shape) - 2, name)}


def _stride(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    return {} if options[name] is None else _each_axis(name, options, shape)


def _padding(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    padding, axes = options[name], len(shape) - 2
    if axes == 1 and isinstance(padding, Sequence) and len(padding) == 2:
        padding = [padding]
    pairs = [sizes(entry, 2, name, 0) for entry in _entries(padding, axes, name)]
    begin, end = zip(*pairs, strict=True)
    return {"pad_begin": begin, "pad_end": end}


def _divisor(value: Any, name: str) -> int:
    divisor = integer(value, name)
    if not 0 < abs(divisor) < 2**63:
        raise ArgumentError(f"{name}: expected a 64-bit number but 0, got {divisor}")
    return divisor


def _adaptive(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    return {"adaptive": True, name: adaptive_sizes(options[name], shape)}


def _unpooled(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    return {name: spatial_sizes(options[name], shape, name)}


# A planner checks the number of axes before a pooling option is converted.
EachAxis = Annotated[Sizes, Option(convert=_each_axis)]
Stride = Annotated[Sizes | None, Option(convert=_stride)]
BothEnds = Annotated[Padding, Option(convert=_padding)]
Divisor = Annotated[int | None, Option(or_default(_divisor), "divisor")]
AdaptiveSize = Annotated[int | Sequence[int | None], Option(convert=_adaptive)]
UnpooledSize = Annotated[Sizes, Option(convert=_unpooled)]
