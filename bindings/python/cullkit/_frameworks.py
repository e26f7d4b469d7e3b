"""What differs between array frameworks. Each is used only once the caller has imported it."""

import sys
from typing import Any, Protocol

from ._context import CPU
from ._dlpack import CAPSULE_NAME, capsule_pointer
from ._errors import ArgumentTypeError

Array = Any


class Framework(Protocol):
    int32: Any
    int64: Any

    def device(self, array: Array) -> int: ...

    def capsule(self, array: Array) -> object: ...

    def empty(self, shape: tuple[int, ...], dtype: Any, like: Array) -> Array: ...

    def stream(self, device: int) -> int:
        """The current stream's handle."""

    def workspace(self, size: int, like: Array) -> tuple[Array, int]:
        """Scratch memory on a GPU, and its address."""


class NumPy:
    def __init__(self, numpy: Any) -> None:
        self.int32, self.int64 = numpy.int32, numpy.int64
        self._empty = numpy.empty

    def device(self, array: Array) -> int:
        return CPU

    def capsule(self, array: Array) -> object:
        if array.flags.behaved and array.dtype.isnative:
            return array.__dlpack__()
        # The capsule has no way to say read-only, byte-swapped or unaligned.
        return array.astype(array.dtype.newbyteorder("=")).__dlpack__()

    def empty(self, shape: tuple[int, ...], dtype: Any, like: Array) -> Array:
        return self._empty(shape, dtype)

    def stream(self, device: int) -> int:
        return 0

    def workspace(self, size: int, like: Array) -> tuple[Array, int]:
        return None, 0


class PyTorch:
    def __init__(self, torch: Any) -> None:
        self.int32, self.int64 = torch.int32, torch.int64
        self._torch = torch
        # Unlike __dlpack__, this takes tensors that require gradients, and touches no stream.
        self._to_dlpack = torch.utils.dlpack.to_dlpack

    def device(self, array: Array) -> int:
        return array.get_device() if array.is_cuda else CPU  # type: ignore[no-any-return]

    def capsule(self, array: Array) -> object:
        return self._to_dlpack(array)

    def empty(self, shape: tuple[int, ...], dtype: Any, like: Array) -> Array:
        return self._torch.empty(shape, dtype=dtype, device=like.device)

    def stream(self, device: int) -> int:
        # torch.cuda.current_stream takes several microseconds to wrap the same handle.
        return 0 if device == CPU else self._torch._C._cuda_getCurrentRawStream(device)

    def workspace(self, size: int, like: Array) -> tuple[Array, int]:
        scratch = self._torch.empty(size, dtype=self._torch.uint8, device=like.device)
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


def borrow(array: Array, name: str, capsules: list[object]) -> int:
    """The address of the array's DLTensor, which is valid while `capsules` lives."""
    framework = _BY_TYPE.get(type(array)) or framework_of(array, name)
    try:
        capsule = framework.capsule(array)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise ArgumentTypeError(f"{name}: cannot read this {array.dtype} array: {error}") from error
    capsules.append(capsule)
    address: int = capsule_pointer(capsule, CAPSULE_NAME)
    return address


def index_type(framework: Framework, wanted: Any) -> Any:
    if wanted is None or wanted in ("int64", framework.int64):
        return framework.int64
    if wanted in ("int32", framework.int32):
        return framework.int32
    raise ArgumentTypeError(f"index_dtype: expected int32 or int64, got {wanted!r}")
