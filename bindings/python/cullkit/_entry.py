"""Gives a declared function its body.

For `box_overlap` the body is, in effect:

    call = Call(declaration)
    call.give("boxes", boxes, "boxes", False)
    call.give("others", others, "others", False)
    call.option_values = (box_format, metric)
    return call.run(out, workspace)
"""

import functools
import inspect
import typing
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from ._call import Call
from ._declaration import DECLARATIONS, Declaration, Input, Option
from ._plan import Outputs, Plan
from ._source import Source

_Function = TypeVar("_Function", bound=Callable[..., Any])

_PLAIN = frozenset([int, float, type(None)])


def _take_roles(function: Callable[..., Any]) -> dict[str, Input | Option]:
    """Leaves plain types in the signature, for `help` to show."""
    annotations, roles = function.__annotations__, {}
    for name, annotation in annotations.items():
        if hasattr(annotation, "__metadata__"):
            annotations[name], roles[name] = typing.get_args(annotation)
        elif name not in ("out", "workspace", "return"):
            raise TypeError(f"{function.__name__}: {name} is neither an Input nor an Option")
    return roles


def _giving_arrays(source: Source, roles: dict[str, Input | Option]) -> Iterator[str]:
    for name, role in roles.items():
        given = {"field": repr(role.field or name), "array": name, "name": repr(name)}
        if isinstance(role, Input):
            give = source.call_of(
                role.give or Call.give, self="call", floats=repr(role.floats), **given
            )
            yield f"if {name} is not None: {give}" if role.optional else give
        elif role.if_array:
            seen = source.call_of(role.if_array, self="call", **given)
            yield f"if type({name}) not in {source.name_of(_PLAIN)}: {name} = {seen}"
        elif role.settle:
            seen = source.call_of(role.settle, self="call", **given)
            yield f"if {name} is not None: {name} = {seen}"


def planned_by(
    planner: Callable[[Plan], Outputs],
    *,
    trims: bool = False,
    run: Callable[..., Any] = Call.run,
    reword: Callable[[str], str] = str,
    shortcut: Callable[..., Any] | None = None,
) -> Callable[[_Function], _Function]:
    """Makes a public function from a signature and a docstring.

    Args:
        planner: Opens the C operator, and says what the outputs are.
        trims: A call waits for the counts, which are no result, and cuts the first result to them.
        run: Wraps `Call.run`. Takes `call` and any of the function's arguments, by their names.
        reword: Changes an error's message, once the C field of an input has the caller's name.
        shortcut: Gives the result of a call with no `out` or `workspace`, or None to have the call
            planned. Takes `declared`, `option_values` and any of the arguments, by their names.
    """

    def declare(declared: _Function) -> Any:
        roles = _take_roles(declared)
        options = {name: role for name, role in roles.items() if isinstance(role, Option)}
        declaration, source = Declaration(options, planner, trims, reword), Source()
        declared_name = source.name_of(declaration)
        values = f"({''.join(f'{name}, ' for name in options)})"
        body = [
            f"call = {source.name_of(Call)}({declared_name})",
            *_giving_arrays(source, roles),
            f"call.option_values = {values}",
            f"return {source.call_of(run, self='call')}",
        ]
        if shortcut:
            quick = source.call_of(shortcut, declared=declared_name, option_values=values)
            body.insert(0, f"if out is workspace is None and (found := {quick}) is not None:")
            body.insert(1, "    return found")
        signature = inspect.signature(declared)
        parameters = [*signature.parameters.values()]
        function = source.function(declared.__name__, parameters, signature.return_annotation, body)
        in_order = [inspect.Parameter(each.name, each.POSITIONAL_ONLY) for each in parameters]
        declaration.by_position = source.function(declared.__name__, in_order, Any, body)
        function.__kwdefaults__ = declared.__kwdefaults__  # which need not be plain literals
        DECLARATIONS[function] = declaration
        return functools.update_wrapper(function, declared)

    return declare
