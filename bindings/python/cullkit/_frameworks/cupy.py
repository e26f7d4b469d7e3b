import operator
from collections.abc import Callable, Hashable
from typing import Any

from .base import Array, Framework, Layout, Shape


class CuPy(Framework):
    address = operator.attrgetter("data.ptr")

    def inspect(self, array: Array) -> tuple[Layout, int, object]:
        memory = array.data
        return (array.shape, array.strides, array.dtype, memory.device_id, self), memory.ptr, array

    def place(self, device: int) -> tuple[int, Hashable]:
        cuda = self.module.cuda
        return cuda.get_current_stream(device).ptr, cuda.get_device_id()

    def from_values(self, device: int, values: Any, dtype: Any) -> Array:
        with self.module.cuda.Device(device):
            return self.module.array(values, dtype)

    def allocator(
        self, device: int, shape: Shape, dtype: Any, channels_last: bool
    ) -> tuple[Callable[[], Array], Shape]:
        on_current, strides = super().allocator(device, shape, dtype, channels_last)
        if device == self.module.cuda.get_device_id():
            return on_current, strides

        def on_other() -> Array:
            with self.module.cuda.Device(device):
                return on_current()

        return on_other, strides
