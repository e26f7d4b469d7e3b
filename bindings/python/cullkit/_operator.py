"""What every operator's handle does alike."""

import ctypes
import functools
from collections.abc import Hashable
from typing import Any

from . import _raw
from ._context import context_of
from ._errors import ArgumentError
from ._frameworks import Array, Framework
from ._library import check, defaults, lib

_MOST_CACHED_SIZES = 1024
_Shape = ctypes.c_int64 * 64


class Operator:
    """Owns a handle of the C operator of that name."""

    handle: int | None = None

    def __init__(self, name: str, device: int, options: ctypes.Structure) -> None:
        create, self._destroy, self._shape_query, self._query, self._run = (
            getattr(lib, f"cull_{name}_{verb}")
            for verb in ("create", "destroy", "output_shape", "workspace_size", "run")
        )
        self._workspace_sizes: dict[Hashable, int] = {}
        self._device = device
        self.context = context_of(device)
        handle = ctypes.c_void_p()
        check(create(self.context.handle, ctypes.byref(options), ctypes.byref(handle)))
        self.handle = handle.value

    def __del__(self) -> None:
        if self.handle is not None:
            self._destroy(self.handle)

    def workspace_size(self, tensors: ctypes.Structure, key: Hashable) -> int:
        """Refuses input past the limits, so call it before allocating anything.

        The key is all that the size depends on: the inputs' shapes and dtypes.
        """
        known = self._workspace_sizes.get(key)
        if known is not None:
            return known
        size = ctypes.c_size_t()
        check(self._query(self.handle, ctypes.byref(tensors), ctypes.byref(size)))
        if len(self._workspace_sizes) >= _MOST_CACHED_SIZES:
            self._workspace_sizes.clear()
        self._workspace_sizes[key] = size.value
        return size.value

    def output_shape(self, tensors: ctypes.Structure) -> tuple[int, ...]:
        ndim, shape = ctypes.c_int32(), _Shape()
        check(self._shape_query(self.handle, ctypes.byref(tensors), ctypes.byref(ndim), shape))
        return tuple(shape[: ndim.value])

    def run(
        self, tensors: ctypes.Structure, size: int, framework: Framework, like: Array, stream: int
    ) -> None:
        # The framework reuses the workspace only in the order of the stream.
        _held, workspace = framework.workspace(like, self._device, size) if size else (None, 0)
        check(self._run(self.handle, ctypes.addressof(tensors), workspace, size, stream))


@functools.lru_cache(maxsize=256)
def operator_with(name: str, device: int, **fields: Any) -> Operator:
    """The operator with those options, and the defaults for the rest. A tuple starts an array."""
    options = defaults(getattr(_raw, f"cull_{name}_options"))
    for field, value in fields.items():
        if isinstance(value, tuple):
            getattr(options, field)[: len(value)] = value
            continue
        setattr(options, field, value)
        if isinstance(value, int) and getattr(options, field) != value:  # ctypes wrapped it around
            raise ArgumentError(f"{field}: expected a smaller number, got {value}")
    return Operator(name, device, options)
