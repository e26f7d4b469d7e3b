"""JAX's arrays cannot be written, so the library allocates a result, and JAX takes it over."""

import contextvars
import ctypes
import functools
import operator
import sys
from collections.abc import Callable, Hashable
from typing import Any

from .. import _dlpack
from .._context import context_of
from .._dlpack import CAPSULE_NAME, CPU
from .._errors import ArgumentTypeError
from .base import Array, Framework, Layout, Shape, dense_strides
from .dlpack import layout_of

# Set while cullkit.jax plans a call. That needs no address, and one plan serves every device.
STAGING = contextvars.ContextVar("staging", default=False)


def joined(given: Any, name: str) -> Any:
    """One array in place of nested lists that hold tracers, as jit makes of a list of numbers."""
    if not (STAGING.get() and isinstance(given, (list, tuple))):
        return given
    jax = sys.modules["jax"]
    if not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(given)):
        return given
    try:
        return jax.numpy.asarray(given)
    except (OverflowError, TypeError, ValueError) as error:
        raise ArgumentTypeError(f"{name}: cannot read this as an array: {error}") from None


class _Result:
    _capsule: object = None

    def __init__(self, device: int, like: _dlpack.Tensor) -> None:
        self._managed = context_of(device).create_tensor(like)
        self._capsule = _dlpack.new_capsule(ctypes.byref(self._managed), CAPSULE_NAME, None)
        self.tensor = self._managed.tensor

    def __del__(self) -> None:
        # A consumer renames the capsule when taking the tensor.
        if self._capsule and _dlpack.capsule_has_name(self._capsule, CAPSULE_NAME):
            self._managed.deleter(ctypes.addressof(self._managed))

    def __dlpack__(self, **_: Any) -> object:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.tensor.device_type, self.tensor.device_id


class Jax(Framework):
    strides_in_bytes = False
    has_streams = False
    address = operator.attrgetter("tensor.data")

    def __init__(self, module: Any) -> None:
        super().__init__(module.numpy)
        self._jax = module

    def inspect(self, array: Array) -> tuple[Layout, int, object]:
        if STAGING.get():
            shape = tuple(map(operator.index, array.shape))
            return (shape, dense_strides(shape, False), array.dtype, CPU, self), 0, array
        if isinstance(array, self._jax.core.Tracer):
            raise TypeError("it is being traced, and only cullkit.jax works under jit and vmap")
        capsule = array.block_until_ready().__dlpack__()
        tensor = _dlpack.Tensor.from_address(_dlpack.capsule_pointer(capsule, CAPSULE_NAME))
        layout, address = layout_of(tensor, array.dtype, self)
        return layout, address, capsule

    def place(self, device: int) -> tuple[int, Hashable]:
        return 0, self._jax.config.jax_enable_x64

    def dtype(self, name: str) -> Any:
        return self._jax.dtypes.canonicalize_dtype(name)

    def allocator(
        self, device: int, shape: Shape, dtype: Any, channels_last: bool
    ) -> tuple[Callable[[], Array], Shape]:
        like = _dlpack.describe(shape, None, dtype, device)
        return functools.partial(_Result, device, like), dense_strides(shape, False)

    def is_staging(self) -> bool:
        return STAGING.get()

    def tolist(self, array: Array) -> Any:
        if isinstance(array, self._jax.core.Tracer):
            raise TypeError("it is being traced, so its values are not known yet")
        return array.tolist()

    def prepare_to_write(self, array: Array) -> str | None:
        return "JAX's arrays are immutable"

    def shorten(self, result: Array, length: int) -> Array:
        result.tensor.shape[0] = length
        return result

    def deliver(self, result: Array) -> Array:
        return self._jax.dlpack.from_dlpack(result)
