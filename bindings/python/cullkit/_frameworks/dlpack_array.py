"""The result of a call on a DLPack tensor of some other library."""

import ctypes
import dataclasses
import types
from typing import Any

from .. import _dlpack
from .._context import context_of
from .._dlpack import CPU
from .._errors import ArgumentTypeError
from .._values import import_numpy
from .base import Shape


@dataclasses.dataclass(frozen=True, eq=False)
class DLPackArray:
    """Finished values, which any library's `from_dlpack` takes without a copy, any number of times.

    `numpy.asarray` and `tolist` copy them to the host.
    """

    shape: Shape
    dtype: str
    _strides: Shape = dataclasses.field(repr=False)  # in elements
    _device: int = dataclasses.field(repr=False)
    _address: int = dataclasses.field(repr=False)
    _owner: object = dataclasses.field(repr=False)

    def __len__(self) -> int:
        return self.shape[0]

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_dlpack.ON_CPU, 0) if self._device == CPU else (_dlpack.ON_CUDA, self._device)

    def __dlpack__(self, *, dl_device: Any = None, copy: bool | None = None, **_: Any) -> object:
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a DLPackArray is only shared where it lies, and never copied")
        # NumPy's capsule has a deleter in C that holds a Python object. It never reads the values.
        capsule = self._in_place(f"uint{8 * _dlpack.item_size(self.dtype)}").__dlpack__()
        tensor = _dlpack.Tensor.from_address(_dlpack.capsule_pointer(capsule, _dlpack.CAPSULE_NAME))
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        tensor.code = _dlpack.code_and_bits(self.dtype)[0]
        return capsule

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if not self._numpy_has_dtype():
            raise ArgumentTypeError(f"NumPy has no {self.dtype}: use a library's from_dlpack")
        if self._device == CPU:
            shared = self._in_place(self.dtype)
            return shared.astype(shared.dtype if dtype is None else dtype, copy=bool(copy))
        size, empty = _dlpack.item_size(self.dtype), 0 in self.shape
        spans = [(length - 1) * step * size for length, step in self._axes() if not empty]
        before = -sum(span for span in spans if span < 0)
        length = 0 if empty else sum(map(abs, spans)) + size
        host = import_numpy().empty(length, "uint8")
        context = context_of(self._device)
        context.copy(host.ctypes.data, self._address - before, length, 0)
        context.wait(0)
        moved = dataclasses.replace(
            self, _device=CPU, _address=host.ctypes.data + before, _owner=host
        )
        return moved.__array__(dtype)

    def tolist(self) -> Any:
        return self.__array__().tolist()

    def _axes(self) -> list[tuple[int, int]]:
        return list(zip(self.shape, self._strides, strict=True))

    def _numpy_has_dtype(self) -> bool:
        return hasattr(import_numpy(), f"{self.dtype}_" if self.dtype == "bool" else self.dtype)

    def _in_place(self, dtype: str) -> Any:
        """A NumPy array over the memory, which it keeps alive."""
        element = import_numpy().dtype(dtype)
        interface = {
            "version": 3,
            "data": (self._address, False),
            "shape": self.shape,
            "strides": tuple(step * element.itemsize for step in self._strides),
            "typestr": element.str,
        }
        return import_numpy().asarray(
            types.SimpleNamespace(__array_interface__=interface, of=self._owner)
        )


class Allocation:
    """Owns a tensor of the library's. It is aligned to 256 bytes, as TVM wants of what it takes."""

    _managed: _dlpack.ManagedTensor | None = None

    def __init__(self, device: int, like: _dlpack.Tensor) -> None:
        self._managed = context_of(device).create_tensor(like)
        self._pointer = ctypes.addressof(self._managed)
        self.address: int = self._managed.tensor.data

    def __del__(self) -> None:
        if self._managed is not None:
            self._managed.deleter(self._pointer)
