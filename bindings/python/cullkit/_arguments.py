"""Turns Python's scalar arguments into C's. The library checks their ranges."""

import math
import operator
import sys
from collections.abc import Mapping
from typing import Any

from . import _raw
from ._errors import ArgumentError, ArgumentTypeError

BOX_FORMATS = {
    "xyxy": _raw.CULL_BOX_XYXY,
    "xywh": _raw.CULL_BOX_XYWH,
    "cxcywh": _raw.CULL_BOX_CXCYWH,
    "cxcywhr": _raw.CULL_BOX_CXCYWHR,
    "xyzxyz": _raw.CULL_BOX_XYZXYZ,
    "lidar": _raw.CULL_BOX_LIDAR,
}
METRICS = {"iou": _raw.CULL_METRIC_IOU, "ios": _raw.CULL_METRIC_IOS, "diou": _raw.CULL_METRIC_DIOU}


def number(value: Any, name: str) -> float:
    try:
        return float(value.__float__())  # float() alone would parse a string
    except (AttributeError, RuntimeError, TypeError, ValueError, OverflowError):
        raise ArgumentTypeError(f"{name}: expected a number, got {value!r}") from None


def score_bound(value: Any, name: str) -> float:
    """A threshold that a score must exceed. To C, -inf would mean that there is none."""
    return max(number(value, name), -sys.float_info.max)


def optional_score_bound(value: Any, name: str, inclusive: bool) -> float:
    if value is None:
        return -math.inf
    return number(value, name) if inclusive else score_bound(value, name)


def integer(value: Any, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise ArgumentTypeError(f"{name}: expected an integer, got {value!r}") from None


def cap(value: Any, name: str) -> int:
    limit = integer(value, name)
    if limit < 0:
        raise ArgumentError(f"{name}: expected 0 or more, or None for no limit, got {limit}")
    return min(limit, 2**63 - 1)


def slot_count(value: Any, name: str) -> int:
    """A cap that is also the length of a padded result."""
    slots = cap(value, name)
    if slots >= 2**31:
        raise ArgumentError(f"{name}: expected under 2^31, or None, got {value}")
    return slots


def choice(value: Any, name: str, choices: Mapping[str, int]) -> int:
    try:
        return choices[value]
    except (KeyError, TypeError):
        expected = " or ".join(map(repr, choices))
        raise ArgumentError(f"{name}: expected {expected}, got {value!r}") from None
