"""Runs the C operators on [N, C, spatial axes], and gives results the layout of their input."""

import ctypes
import functools
from collections.abc import Sequence
from typing import Any

from . import _dlpack, _raw
from ._context import CPU
from ._frameworks import Array, Framework, borrow, framework_of, index_type, lend
from ._geometry import Windows
from ._library import check, lib
from ._operator import Operator, operator_with

_POOL_SIZE = ctypes.sizeof(_raw.cull_pool_tensors)
_UNPOOL_SIZE = ctypes.sizeof(_raw.cull_unpool_tensors)
_BACKWARD_SIZE = ctypes.sizeof(_raw.cull_pool_backward_tensors)


@functools.lru_cache(maxsize=256)
def _pool(device: int, windows: Windows) -> Operator:
    return operator_with("pool", device, **windows._asdict())


def _unpool(device: int, output_size: tuple[int, ...]) -> Operator:
    return operator_with("unpool", device, output_size=output_size)


@functools.lru_cache(maxsize=1024)
def pooled_shape(windows: Windows, shape: tuple[int, ...]) -> tuple[int, ...]:
    given = (ctypes.c_int64 * len(shape))(*shape)
    described = _dlpack.Tensor(
        ndim=len(shape), code=_dlpack.FLOAT, bits=32, lanes=1, shape=ctypes.addressof(given)
    )
    tensors = _raw.cull_pool_tensors(_POOL_SIZE, ctypes.addressof(described))
    return _pool(CPU, windows).output_shape(tensors)


def _is_channels_last(framework: Framework, array: Array) -> bool:
    shape, strides = array.shape, framework.strides(array)
    for axis in range(len(shape) - 1, 1, -1):
        if shape[axis] > 1:
            return bool(shape[1] > 1 and 0 < abs(strides[1]) < abs(strides[axis]))
    return False


def _empty(
    framework: Framework, like: Array, shape: Sequence[int], dtype: Any, channels_last: bool
) -> Array:
    if not channels_last:
        return framework.empty(like, tuple(shape), dtype)
    stored = framework.empty(like, (shape[0], *shape[2:], shape[1]), dtype)
    return framework.module.moveaxis(stored, -1, 1)


def pool(x: Array, windows: Windows, return_indices: bool = False, index_dtype: Any = None) -> Any:
    framework = framework_of(x, "x")
    device, stream = framework.place(x)
    operator = _pool(device, windows)
    capsules: list[object] = []
    tensors = _raw.cull_pool_tensors(_POOL_SIZE, borrow(x, "x", capsules))
    size = operator.workspace_size(tensors, (x.shape, x.dtype))

    shape, last = pooled_shape(windows, x.shape), _is_channels_last(framework, x)
    output = _empty(framework, x, shape, framework.dtype_of(x), last)
    tensors.output = lend(framework, output, capsules)
    if return_indices:
        indices = _empty(framework, x, shape, index_type(framework, index_dtype), last)
        tensors.indices = lend(framework, indices, capsules)
    operator.run(tensors, size, framework, x, stream)
    return (output, indices) if return_indices else output


def unpool(x: Array, indices: Array, output_size: tuple[int, ...]) -> Array:
    framework = framework_of(x, "x")
    device, stream = framework.place(x)
    operator = _unpool(device, output_size)
    capsules: list[object] = []
    tensors = _raw.cull_unpool_tensors(
        _UNPOOL_SIZE, borrow(x, "x", capsules), borrow(indices, "indices", capsules)
    )
    size = operator.workspace_size(tensors, (x.shape, x.dtype))
    shape = (*x.shape[:2], *output_size)
    output = _empty(framework, x, shape, framework.dtype_of(x), _is_channels_last(framework, x))
    tensors.output = lend(framework, output, capsules)
    operator.run(tensors, size, framework, x, stream)
    return output


def backward(
    grad_output: Array,
    indices: Array | None,
    input_size: Sequence[int],
    windows: Windows | None,
    channels_last: bool | None,
) -> Array:
    """Of pooling, or without windows of unpooling."""
    framework = framework_of(grad_output, "grad_output")
    device, stream = framework.place(grad_output)
    shape = (*grad_output.shape[:2], *input_size)
    if windows is None:
        operator, run = _unpool(device, tuple(grad_output.shape[2:])), lib.cull_unpool_backward_run
    else:
        operator, run = _pool(device, windows), lib.cull_pool_backward_run
        pooled_shape(windows, shape)  # refuses a size past the limits before it is allocated
    capsules: list[object] = []
    tensors = _raw.cull_pool_backward_tensors(
        _BACKWARD_SIZE, borrow(grad_output, "grad_output", capsules)
    )
    if indices is not None:
        tensors.indices = borrow(indices, "indices", capsules)
    last = _is_channels_last(framework, grad_output) if channels_last is None else channels_last
    grad_input = _empty(framework, grad_output, shape, framework.dtype_of(grad_output), last)
    tensors.grad_input = lend(framework, grad_input, capsules)
    check(run(operator.handle, ctypes.addressof(tensors), None, 0, stream))
    return grad_input
