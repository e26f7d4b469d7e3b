from collections.abc import Hashable
from ctypes import addressof, c_char

from .._dlpack import CPU
from .base import Array, Framework, Layout

_first_byte = c_char.from_buffer


def _address(array: Array) -> int:
    try:
        return addressof(_first_byte(array))  # a quarter of the cost of array.ctypes
    except (TypeError, ValueError):  # read-only, strided or empty
        address: int = array.ctypes.data
        return address


class NumPy(Framework):
    address = staticmethod(_address)

    def inspect(self, array: Array) -> tuple[Layout, int, object]:
        dtype = array.dtype
        if not (dtype.isnative and array.flags.aligned):
            dtype = dtype.newbyteorder("=")
            array = array.astype(dtype)
        return (array.shape, array.strides, dtype, CPU, self), _address(array), array

    def place(self, device: int) -> tuple[int, Hashable]:
        return 0, None

    def prepare_to_write(self, array: Array) -> str | None:
        if not (array.dtype.isnative and array.flags.aligned):
            return "it is unaligned or byte-swapped"
        return None if array.flags.writeable else "it is read-only"
