"""What differs between array frameworks. Each is used only once the caller has imported it."""

import ctypes
import mmap
import operator
import sys
from collections.abc import Callable, Hashable
from typing import Any, Protocol

from ._context import CPU
from ._dlpack import CAPSULE_NAME, capsule_pointer
from ._errors import ArgumentTypeError

Array = Any
# Takes a shape, its row-major strides and a dtype.
Allocator = Callable[[tuple[int, ...], tuple[int, ...], Any], Array]

_HUGE_PAGE = 2 << 20
_LIBC = ctypes.CDLL(None)


class Framework(Hashable, Protocol):
    int32: Any
    int64: Any
    boolean: Any
    module: Any  # where its dtypes are
    # Describes an array that `empty` made. Others may need `as_stored` first.
    capsule: Callable[[Array], object]
    address: Callable[[Array], int]

    def as_stored(self, array: Array) -> Array:
        """The array, or a copy if a capsule cannot say how to read its memory."""

    def place(self, array: Array) -> tuple[int, int]:
        """The array's device, and the handle of that device's current stream."""

    def empty(self, like: Array, shape: tuple[int, ...], dtype: Any) -> Array: ...

    def vector(self, like: Array, device: int, length: int, dtype: Any) -> Array:
        """A quicker `empty`, given the device of `like`."""

    def allocator(self, like: Array, device: int) -> Allocator:
        """Likewise for several arrays of any rank, within one call."""

    def device_of(self, array: Array) -> Any: ...

    def from_values(self, device: Any, values: Any, dtype: Any) -> Array:
        """Takes what `device_of` gives."""

    def dtype_of(self, array: Array) -> Any:
        """The dtype for a result that holds the array's values."""

    def strides(self, array: Array) -> tuple[int, ...]:
        """In any unit."""

    def shorten(self, vector: Array, length: int) -> Array:
        """For an array from `vector`, which it may change."""

    def workspace(self, like: Array, device: int, size: int) -> tuple[Array, int]:
        """Scratch memory on a GPU, and its address."""


class NumPy:
    def __init__(self, numpy: Any) -> None:
        self.int32, self.int64 = numpy.int32, numpy.int64
        self.boolean = numpy.bool_
        self.module = numpy
        self.capsule: Callable[[Array], object] = numpy.ndarray.__dlpack__
        self.address: Callable[[Array], int] = operator.attrgetter("ctypes.data")

    def as_stored(self, array: Array) -> Array:
        if array.flags.behaved and array.dtype.isnative:
            return array
        return array.astype(self.dtype_of(array))  # read-only, unaligned or byte-swapped

    def place(self, array: Array) -> tuple[int, int]:
        return CPU, 0

    def empty(self, like: Array, shape: tuple[int, ...], dtype: Any) -> Array:
        return self.module.empty(shape, dtype)

    def vector(self, like: Array, device: int, length: int, dtype: Any) -> Array:
        return self.module.empty(length, dtype)

    def allocator(self, like: Array, device: int) -> Allocator:
        return lambda shape, _, dtype: self.module.empty(shape, dtype)

    def device_of(self, array: Array) -> Any:
        return None

    def from_values(self, device: Any, values: Any, dtype: Any) -> Array:
        return self.module.array(values, dtype)

    def dtype_of(self, array: Array) -> Any:
        return array.dtype.newbyteorder("=")

    def strides(self, array: Array) -> tuple[int, ...]:
        return tuple(array.strides)

    def shorten(self, vector: Array, length: int) -> Array:
        return vector[:length]

    def workspace(self, like: Array, device: int, size: int) -> tuple[Array, int]:
        return None, 0


def _prefer_huge_pages(address: int, size: int) -> None:
    """As NumPy does by itself. Faulting in a result's small pages can take longer than the work."""
    skipped = -address % _HUGE_PAGE
    start, length = ctypes.c_void_p(address + skipped), (size - skipped) // _HUGE_PAGE * _HUGE_PAGE
    _LIBC.madvise(start, ctypes.c_size_t(length), mmap.MADV_HUGEPAGE)


