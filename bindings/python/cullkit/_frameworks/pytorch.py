import ctypes
import functools
import math
import mmap
from collections.abc import Callable, Hashable
from typing import Any

from .._dlpack import CPU
from .._errors import ArgumentTypeError
from .base import Array, Framework, Layout, Shape, dense_strides

_HUGE_PAGE = 2 << 20
_LIBC = ctypes.CDLL(None)


def _with_huge_pages(tensor: Array) -> Array:
    """Asks for huge pages, as NumPy does: faulting in small pages can outlast the operator."""
    skipped = -tensor.data_ptr() % _HUGE_PAGE
    start = ctypes.c_void_p(tensor.data_ptr() + skipped)
    length = (tensor.nbytes - skipped) // _HUGE_PAGE * _HUGE_PAGE
    _LIBC.madvise(start, ctypes.c_size_t(length), mmap.MADV_HUGEPAGE)
    return tensor


def _has_memory(tensor: Array) -> bool:
    """A fake tensor or a wrapper claims a device, and a view of one even has an address."""
    storage = tensor.untyped_storage()
    return storage.device.type != "meta" and bool(storage.data_ptr() or not tensor.numel())


class PyTorch(Framework):
    strides_in_bytes = False

    def __init__(self, module: Any) -> None:
        if tuple(map(int, module.__version__.split(".")[:2])) < (2, 3):
            raise ArgumentTypeError(f"expected PyTorch 2.3 or later, got {module.__version__}")
        super().__init__(module)
        self.address, self._plain = module.Tensor.data_ptr, module.Tensor

    def inspect(self, array: Array) -> tuple[Layout, int, object]:
        if array.is_neg():
            array = array.resolve_neg()
        if not (array.is_cuda or array.is_cpu):
            raise ValueError(f"it is on {array.device}")
        if type(array) is not self._plain and not _has_memory(array):
            raise ValueError(f"a {type(array).__name__} has no memory: use cullkit.torch")
        layout = array.shape, array.stride(), array.dtype, array.get_device(), self
        return layout, array.data_ptr(), array

    def place(self, device: int) -> tuple[int, Hashable]:
        # PyTorch's public functions take several microseconds to wrap the private functions.
        native = self.module._C
        if native._is_tracing() or (native._len_torch_dispatch_stack() and self._makes_graph()):
            raise ArgumentTypeError("a trace would leave this call out: use cullkit.torch")
        if device == CPU:
            return 0, None
        return native._cuda_getCurrentRawStream(device), native._cuda_getDevice()

    def _makes_graph(self) -> bool:
        native = self.module._C
        return native._get_dispatch_mode(native._TorchDispatchModeKey.PROXY) is not None

    def dtype(self, name: str) -> Any:
        return getattr(self.module, name)

    def allocator(
        self, device: int, shape: Shape, dtype: Any, channels_last: bool
    ) -> tuple[Callable[[], Array], Shape]:
        strides = dense_strides(shape, channels_last)
        # torch.compile's own allocators skip the dispatcher, and so know only the current GPU.
        direct = self.module._C._dynamo.guards
        if device == CPU:
            make = functools.partial(direct._empty_strided_cpu, shape, strides, dtype)
            if math.prod(shape) * dtype.itemsize >= 2 * _HUGE_PAGE:
                return lambda: _with_huge_pages(make()), strides
        elif device == self.module._C._cuda_getDevice():
            make = functools.partial(direct._empty_strided_cuda, shape, strides, dtype)
        else:
            make = functools.partial(
                self.module.empty_strided, shape, strides, dtype=dtype, device=device
            )
        return make, strides

    def prepare_to_write(self, array: Array) -> str | None:
        if array.requires_grad and self.module.is_grad_enabled():
            return "it requires gradients"
        if array.is_neg():
            return "it is lazily negated"
        self.module.autograd.graph.increment_version(array)
        return None

    def shorten(self, result: Array, length: int) -> Array:
        # Resizing costs half as much as slicing.
        return result.resize_(length) if result.ndim == 1 else result[:length]
