"""RoIAlign's feature maps, their scales and their shapes: each is one, or one for each level."""

from collections.abc import Mapping, Sequence, ValuesView
from typing import Any

from . import _raw
from ._arguments import integer, number
from ._call import Call
from ._declaration import Arguments, Fields, Settled, settled
from ._errors import ArgumentError
from ._frameworks import BY_TYPE, is_array, tolist
from ._frameworks.base import Shape
from ._levels import SLOTS, refuse_levels
from ._numbers import flatten

_MOST = _raw.CULL_MAX_LEVELS
_NAMES = [f"x[{level}]" for level in range(_MOST)]
_LISTS = (list, tuple)


def give_maps(call: Call, x: Any) -> None:
    if type(x) in BY_TYPE:
        return call.give("input", x, "x", True)
    if not isinstance(x, _LISTS) and isinstance(x, (Mapping, ValuesView)):
        x = list(x.values() if isinstance(x, Mapping) else x)
    if not (isinstance(x, _LISTS) and x and is_array(x[0])):
        return call.give("input", x, "x", True)
    if len(x) > _MOST:
        raise refuse_levels("x", len(x))
    for field, level, name in zip(SLOTS["head"], x, _NAMES, strict=False):
        call.give(field, level, name, True)


def settle_scales(spatial_scale: Any) -> Settled:
    shape, scales = flatten(spatial_scale, "spatial_scale")
    if len(shape) > 1:
        raise ArgumentError(f"spatial_scale: expected a flat list, got shape {list(shape)}")
    return settled(spatial_scales=tuple(scales))


def scale_fields(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    given = options[name]
    scales = given.fields["spatial_scales"] if isinstance(given, Settled) else [given]
    return {"spatial_scales": tuple([number(scale, name) for scale in scales])}


def check_scales(options: Arguments, levels: int) -> None:
    """C cannot tell a last scale of 0 from none, and has no room for too many."""
    scales = len(scale_fields("spatial_scale", options, ())["spatial_scales"])
    if scales != levels:
        raise ArgumentError(f"spatial_scale: expected {levels}, one for each level, got {scales}")


def _read_shape(given: Any, name: str) -> Shape:
    sides = given if isinstance(given, _LISTS) else tolist(given, name)
    if isinstance(sides, _LISTS) and len(sides) == 4:
        shape = tuple([side if type(side) is int else integer(side, name) for side in sides])
        if min(shape) >= 0 and max(shape) < 2**63:
            return shape
    raise ArgumentError(f"{name}: expected (B, C, H, W), or a list of such, got {given!r}")


def settle_shapes(input_shape: Any) -> Settled:
    """Gives the shape of each gradient, by its C field."""
    name = "input_shape"
    given = input_shape if isinstance(input_shape, _LISTS) else tolist(input_shape, name)
    if not (isinstance(given, _LISTS) and given and _is_sequence(given[0])):
        return settled(grad_input=_read_shape(given, name))
    if len(given) > _MOST:
        raise refuse_levels(name, len(given))
    return settled(
        **{f"grad_levels[{level}]": _read_shape(each, name) for level, each in enumerate(given)}
    )


def _is_sequence(given: Any) -> bool:
    return isinstance(given, _LISTS) or getattr(given, "ndim", 0) > 0