class PyTorch:
    def __init__(self, torch: Any) -> None:
        self.int32, self.int64 = torch.int32, torch.int64
        self.boolean = torch.bool
        # Unlike __dlpack__, this takes tensors that require gradients, and touches no stream.
        self.capsule: Callable[[Array], object] = torch.utils.dlpack.to_dlpack
        self.address: Callable[[Array], int] = torch.Tensor.data_ptr
        self.module = torch
        self._unchecked = torch._C._dynamo.guards

    def as_stored(self, array: Array) -> Array:
        return array.resolve_neg() if array.is_neg() else array

    def place(self, array: Array) -> tuple[int, int]:
        if not array.is_cuda:
            return CPU, 0
        device = array.get_device()
        # torch.cuda.current_stream takes several microseconds to wrap the same handle.
        return device, self.module._C._cuda_getCurrentRawStream(device)

    def empty(self, like: Array, shape: tuple[int, ...], dtype: Any) -> Array:
        array = self.module.empty(size=shape, dtype=dtype, device=like.device)
        if array.nbytes >= 2 * _HUGE_PAGE and array.is_cpu:
            _prefer_huge_pages(array.data_ptr(), array.nbytes)
        return array

    def vector(self, like: Array, device: int, length: int, dtype: Any) -> Array:
        # What torch.compile's own code allocates with. It skips the dispatcher, and so knows only
        # the current GPU.
        if device == CPU:
            return self._unchecked._empty_strided_cpu((length,), (1,), dtype)
        if device == self.module._C._cuda_getDevice():
            return self._unchecked._empty_strided_cuda((length,), (1,), dtype)
        return self.empty(like, (length,), dtype)

    def allocator(self, like: Array, device: int) -> Allocator:
        if device != CPU and device == self.module._C._cuda_getDevice():
            unchecked: Allocator = self._unchecked._empty_strided_cuda
            return unchecked
        return lambda shape, _, dtype: self.empty(like, shape, dtype)

    def device_of(self, array: Array) -> Any:
        return array.device

    def from_values(self, device: Any, values: Any, dtype: Any) -> Array:
        return self.module.tensor(values, dtype=dtype, device=device)

    def dtype_of(self, array: Array) -> Any:
        return array.dtype

    def strides(self, array: Array) -> tuple[int, ...]:
        return tuple(array.stride())

    def shorten(self, vector: Array, length: int) -> Array:
        return vector.resize_(length)  # half the cost of a slice

    def workspace(self, like: Array, device: int, size: int) -> tuple[Array, int]:
        scratch = self.vector(like, device, size, self.module.uint8)
        return scratch, scratch.data_ptr()


_BY_TYPE: dict[type, Framework] = {}


def framework_of(array: Array, name: str) -> Framework:
    kind = type(array)
    if kind not in _BY_TYPE:
        numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
        if numpy and issubclass(kind, numpy.ndarray):
            _BY_TYPE[kind] = NumPy(numpy)
        elif torch and issubclass(kind, torch.Tensor):
            _BY_TYPE[kind] = PyTorch(torch)
        else:
            raise ArgumentTypeError(
                f"{name}: expected a NumPy array or a PyTorch tensor, got {kind.__name__}"
            )
    return _BY_TYPE[kind]


def is_array(value: Any) -> bool:
    return hasattr(value, "__dlpack__")


def shape_of(array: Array, name: str) -> tuple[int, ...]:
    framework_of(array, name)  # refuses what is no array
    return tuple(array.shape)


def borrow(array: Array, name: str, capsules: list[object]) -> int:
    """The address of the array's DLTensor, which is valid while `capsules` lives."""
    framework = _BY_TYPE.get(type(array)) or framework_of(array, name)
    try:
        capsule = framework.capsule(framework.as_stored(array))
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise ArgumentTypeError(f"{name}: cannot read this {array.dtype} array: {error}") from error
    capsules.append(capsule)
    address: int = capsule_pointer(capsule, CAPSULE_NAME)
    return address


def lend(framework: Framework, result: Array, capsules: list[object]) -> int:
    """A quicker `borrow`, for an array that the framework's `empty` made."""
    capsule = framework.capsule(result)
    capsules.append(capsule)
    address: int = capsule_pointer(capsule, CAPSULE_NAME)
    return address


def real_type(framework: Framework, input_bytes: int) -> Any:
    """What floats of that size are computed in."""
    return framework.module.float64 if input_bytes == 8 else framework.module.float32


def index_type(
    framework: Framework, wanted: Any, names: tuple[str, ...] = ("int64", "int32")
) -> Any:
    """Takes a name, the framework's dtype, or None for int64."""
    if wanted is None:
        return framework.int64
    for name in names:
        dtype = getattr(framework.module, name)
        if wanted in (name, dtype):
            return dtype
    raise ArgumentTypeError(f"index_dtype: expected {' or '.join(names)}, got {wanted!r}")
