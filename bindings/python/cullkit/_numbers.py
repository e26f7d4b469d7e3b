"""Numbers on the host, from nested lists or arrays. Needs no NumPy, which takes None for NaN."""

import itertools
import struct
from typing import Any

from ._arguments import number
from ._errors import ArgumentError
from ._frameworks import tolist
from ._frameworks.base import Shape

_NUMBERS = frozenset([int, float])
_ROWS = frozenset([list, tuple])


def flatten(given: Any, name: str) -> tuple[Shape, list[float]]:
    """The shape and the row-major values. Waits for an array on a GPU."""
    if type(given) in _NUMBERS:
        return (), [given]
    if not isinstance(given, (list, tuple)):
        given = tolist(given, name)
        if not isinstance(given, list):
            return (), [number(given, name)]
    if _NUMBERS.issuperset(map(type, given)):
        return (len(given),), list(given)
    if _ROWS.issuperset(map(type, given)) and len(set(map(len, given))) == 1:
        (_, *inner), values = flatten(list(itertools.chain.from_iterable(given)), name)
        return (len(given), len(given[0]), *inner), values
    rows = [flatten(row, name) for row in given]
    shapes = {shape for shape, _ in rows}
    if len(shapes) > 1:
        raise ArgumentError(f"{name}: the rows differ in length")
    return (len(rows), *shapes.pop()), [value for _, values in rows for value in values]


def as_float64(values: list[float], name: str) -> bytes:
    try:
        return struct.pack(f"{len(values)}d", *values)
    except (OverflowError, struct.error):
        raise ArgumentError(f"{name}: expected numbers that float64 holds") from None
