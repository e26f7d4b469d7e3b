"""cuDNN's pooling, from the library that PyTorch has loaded."""

import ctypes
import functools
from collections.abc import Callable, Sequence

import torch

_MAX, _AVERAGE_WITH_PADDING = 0, 1
_PROPAGATE_NAN = 1
_DTYPES = {torch.float32: 0, torch.float16: 2, torch.bfloat16: 9}


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libcudnn.so.9")


def _call(name: str, *arguments: object) -> None:
    if status := _library()["cudnn" + name](*arguments):
        raise RuntimeError(f"cudnn{name} gave status {status}")


def _create(kind: str) -> ctypes.c_void_p:
    made = ctypes.c_void_p()
    _call("Create" + kind, ctypes.byref(made))
    return made


@functools.cache
def _handle() -> ctypes.c_void_p:
    return _create("")


def _ints(values: Sequence[int]) -> object:
    return (ctypes.c_int * len(values))(*values)


def _describe(tensor: torch.Tensor) -> tuple[ctypes.c_void_p, ctypes.c_void_p]:
    descriptor = _create("TensorDescriptor")
    layout = tensor.dim(), _ints(tensor.shape), _ints(tensor.stride())
    _call("SetTensorNdDescriptor", descriptor, _DTYPES[tensor.dtype], *layout)
    return descriptor, ctypes.c_void_p(tensor.data_ptr())


def pooling(
    x: torch.Tensor, y: torch.Tensor, average: bool, kernel: int, stride: int, padding: int
) -> Callable[[], torch.Tensor]:
    """A call that pools x into y, and gives y."""
    axes, handle, pool = x.dim() - 2, _handle(), _create("PoolingDescriptor")
    per_axis = [_ints([value] * axes) for value in (kernel, padding, stride)]
    mode = _AVERAGE_WITH_PADDING if average else _MAX
    _call("SetPoolingNdDescriptor", pool, mode, _PROPAGATE_NAN, axes, *per_axis)
    one, zero = (ctypes.byref(ctypes.c_float(scale)) for scale in (1, 0))
    source, target = _describe(x), _describe(y)

    def run() -> torch.Tensor:
        _call("SetStream", handle, ctypes.c_void_p(torch.cuda.current_stream().cuda_stream))
        _call("PoolingForward", handle, pool, one, *source, zero, *target)
        return y

    return run
