"""A run of a C operator as a step of an XLA program. `cull_xla_handler` defines the attributes."""

import dataclasses
import functools
import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from .. import _dlpack, _raw
from .._frameworks.base import Shape
from .._library import lib
from ._batching import as_one_batch

_TARGET = "cullkit"
_WORD = 8  # bytes in each field of a struct of tensors

for _platform, _device_type in (("cpu", _dlpack.ON_CPU), ("CUDA", _dlpack.ON_CUDA)):
    _handler = jax.ffi.pycapsule(lib.cull_xla_handler(_device_type))
    jax.ffi.register_ffi_target(_TARGET, _handler, platform=_platform)


@dataclasses.dataclass(frozen=True)
class Result:
    field: str
    shape: Shape
    dtype: str


@dataclasses.dataclass(frozen=True)
class CustomCall:
    operator: str
    options: bytes  # the C struct
    cpu_threads: int
    inputs: tuple[str, ...]  # each operand's C field
    results: tuple[Result, ...]

    def slot(self, field: str) -> int:
        """The field's place in the struct of tensors, in words."""
        array, _, level = field.partition("[")  # as in "levels[1]"
        offset: int = getattr(getattr(_raw, f"cull_{self.operator}_tensors"), array).offset
        return offset // _WORD + int(level[:-1] or 0)


def gathered(array: jax.Array) -> jax.Array:
    """A custom call is not split over a mesh. Where sharding is explicit, the types must say so."""
    sharding = jax.typeof(array).sharding
    if not any(sharding.spec):
        return array
    whole: jax.Array = jax.sharding.reshard(array, sharding.update(spec=jax.P()))
    return whole


def _emit(call: CustomCall, *operands: jax.Array) -> list[jax.Array]:
    # Under shard_map, a result varies over each mesh axis that any operand varies over. Zeros that
    # are made from the operands have that type, and the compiler drops them.
    varying = functools.reduce(jnp.add, [jnp.zeros_like(each, "int8", ()) for each in operands])
    types = [jnp.zeros_like(varying, each.dtype, each.shape) for each in call.results]
    fields = [*call.inputs, *(each.field for each in call.results)]
    results = jax.ffi.ffi_call(_TARGET, types)(
        *operands,
        operator=call.operator,
        options=np.frombuffer(call.options, "int64"),
        slots=np.array([call.slot(field) for field in fields], "int64"),
        cpu_threads=np.int64(call.cpu_threads),
    )
    return list(results)


def _map(
    call: CustomCall, size: int, are_mapped: Sequence[bool], *operands: jax.Array
) -> list[jax.Array]:
    """Each mapped operand, and each result, has a first axis of `size`."""
    counts = [each.shape for each in call.results if each.field == "counts"]
    batch = counts[0] if counts else ()  # the axis of images, if the results have one
    inputs = dict(zip(call.inputs, zip(operands, are_mapped, strict=True), strict=True))
    joined = as_one_batch(call.operator, call.options, size, math.prod(batch), inputs)
    if joined is None:

        def run_one(own: dict[str, jax.Array]) -> list[jax.Array]:
            return list(run(call, *[own.get(field, each) for field, (each, _) in inputs.items()]))

        varied = {field: gathered(each) for field, (each, mapped) in inputs.items() if mapped}
        one_by_one: list[jax.Array] = jax.lax.map(run_one, varied)
        return one_by_one
    longer = [
        dataclasses.replace(each, shape=(size * math.prod(batch), *each.shape[len(batch) :]))
        for each in call.results
    ]
    results = run(dataclasses.replace(call, results=tuple(longer)), *joined)
    return [own.reshape(size, *each.shape) for own, each in zip(results, call.results, strict=True)]


@functools.partial(jax.jit, static_argnums=0, inline=True)
def run(call: CustomCall, *operands: jax.Array) -> list[jax.Array]:
    emit = jax.custom_batching.custom_vmap(functools.partial(_emit, call))
    emit.def_vmap(lambda *mapped: (_map(call, *mapped), [True] * len(call.results)))
    results: list[jax.Array] = emit(*operands)
    return results
