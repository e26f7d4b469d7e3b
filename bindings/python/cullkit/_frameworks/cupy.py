import operator
from collections.abc import Callable, Hashable, Sequence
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

    def scratch_allocator(self, device: int, size: int) -> Callable[[], Array]:
        from_pool, cuda = super().scratch_allocator(device, size), self.module.cuda

        def allocate() -> Array:
            if not cuda.get_current_stream(device).is_capturing():
                return from_pool()
            # The pool would hand the bytes to another array, which every replay would overwrite.
            with cuda.Device(device):
                return self.module.ndarray((size,), "uint8", cuda.malloc_async(size))

        return allocate

    def concatenate(self, arrays: Sequence[Array]) -> Array:
        device = arrays[0].device
        with device:
            if not self.module.cuda.get_current_stream(device.id).is_capturing():
                return self.module.concatenate(arrays)
            dtype = self.module.result_type(*[each.dtype for each in arrays])
            size = sum([each.size for each in arrays]) * dtype.itemsize
            memory = self.scratch_allocator(device.id, size)()
            joined, start = memory.view(dtype).reshape(-1, arrays[0].shape[1]), 0
            for each in arrays:
                joined[start : start + len(each)] = each
                start += len(each)
            return joined
