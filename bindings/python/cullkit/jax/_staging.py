"""From a plain function's arguments to a custom call. The plain function checks and plans them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from .. import _dlpack
from .._call import planned
from .._context import context_of
from .._dlpack import CPU
from .._errors import ArgumentError, ArgumentTypeError
from .._frameworks.dlpack_array import DLPackArray
from .._frameworks.jax import STAGING
from .._operator import options_with
from .._plan import Plan
from ._custom_call import CustomCall, Result, run

_MOST_THRESHOLDS = 2**24  # XLA has no views, so one threshold for all classes is written out


def _operand(tensor: _dlpack.Tensor, address: int, owner: object) -> Any:
    """The values that the plan sees, as a dense array."""
    shape, strides = tuple(tensor.shape[: tensor.ndim]), tuple(tensor.strides[: tensor.ndim])
    if not isinstance(owner, jax.Array):
        bits = DLPackArray(shape, f"uint{tensor.bits}", strides, CPU, address, owner)
        return bits.__array__(copy=True).view(jnp.dtype(_dlpack.dtype_name(tensor)))
    array = jax.lax.stop_gradient(owner) if isinstance(owner, jax.core.Tracer) else owner
    if array.shape == shape:
        return array
    stored = [size if stride else 1 for size, stride in zip(shape, strides, strict=True)]
    return jnp.broadcast_to(array.reshape(stored), shape)


def _result(field: str, tensor: _dlpack.Tensor) -> Result:
    dtype = jax.dtypes.canonicalize_dtype(_dlpack.dtype_name(tensor))
    return Result(field, tuple(tensor.shape[: tensor.ndim]), dtype.name)


def _check_inputs(plan: Plan) -> None:
    for field, name in plan.names.items():
        tensor = plan.tensors[field]
        if tensor.device_type != _dlpack.ON_CPU:
            raise ArgumentTypeError(f"{name}: expected a JAX array, or values on the host")
        if (
            field == "score_thresholds"
            and math.prod(tensor.shape[: tensor.ndim]) > _MOST_THRESHOLDS
        ):
            raise ArgumentError(
                f"num_classes: expected a number up to 2^24, to spread an array as {name} over"
            )


def stage(
    operator: str, plain: Callable[..., Any], arguments: Sequence[Any], options: dict[str, Any]
) -> tuple[dict[str, jax.Array], Plan]:
    """Gives the results by their C fields, and the plan that they follow."""
    for name in ("out", "workspace"):
        if options.pop(name, None) is not None:
            raise ArgumentTypeError(f"{name}: expected none, as XLA allocates all memory")
    before = STAGING.set(True)
    try:
        call, plan = planned(plain, *arguments, **options)
    except jax.errors.ConcretizationTypeError as error:  # JAX says where the value came from
        raise ArgumentTypeError(f"options: expected values known while tracing: {error}") from None
    finally:
        STAGING.reset(before)
    _check_inputs(plan)

    inputs, fields = tuple(plan.names), plan.fields
    if operator == "sort" and fields["axis"] >= 0:  # vmap adds its axis in front
        fields = fields | {"axis": fields["axis"] - len(plan.shape)}
    operands = [
        _operand(plan.tensors[field], *source)
        for field, source in zip(inputs, call.sources(), strict=True)
    ]
    outputs = [field for field in plan.tensors if field not in inputs]
    custom_call = CustomCall(
        operator,
        bytes(options_with(operator, fields)),
        context_of(CPU).threads_asked,
        inputs,
        tuple([_result(field, plan.tensors[field]) for field in outputs]),
    )
    return dict(zip(outputs, run(custom_call, *operands), strict=True)), plan
