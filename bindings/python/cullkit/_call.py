"""One run of an operator, for callers that need not count microseconds."""

import ctypes
from collections.abc import Callable
from typing import Any

from . import _raw
from ._frameworks import Array, borrow, framework_of, is_array, lend
from ._operator import operator_with


class Call:
    """Give it the options and inputs, then open it, make the outputs, and run it."""

    def __init__(self, name: str, like: Array, like_name: str) -> None:
        self.framework = framework_of(like, like_name)
        self.options: dict[str, Any] = {}
        self._name, self._like = name, like
        self._device, self._stream = self.framework.place(like)
        kind = getattr(_raw, f"cull_{name}_tensors")
        self._tensors = kind(ctypes.sizeof(kind))
        self._capsules: list[object] = []
        self._described: list[object] = []

    def give(self, field: str, array: Array, name: str | None = None) -> None:
        setattr(self._tensors, field, borrow(array, name or field, self._capsules))
        self._described += (field, array.shape, array.dtype)

    def give_scalar(
        self, field: str, value: Any, name: str, read: Callable[[Any, str], Any]
    ) -> None:
        """An array on the call's device is read there. Anything else becomes the option."""
        if not is_array(value):
            self.options[field] = read(value, name)
        elif framework_of(value, name).place(value)[0] == self._device:
            self.give(field, value, name)
        else:
            self.options[field] = read(value.item() if value.shape in ((), (1,)) else value, name)

    def open(self) -> tuple[int, ...]:
        """Checks the inputs, and gives the operator's output shape."""
        self._operator = operator_with(self._name, self._device, **self.options)
        self._size = self._operator.workspace_size(self._tensors, tuple(self._described))
        return self._operator.output_shape(self._tensors)

    def make(self, field: str, shape: tuple[int, ...], dtype: Any) -> Array:
        array = self.framework.empty(self._like, shape, dtype)
        setattr(self._tensors, field, lend(self.framework, array, self._capsules))
        return array

    def run(self) -> None:
        self._operator.run(self._tensors, self._size, self.framework, self._like, self._stream)
