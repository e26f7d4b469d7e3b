"""What differs between array frameworks. Only frameworks that the caller imported are used."""

import functools
import sys
from typing import Any

from .._errors import ArgumentTypeError
from .base import Array, Framework, Layout, is_channels_last
from .cupy import CuPy
from .jax import Jax
from .numpy import NumPy
from .pytorch import PyTorch

__all__ = [
    "BY_TYPE", "Array", "Framework", "Layout", "framework_of", "is_array",
    "is_channels_last", "shape_of",
]  # fmt: skip

_KNOWN = (
    ("numpy", "ndarray", NumPy),
    ("torch", "Tensor", PyTorch),
    ("cupy", "ndarray", CuPy),
    ("jax", "Array", Jax),
)

BY_TYPE: dict[type, Framework] = {}


@functools.cache
def _instance(kind: type[Framework], module: Any) -> Framework:
    return kind(module)


def framework_of(array: Array, name: str) -> Framework:
    if known := BY_TYPE.get(type(array)):
        return known
    if (masked := sys.modules.get("numpy.ma")) and isinstance(array, masked.MaskedArray):
        raise ArgumentTypeError(f"{name}: expected an array without a mask, got a masked one")
    for module_name, class_name, kind in _KNOWN:
        module = sys.modules.get(module_name)
        if module and isinstance(array, getattr(module, class_name)):
            return BY_TYPE.setdefault(type(array), _instance(kind, module))
    raise ArgumentTypeError(
        f"{name}: expected a NumPy, PyTorch, CuPy or JAX array, got {type(array).__name__}"
    )


def is_array(value: Any) -> bool:
    return hasattr(value, "__dlpack__")


def shape_of(array: Array, name: str) -> tuple[int, ...]:
    framework_of(array, name)  # refuses anything but an array
    return tuple(array.shape)
