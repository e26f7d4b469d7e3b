"""Readers, which turn a scalar argument into its C field's value. The library checks ranges."""

import operator
import sys
from collections.abc import Callable, Mapping
from typing import Any

from . import _raw
from ._errors import ArgumentError, ArgumentTypeError, warn


def flag(value: Any, name: str) -> bool:
    if isinstance(value, str):
        warn(f"{name}: expected True or False, got the text {value!r}, which is {bool(value)}")
    try:
        return bool(value)
    except (RuntimeError, TypeError, ValueError):
        raise ArgumentTypeError(f"{name}: expected True or False, got {value!r}") from None


def number(value: Any, name: str) -> float:
    try:
        return float(value.__float__())  # float() alone would parse a string
    except (AttributeError, RuntimeError, TypeError, ValueError, OverflowError):
        raise ArgumentTypeError(f"{name}: expected a number, got {value!r}") from None


def score_bound(value: Any, name: str) -> float:
    """A threshold that a score must exceed. To C, -inf would mean no threshold."""
    return max(number(value, name), -sys.float_info.max)


def integer(value: Any, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise ArgumentTypeError(f"{name}: expected an integer, got {value!r}") from None


def limit(value: Any, name: str) -> int:
    if value is None:
        return _raw.CULL_NO_LIMIT
    most = integer(value, name)
    if most < 0:
        raise ArgumentError(f"{name}: expected 0 or more, or None for no limit, got {most}")
    return min(most, 2**63 - 1)


def slot_limit(value: Any, name: str) -> int:
    """A limit that is also the length of a padded result."""
    slots = limit(value, name)
    if slots >= 2**31:
        raise ArgumentError(f"{name}: expected under 2^31, or None, got {value}")
    return slots


def one_of(choices: Mapping[str, int]) -> Callable[[Any, str], int]:
    def read(value: Any, name: str) -> int:
        try:
            return choices[value]
        except (KeyError, TypeError):
            expected = " or ".join(map(repr, choices))
            raise ArgumentError(f"{name}: expected {expected}, got {value!r}") from None

    return read


def or_default(read: Callable[[Any, str], Any]) -> Callable[[Any, str], Any]:
    """Lets None keep the C field's default."""
    return lambda value, name: None if value is None else read(value, name)
