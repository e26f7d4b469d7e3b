"""The handles of the C operators."""

import ctypes
import functools
from typing import Any

from . import _dlpack, _raw
from ._context import context_of
from ._errors import ArgumentError
from ._library import check, defaults, lib

_Shape = ctypes.c_int64 * _raw.CULL_MAX_AXES


class Operator:
    """Owns a handle of the C operator `cull_<name>`."""

    handle: int | None = None

    def __init__(self, name: str, device: int, options: ctypes.Structure, backward: bool) -> None:
        create, self._destroy, self._shape_query = (
            getattr(lib, f"cull_{name}_{verb}") for verb in ("create", "destroy", "output_shape")
        )
        direction = f"{name}_backward" if backward else name
        self._size_query = getattr(lib, f"cull_{direction}_workspace_size")
        self.run = getattr(lib, f"cull_{direction}_run")
        shared = direction.replace("unpool_backward", "pool_backward")
        self.tensors_type = getattr(_raw, f"cull_{shared}_tensors")
        self.context = context_of(device)
        handle = ctypes.c_void_p()
        check(create(self.context.handle, ctypes.byref(options), ctypes.byref(handle)))
        self.handle = handle.value

    def __del__(self) -> None:
        if self.handle is not None:
            self._destroy(self.handle)

    def tensors(self, fields: dict[str, _dlpack.Tensor]) -> ctypes.Structure:
        """The operator's struct of tensors. The struct does not keep `fields` alive."""
        tensors: ctypes.Structure = self.tensors_type(ctypes.sizeof(self.tensors_type))
        for field, tensor in fields.items():
            array, _, slot = field.partition("[")  # as in "levels[1]"
            if slot:
                getattr(tensors, array)[int(slot[:-1])] = ctypes.addressof(tensor)
            else:
                setattr(tensors, field, ctypes.addressof(tensor))
        return tensors

    def workspace_size(self, tensors: ctypes.Structure) -> int:
        size = ctypes.c_size_t()
        check(self._size_query(self.handle, ctypes.byref(tensors), ctypes.byref(size)))
        return size.value

    def output_shape(self, tensors: ctypes.Structure) -> tuple[int, ...]:
        ndim, shape = ctypes.c_int32(), _Shape()
        check(self._shape_query(self.handle, ctypes.byref(tensors), ctypes.byref(ndim), shape))
        return tuple(shape[: ndim.value])


def options_with(name: str, fields: dict[str, Any]) -> ctypes.Structure:
    """Options not in `fields` keep C's defaults. A tuple fills the start of a C array."""
    options: ctypes.Structure = defaults(getattr(_raw, f"cull_{name}_options"))
    for field, value in fields.items():
        if isinstance(value, tuple):
            getattr(options, field)[: len(value)] = value
            pairs = zip(value, getattr(options, field), strict=False)
        else:
            setattr(options, field, value)
            pairs = zip([value], [getattr(options, field)], strict=True)
        if any(isinstance(given, int) and given != held for given, held in pairs):  # truncated
            raise ArgumentError(f"{field}: expected a smaller number, got {value}")
    return options


@functools.lru_cache(maxsize=256)
def operator_with(name: str, device: int, backward: bool = False, **fields: Any) -> Operator:
    return Operator(name, device, options_with(name, fields), backward)
