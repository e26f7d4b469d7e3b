"""The interface to a framework, with defaults that suit NumPy and its likes."""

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
    """Strides count elements."""
    slowest_first = [0, *range(2, len(shape)), 1] if channels_last else range(len(shape))
    strides, step = [0] * len(shape), 1
    for axis in reversed(slowest_first):
        strides[axis] = step
        step *= max(shape[axis], 1)
    return tuple(strides)


class Framework(abc.ABC):
    strides_in_bytes = True
    has_streams = True  # without streams a call waits, and `deliver` makes the results
    address: Callable[[Array], int]  # of an array from `allocator`

    def __init__(self, module: Any) -> None:
        self.module = module  # has the dtypes and NumPy-like functions

    @abc.abstractmethod
    def inspect(self, array: Array) -> tuple[Layout, int, object]:
        """The array's layout, its address, and the address's owner: the array or a copy."""

    @abc.abstractmethod
    def place(self, device: int) -> tuple[int, Hashable]:
        """The device's current stream, and any state that `allocator` and `dtype` depend on."""

    def dtype(self, name: str) -> Any:
        return self.module.dtype(name)

    def allocator(
        self, device: int, shape: Shape, dtype: Any, channels_last: bool
    ) -> tuple[Callable[[], Array], Shape]:
        """A function that allocates an array of this shape, and the strides in elements."""
        strides = dense_strides(shape, channels_last)
        if not channels_last:
            return functools.partial(self.module.empty, shape, dtype), strides
        stored, axes = (shape[0], *shape[2:], shape[1]), (0, -1, *range(1, len(shape) - 1))
        return lambda: self.module.empty(stored, dtype).transpose(axes), strides

    def scratch_allocator(self, device: int, size: int) -> Callable[[], Array]:
        """For bytes that a call drops once its work is queued, even into a graph."""
        return self.allocator(device, (size,), self.dtype("uint8"), False)[0]

    def concatenate(self, arrays: Sequence[Array]) -> Array:
        """Joins matrices that are not empty, for a call that drops the result as it does scratch."""
        return self.module.concatenate(arrays)

    def is_staging(self) -> bool:
        """Whether arrays stand for values that a compiled program will have."""
        return False

    def tolist(self, array: Array) -> Any:
        """Waits for an array on a GPU."""
        return array.tolist()

    def prepare_to_write(self, array: Array) -> str | None:
        """The reason why a caller's array cannot take a result, or None if the array can."""
        return None

    def first_rows(self, array: Array, length: int) -> Array:
        """A view."""
        return array[:length]

    def part(self, array: Array, index: tuple[int | slice, ...]) -> Array:
        """A view, where the framework has them. Integers are from 0, and within their axes."""
        return array[index]

    def shorten(self, result: Array, length: int) -> Array:
        """Cuts the first axis of an array from `allocator`, perhaps in place."""
        return self.first_rows(result, length)

    def deliver(self, result: Array) -> Array:
        return result
