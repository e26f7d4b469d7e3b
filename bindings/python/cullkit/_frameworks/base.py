"""What a framework has to say, with the answers that suit NumPy and its likes."""

import abc
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

Array = Any
Shape = tuple[int, ...]
# An array's shape, strides, dtype, device and framework: all but its address.
Layout = tuple[Shape, Shape, Any, int, "Framework"]


def is_channels_last(shape: Sequence[int], strides: Sequence[int]) -> bool:
    for axis in range(len(shape) - 1, 1, -1):
        if shape[axis] > 1:
            return bool(shape[1] > 1 and 0 < abs(strides[1]) < abs(strides[axis]))
    return False


def dense_strides(shape: Shape, channels_last: bool) -> Shape:
    """In elements."""
    slowest_first = [0, *range(2, len(shape)), 1] if channels_last else range(len(shape))
    strides, step = [0] * len(shape), 1
    for axis in reversed(slowest_first):
        strides[axis] = step
        step *= max(shape[axis], 1)
    return tuple(strides)


class Framework(abc.ABC):
    strides_in_bytes = True
    has_streams = True  # if not, a call waits, and `deliver` makes its results
    address: Callable[[Array], int]  # of what an allocator made

    def __init__(self, module: Any) -> None:
        self.module = module  # where its dtypes and NumPy-like functions are

    @abc.abstractmethod
    def inspect(self, array: Array) -> tuple[Layout, int, object]:
        """Also gives the address, and what keeps it valid: the array, or a copy if need be."""

    @abc.abstractmethod
    def place(self, device: int) -> tuple[int, Hashable]:
        """The device's current stream, and any state that `allocator` and `dtype` depend on."""

    @abc.abstractmethod
    def from_values(self, device: int, values: Any, dtype: Any) -> Array: ...

    def dtype(self, name: str) -> Any:
        return self.module.dtype(name)

    def allocator(
        self, device: int, shape: Shape, dtype: Any, channels_last: bool
    ) -> tuple[Callable[[], Array], Shape]:
        """What makes such arrays, and their strides in elements."""
        strides = dense_strides(shape, channels_last)
        if not channels_last:
            return functools.partial(self.module.empty, shape, dtype), strides
        stored, axes = (shape[0], *shape[2:], shape[1]), (0, -1, *range(1, len(shape) - 1))
        return lambda: self.module.empty(stored, dtype).transpose(axes), strides

    def prepare_to_write(self, array: Array) -> str | None:
        """Says why not, if a caller's array cannot take a result."""
        return None

    def shorten(self, result: Array, length: int) -> Array:
        """Along the first axis of what an allocator made, which it may change."""
        return result[:length]

    def deliver(self, result: Array) -> Array:
        return result
