"""The public functions, each made from its namesake in `cullkit`."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp

from .. import _detect, _nms, _sort
from .._detections import Detections
from ._custom_call import gathered
from ._staging import stage

_Plain = TypeVar("_Plain", bound=Callable[..., Any])
_Body = Callable[[Callable[..., Any], Sequence[Any], dict[str, Any]], Any]


def _like(plain: _Plain, body: _Body) -> _Plain:
    @functools.wraps(plain)
    def function(*arguments: Any, **options: Any) -> Any:
        return body(plain, arguments, options)

    signature = inspect.signature(plain)
    kept = [each for name, each in signature.parameters.items() if name not in ("out", "workspace")]
    made: Any = function
    made.__signature__, made.__module__ = signature.replace(parameters=kept), "cullkit.jax"
    made.__doc__ = f"`cullkit.{plain.__name__}` as a custom call, without `out` and `workspace`."
    typed: _Plain = made
    return typed


def _detections(plain: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Detections:
    results, _ = stage("detect", plain, arguments, options)
    return Detections(**{field.removeprefix("out_"): array for field, array in results.items()})


def _kept(plain: Any, arguments: Sequence[Any], options: dict[str, Any]) -> tuple[jax.Array, ...]:
    return tuple(stage("nms", plain, arguments, options)[0].values())


def _indices(plain: Any, arguments: Sequence[Any], options: dict[str, Any]) -> jax.Array:
    return stage("sort", plain, arguments, options)[0]["indices"]


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _taken_from(axis: int, x: jax.Array, values: jax.Array, indices: jax.Array) -> jax.Array:
    """Gives `values` the derivative of a gather, with no gather where none is asked for."""
    return values


@_taken_from.defjvp
def _gather_tangents(axis: int, primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    indices = primals[2].astype("int32")
    return _taken_from(axis, *primals), jnp.take_along_axis(tangents[0], indices, axis)


def _values_and_indices(
    plain: Any, arguments: Sequence[Any], options: dict[str, Any]
) -> tuple[jax.Array, jax.Array]:
    results, plan = stage("sort", plain, arguments, options)
    x = arguments[0] if arguments else options["x"]
    values, indices = results["values"], results["indices"]
    if isinstance(x, (list, tuple)):
        x = jnp.asarray(x, values.dtype)
    if isinstance(x, jax.core.Tracer) and jnp.issubdtype(values.dtype, jnp.floating):
        values = _taken_from(plan.fields["axis"], gathered(x), values, indices)
    return values, indices


detect = _like(_detect.detect, _detections)
nms_padded = _like(_nms.nms_padded, _kept)
argsort = _like(_sort.argsort, _indices)
sort = _like(_sort.sort, _values_and_indices)
topk = _like(_sort.topk, _values_and_indices)
