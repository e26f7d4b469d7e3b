"""Derives a PyTorch operator, and a function that calls it, from a declared function."""

import inspect
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any, NamedTuple, ParamSpec, TypeVar

import torch
from torch import Tensor

from .._declaration import DECLARATIONS
from .._frameworks import Array
from .._source import Source
from ._register import operator
from ._rehearsal import check_one_device, rehearse
from ._vmap import Rule, one_by_one

_Parameters = ParamSpec("_Parameters")
_Plain = TypeVar("_Plain")
_Result = TypeVar("_Result")

# An operator allocates its own results, with PyTorch's index type.
_LEFT_OUT = ("index_dtype", "out", "workspace")


class Carried(NamedTuple):
    """A function's argument that is not simply the operator's argument of that name.

    Each hook takes any arguments by their names, and the carried argument also as `value`. Where
    the function's default is None, None goes through without a hook.
    """

    pack: Callable[..., Any]
    """Gives the operator's argument from the function's, in a tuple with any further ones."""
    unpack: Callable[..., Any] | None = None
    """Gives the plain function's argument from the operator's."""
    annotation: Any = None
    """The type of the operator's argument, if a schema cannot have the function's."""
    further: Mapping[str, Any] = {}
    """The types of arguments that only the operator has. Their default is None."""
    rehearsed: Callable[[Any], Any] = lambda value: value
    """Gives the operator's argument for the library to check, when only its shape is known."""


def at_most(count: Any, cap: int | None) -> Any:
    return count if cap is None else torch.sym_min(count, cap)


def computed_in(tensor: Tensor) -> torch.dtype:
    is_narrow = tensor.is_floating_point() and tensor.dtype != torch.float64
    return torch.float32 if is_narrow else torch.float64


def rows_of(boxes: Tensor) -> tuple[Any, ...]:
    """[B, M] or [M], of boxes that may also be [B, M, 1, 4] or an empty vector."""
    return tuple(boxes.shape[: 2 if boxes.ndim >= 3 else 1])


def as_tuple(tensors: list[Tensor]) -> tuple[Tensor, ...]:
    return tuple(tensors)


def _as_tensor(parameter: Parameter) -> Parameter:
    required = parameter.default is parameter.empty
    return parameter.replace(annotation=Tensor if required else Tensor | None)


def _schema(
    function: Callable[..., Any], first: list[str], carried: Mapping[str, Carried]
) -> list[Parameter]:
    options, kind = DECLARATIONS[function].options, Parameter.POSITIONAL_OR_KEYWORD
    parameters = {}
    for name, each in inspect.signature(function).parameters.items():
        if name not in _LEFT_OUT:
            parameters[name] = (each if name in options else _as_tensor(each)).replace(kind=kind)
        if name in carried:
            annotation = carried[name].annotation or parameters[name].annotation
            parameters[name] = parameters[name].replace(annotation=annotation)
            for further, annotation in carried[name].further.items():
                parameters[further] = Parameter(further, kind, default=None, annotation=annotation)
    required = [parameters.pop(name).replace(default=Parameter.empty) for name in first]
    return [*required, *parameters.values()]


def derive(
    function: Callable[_Parameters, _Plain],
    *,
    fake: Callable[[dict[str, Any]], list[Tensor]],
    to_tensors: Callable[[_Plain], list[Tensor]],
    from_tensors: Callable[[list[Tensor]], _Result],
    required: str,
    carried: Mapping[str, Carried],
    vmap: Rule = one_by_one,
) -> Callable[_Parameters, _Result]:
    """Registers an operator of `function`'s name, and gives a function that calls the operator.

    Both have `function`'s parameters, less `_LEFT_OUT`. No result tracks derivatives.

    Args:
        fake: Gives empty results from the plain function's arguments, by name. The library
            has checked them by then.
        required: The names that start the schema. Exported graphs hold this order, so the order
            never changes. Every other parameter follows, with its default.
    """
    name, source = function.__name__, Source()
    schema = _schema(function, required.split(), carried)
    public = [
        _as_tensor(each)
        if each.annotation == (Array if each.default is each.empty else Array | None)
        else each
        for each in inspect.signature(function).parameters.values()
        if each.name not in _LEFT_OUT
    ]

    optional = {each.name for each in public if each.default is None}

    def unpacked(name: str) -> str:
        unpack = name in carried and carried[name].unpack
        if not unpack:
            return name
        value = source.call_of(unpack, value=name)
        are_none = " is ".join([name, *carried[name].further, "None"])
        return f"(None if {are_none} else {value})" if name in optional else value

    def define(parameters: list[Parameter], returns: Any, outer: Any, *inner: str) -> Any:
        """The last of `inner` is the arguments of `outer`, and any others are lines before."""
        lines = [*inner[:-1], f"return {source.name_of(outer)}({inner[-1]})"]
        return source.function(name, parameters, returns, lines)

    def checked_fake(arguments: dict[str, Any]) -> list[Tensor]:
        check_one_device(**{name: arguments[name] for name in checked_for_device})
        blind = {name: each.rehearsed(arguments[name]) for name, each in carried.items()}
        rehearse(with_workspace, *(arguments | blind).values())
        return fake(unpack_all(*arguments.values()))

    # Each operator's argument that a hook gives, and the variable that holds it.
    variables: dict[str, str] = {}
    packing = []
    for own, each in carried.items():
        given = {part: f"packed_{part}" for part in (own, *each.further)}
        value = source.call_of(each.pack, value=own)
        if own in optional:
            value = f"({', '.join(['None'] * len(given))}) if {own} is None else {value}"
        packing.append(f"{', '.join(given.values())} = {value}")
        variables |= given
    # A carried argument's hooks may take it from another device.
    checked_for_device = [
        schema[0].name,
        *(each.name for each in schema if each.name not in variables),
    ]
    keywords = ", ".join(f"{each.name}={unpacked(each.name)}" for each in public)
    workspace = Parameter("workspace", Parameter.KEYWORD_ONLY)
    with_workspace = define([*schema, workspace], Any, function, f"{keywords}, workspace=workspace")
    unpack_all = define(schema, Any, dict, keywords)
    by_name = ", ".join(f"{each.name!r}: {each.name}" for each in schema)
    fake_kernel = define(schema, list[Tensor], checked_fake, f"{{{by_name}}}")
    plain = source.name_of(DECLARATIONS[function].by_position)
    every = ", ".join(
        "None" if each in _LEFT_OUT else unpacked(each)
        for each in inspect.signature(function).parameters
    )
    kernel = define(schema, list[Tensor], to_tensors, f"{plain}({every})")
    registered = source.name_of(operator(fake_kernel, vmap=vmap, renames=False)(kernel))
    in_order = ", ".join(variables.get(each.name, each.name) for each in schema)
    returns = from_tensors.__annotations__["return"]
    derived: Callable[_Parameters, _Result] = define(
        public, returns, from_tensors, *packing, f"{registered}({in_order})"
    )
    derived.__module__, derived.__doc__ = fake.__module__, f"`cullkit.{name}`."
    return derived
