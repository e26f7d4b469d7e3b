"""detect's quantization, from one pair or a pair for each array to C's two lists."""

from collections.abc import Sequence
from typing import Any

from . import _raw
from ._arguments import integer, number
from ._declaration import Arguments, Fields, Settled, settled
from ._errors import ArgumentError, ArgumentTypeError

_NAME = "quantization"
_LISTS = (list, tuple)
# Stands for the scale of an array that has None. To C it would be the end of the list.
NO_SCALE = 0.0


def _refusal(given: Any) -> ArgumentTypeError:
    return ArgumentTypeError(
        f"{_NAME}: expected (scale, zero_point), or such a pair or None for each array, "
        f"got {given!r}"
    )


def scales_and_zero_points(quantization: Any) -> tuple[list[float], list[int]]:
    if (
        not isinstance(quantization, _LISTS)
        or not 0 < len(quantization) <= _raw.CULL_MAX_HEAD_ARRAYS
    ):
        raise _refusal(quantization)
    scales, zero_points = [], []
    is_each = quantization[0] is None or isinstance(quantization[0], _LISTS)
    for pair in quantization if is_each else [quantization]:
        scale, zero_point = NO_SCALE, 0
        if pair is not None:
            if not isinstance(pair, _LISTS) or len(pair) != 2:
                raise _refusal(quantization)
            scale, zero_point = number(pair[0], _NAME), integer(pair[1], _NAME)
            if not scale > 0:
                raise ArgumentError(f"{_NAME}: expected a positive scale, got {scale}")
        scales.append(scale)
        zero_points.append(zero_point)
    return scales, zero_points


def settle_quantization(quantization: Any) -> Settled:
    scales, zero_points = scales_and_zero_points(quantization)
    return settled(quantization_scales=tuple(scales), zero_points=tuple(zero_points))


def quantization_fields(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    fields: Fields = {} if options[name] is None else options[name].fields
    scales = fields.get("quantization_scales", ())
    if not any(scales):
        return {}
    # C skips the pair of a float array.
    return fields | {"quantization_scales": tuple([scale or 1.0 for scale in scales])}


def check_arrays_without_pair(quantization: Settled, arrays: Sequence[tuple[str, bool]]) -> None:
    """C never sees a None. `arrays` has each array's name, and whether it is of int8 or uint8."""
    scales = quantization.fields["quantization_scales"]
    if all(scales):
        return
    if len(scales) != len(arrays):
        raise ArgumentError(
            f"{_NAME}: expected a pair or None for each of {len(arrays)} arrays, got {len(scales)}"
        )
    for scale, (name, is_quantised) in zip(scales, arrays, strict=True):
        if is_quantised and scale == NO_SCALE:
            raise ArgumentError(f"{_NAME}: expected a pair for {name}, which has 8 bits, got None")
