"""Inputs that are no arrays: numbers, lists, tables, and anything else that NumPy can read."""

import importlib
import reprlib
from typing import Any

from ._errors import ArgumentTypeError


def import_numpy() -> Any:
    try:
        return importlib.import_module("numpy")
    except ImportError:
        raise ArgumentTypeError(
            "lists, tables and other libraries' DLPack tensors need NumPy: install it"
        ) from None


def as_array(given: Any, name: str, floats: bool) -> Any:
    """A list has no dtype of its own, so it gets floats where those are needed."""
    try:
        array = import_numpy().asarray(given)
    except (OverflowError, RuntimeError, TypeError, ValueError) as error:
        raise ArgumentTypeError(f"{name}: cannot read this as an array: {error}") from None
    if array.dtype.kind not in "biuf" and not (array.size == 0 and array.dtype.kind == "O"):
        raise ArgumentTypeError(
            f"{name}: expected an array or a list of numbers, got {reprlib.repr(given)}"
        )
    is_list = isinstance(given, list | tuple | range)
    if array.size == 0 and (is_list or array.dtype.kind == "O"):
        return array.astype("float64" if floats else "int64")
    return array.astype("float64") if floats and is_list and array.dtype.kind in "iu" else array
