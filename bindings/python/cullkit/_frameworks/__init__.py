"""What differs between array frameworks. Only NumPy is ever imported here, and only on need."""

import functools
import sys
from typing import Any

from .._errors import ArgumentTypeError
from .._values import import_numpy
from .base import Array, Framework, Layout, is_channels_last
from .cupy import CuPy
from .dlpack import DLPack
from .jax import Jax, joined
from .numpy import NumPy
from .pytorch import PyTorch

__all__ = [
    "BY_TYPE", "UNREADABLE", "Array", "DLPack", "Framework", "Layout", "NumPy", "framework_of",
    "inspect", "is_array", "is_channels_last", "joined", "tolist", "unreadable",
]  # fmt: skip

_KNOWN = (
    ("numpy", "ndarray", NumPy),
    ("torch", "Tensor", PyTorch),
    ("cupy", "ndarray", CuPy),
    ("jax", "Array", Jax),
)

UNREADABLE = (BufferError, RuntimeError, TypeError, ValueError)  # from Framework.inspect

_MOST_TYPES = 256  # a program may make classes without end
BY_TYPE: dict[type, Framework] = {}


@functools.cache
def _instance(kind: type[Framework], module: Any) -> Framework:
    return kind(module)


def _find(array: Array, name: str) -> Framework:
    if (masked := sys.modules.get("numpy.ma")) and isinstance(array, masked.MaskedArray):
        raise ArgumentTypeError(f"{name}: expected an array without a mask, got a masked one")
    for module_name, class_name, kind in _KNOWN:
        module = sys.modules.get(module_name)
        if module and isinstance(array, getattr(module, class_name)):
            return _instance(kind, module)
    if not is_array(array):
        raise ArgumentTypeError(f"{name}: expected an array, got {type(array).__name__}")
    return _instance(DLPack, import_numpy())


def framework_of(array: Array, name: str) -> Framework:
    framework = BY_TYPE.get(type(array))
    if framework is None:
        if len(BY_TYPE) >= _MOST_TYPES:
            BY_TYPE.clear()
        framework = BY_TYPE[type(array)] = _find(array, name)
    return framework


def is_array(value: Any) -> bool:
    return hasattr(value, "__dlpack__")


def unreadable(name: str, error: Exception) -> ArgumentTypeError:
    return ArgumentTypeError(f"{name}: cannot read this array: {error}")


def inspect(array: Array, name: str) -> tuple[Layout, int, object]:
    """`Framework.inspect`, whose errors call the array `name`."""
    framework = BY_TYPE.get(type(array)) or framework_of(array, name)
    try:
        return framework.inspect(array)
    except UNREADABLE as error:
        raise unreadable(name, error) from None


def tolist(given: Any, name: str) -> Any:
    """An array's or a table's values, waiting for a GPU. Anything else comes back as it is."""
    if is_array(given):
        inspect(given, name)
        try:
            return framework_of(given, name).tolist(given)
        except TypeError as error:
            raise unreadable(name, error) from None
    return import_numpy().asarray(given).tolist() if hasattr(given, "__array__") else given
