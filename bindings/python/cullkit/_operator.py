"""What every operator's handle does alike."""

import ctypes
from collections.abc import Hashable

from ._context import context_of
from ._frameworks import Array, Framework
from ._library import check, lib

_MOST_CACHED_SIZES = 1024


class Operator:
    """Owns a handle of the C operator of that name."""

    handle: int | None = None

    def __init__(self, name: str, device: int, options: ctypes.Structure) -> None:
        create, self._destroy, self._query, self._run = (
            getattr(lib, f"cull_{name}_{verb}")
            for verb in ("create", "destroy", "workspace_size", "run")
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

    def run(
        self, tensors: ctypes.Structure, size: int, framework: Framework, like: Array, stream: int
    ) -> None:
        # The framework reuses the workspace only in the order of the stream.
        _held, workspace = framework.workspace(like, self._device, size) if size else (None, 0)
        check(self._run(self.handle, ctypes.addressof(tensors), workspace, size, stream))
