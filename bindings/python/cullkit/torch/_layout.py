"""The strides that PyTorch gives a pooled tensor."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor

from .._frameworks.base import dense_strides

_dense_strides = functools.lru_cache(maxsize=1024)(dense_strides)


def looks_channels_last(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """PyTorch's test, which unlike the plain package's also heeds axes of length 1.

    Each axis must step over all of the one before, in the order C, W, H, D, N.
    """
    is_empty = isinstance(shape[0], int) and shape[0] == 0  # a symbol may depend on data
    if strides[1] > strides[-1] or strides[1] == 0 or is_empty:
        return False
    span = strides[1] * shape[1]
    for axis in range(len(shape) - 1, 1, -1):
        if strides[axis] < span:
            return False
        span = strides[axis] * shape[axis]
    return bool(span != strides[1] and strides[0] >= span)


def is_channels_last(x: Tensor) -> bool:
    return looks_channels_last(x.shape, x.stride())


def empty_planes(
    like: Tensor, size: Sequence[int], channels_last: bool, dtype: torch.dtype | None = None
) -> Tensor:
    if channels_last:
        return like.new_empty((like.shape[0], *size, like.shape[1]), dtype=dtype).movedim(-1, 1)
    return like.new_empty((*like.shape[:2], *size), dtype=dtype)


def arranged(result: Tensor, channels_last: bool) -> Tensor:
    """A new result with the strides of `empty_planes`. Copies only if elements must move."""
    strides = _dense_strides(result.shape, channels_last)
    if result.stride() == strides:
        return result
    if (result.movedim(1, -1) if channels_last else result).is_contiguous():
        return result.as_strided_(result.shape, strides)
    return result.new_empty_strided(result.shape, strides).copy_(result)
