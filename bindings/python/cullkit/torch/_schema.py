"""An operator's schema, from a function's annotations.

`torch.library.infer_schema` takes `list[Tensor]` and its like only in recent versions.
"""

import inspect
import typing
from collections.abc import Callable, Sequence
from types import NoneType
from typing import Any

from torch import Tensor

_SIMPLE = {Tensor: "Tensor", int: "SymInt", float: "float", bool: "bool", str: "str"}


def _spelt(annotation: Any) -> str:
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is tuple:
        return f"({', '.join(map(_spelt, members))})"
    if origin in (list, Sequence):
        return f"{_spelt(members[0])}[]"
    if len(members) == 2 and members[1] is NoneType:
        return f"{_spelt(members[0])}?"
    if annotation not in _SIMPLE:
        raise TypeError(f"a schema has no type for {annotation}")
    return _SIMPLE[annotation]


def schema_of(function: Callable[..., Any], name: str) -> str:
    signature = inspect.signature(function)
    parameters = [
        f"{_spelt(each.annotation)} {each.name}"
        + ("" if each.default is each.empty else f"={each.default!r}")
        for each in signature.parameters.values()
    ]
    return f"{name}({', '.join(parameters)}) -> {_spelt(signature.return_annotation)}"
