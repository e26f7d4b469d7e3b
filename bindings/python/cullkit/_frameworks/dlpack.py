"""Any other library's tensors. Its streams and allocator are unknown, so every call waits."""

import dataclasses
import operator
from collections.abc import Callable, Hashable
from typing import Any

from .. import _dlpack
from .._dlpack import CPU
from .base import Array, Framework, Layout, Shape, dense_strides
from .dlpack_array import Allocation, DLPackArray

_ON_GPU = (_dlpack.ON_CUDA, _dlpack.ON_CUDA_MANAGED)
_LEGACY_DEFAULT_STREAM = 1


def layout_of(tensor: _dlpack.Tensor, dtype: Any, framework: Framework) -> tuple[Layout, int]:
    """Also gives the first element's address."""
    if tensor.device_type not in (_dlpack.ON_CPU, _dlpack.ON_CUDA_HOST, *_ON_GPU):
        raise ValueError(f"it is on DLPack device type {tensor.device_type}")
    device = tensor.device_id if tensor.device_type in _ON_GPU else CPU
    shape = tuple(tensor.shape[: tensor.ndim])
    strides = (
        tuple(tensor.strides[: tensor.ndim]) if tensor.strides else dense_strides(shape, False)
    )
    return (shape, strides, dtype, device, framework), (tensor.data or 0) + tensor.byte_offset


def _borrow(array: Array) -> tuple[_dlpack.Tensor, int, object]:
    """The tensor, its flags, and the capsule that keeps it valid."""
    on_gpu = hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in _ON_GPU
    ordered = {"stream": _LEGACY_DEFAULT_STREAM} if on_gpu else {}
    try:
        capsule = array.__dlpack__(**ordered, max_version=(1, 0))
    except TypeError:  # the protocol's way to tell an older producer
        capsule = array.__dlpack__(**ordered)
    if not _dlpack.capsule_has_name(capsule, _dlpack.VERSIONED_CAPSULE_NAME):
        address = _dlpack.capsule_pointer(capsule, _dlpack.CAPSULE_NAME)
        return _dlpack.Tensor.from_address(address), 0, capsule
    address = _dlpack.capsule_pointer(capsule, _dlpack.VERSIONED_CAPSULE_NAME)
    versioned = _dlpack.VersionedTensor.from_address(address)
    if versioned.major != 1:
        raise BufferError(f"it is of DLPack {versioned.major}, and not of 1")
    return versioned.tensor, versioned.flags, capsule


class DLPack(Framework):
    """`module` is NumPy. Dtypes go by their names."""

    strides_in_bytes = False
    has_streams = False
    address = operator.attrgetter("_address")

    def inspect(self, array: Array) -> tuple[Layout, int, object]:
        tensor, _, capsule = _borrow(array)
        layout, address = layout_of(tensor, _dlpack.dtype_name(tensor), self)
        return layout, address, capsule

    def place(self, device: int) -> tuple[int, Hashable]:
        return 0, None

    def dtype(self, name: str) -> Any:
        return name

    def allocator(
        self, device: int, shape: Shape, dtype: Any, channels_last: bool
    ) -> tuple[Callable[[], Array], Shape]:
        like, strides = _dlpack.describe(shape, None, dtype, device), dense_strides(shape, False)

        def allocate() -> DLPackArray:
            memory = Allocation(device, like)
            return DLPackArray(shape, dtype, strides, device, memory.address, memory)

        return allocate, strides

    def tolist(self, array: Array) -> Any:
        return self._view(array).tolist()

    def prepare_to_write(self, array: Array) -> str | None:
        unwritable = _borrow(array)[1] & (_dlpack.READ_ONLY | _dlpack.COPIED)
        return "it is exported read-only, or as a copy" if unwritable else None

    def first_rows(self, array: Array, length: int) -> Array:
        whole = self._view(array)
        return dataclasses.replace(whole, shape=(length, *whole.shape[1:]))

    def part(self, array: Array, index: tuple[int | slice, ...]) -> Array:
        whole = self._view(array)
        shape, strides, offset = [], [], 0
        for axis, (length, step) in enumerate(whole._axes()):
            places = range(length)[index[axis] if axis < len(index) else slice(None)]
            if isinstance(places, int):
                offset += places * step
                continue
            offset += places[0] * step if places else 0
            shape.append(len(places))
            strides.append(places.step * step)
        address = whole._address + offset * _dlpack.item_size(whole.dtype)
        return self.deliver(
            dataclasses.replace(
                whole, shape=tuple(shape), _strides=tuple(strides), _address=address
            )
        )

    def deliver(self, result: Array) -> Array:
        """On the CPU, a NumPy array does all that a DLPackArray does."""
        is_plain = type(result) is DLPackArray and result._device == CPU
        return result.__array__() if is_plain and result._numpy_has_dtype() else result

    def _view(self, array: Array) -> DLPackArray:
        if type(array) is DLPackArray:
            return array
        (shape, strides, dtype, device, _), address, capsule = self.inspect(array)
        return DLPackArray(shape, dtype, strides, device, address, capsule)
