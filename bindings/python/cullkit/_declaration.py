"""A public function's signature is the one declaration of its parameters.

Each parameter but `out` and `workspace` is `Annotated` with an `Input` or an `Option`, which says
how the argument reaches C. `_entry.planned_by` makes the function's body from that declaration.
"""

import dataclasses
import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._frameworks import is_array

if TYPE_CHECKING:
    from ._plan import Outputs, Plan

Arguments = Mapping[str, Any]  # by parameter
Fields = dict[str, Any]  # of a C struct of options

# Stands for an option's value when the device reads that value from an array.
ON_DEVICE = object()


@dataclasses.dataclass(frozen=True, eq=False)
class Input:
    """An array for the C struct of tensors."""

    field: str | None = None
    """By default the parameter's name."""
    optional: bool = False
    """None leaves the field NULL."""
    give: Callable[..., None] | None = None
    """Prepares the array or picks the field, and calls `Call.give`. Takes any of `call`, `field`,
    `array` (this argument), `name` and the function's other arguments, by those names."""


@dataclasses.dataclass(frozen=True, eq=False)
class Option:
    """A value that a plan depends on. Without `read` or `convert`, no C field is set."""

    read: Callable[[Any, str], Any] | None = None
    """read(value, name) gives the C field's value, or None to keep C's default."""
    field: str | None = None
    """By default the parameter's name."""
    convert: Callable[[str, Arguments, Sequence[int]], Fields] | None = None
    """convert(name, all options, the first input's shape) gives any number of C fields."""
    if_array: Callable[..., Any] | None = None
    """Gives the value to read in place of an array. Takes what `Input.give` takes."""


def _frozen(value: Any) -> Hashable:
    if isinstance(value, (list, tuple)):
        return tuple(map(_frozen, value))
    if is_array(value):
        raise TypeError("an array may hold another value next time")
    frozen: Hashable = value
    return frozen


def _new_token(*values: Any) -> object:
    _frozen(values)  # a tensor is hashable, but must be refused
    return object()


class Declaration:
    """A function's options, and how its calls are planned."""

    def __init__(
        self, options: dict[str, Option], planner: Callable[["Plan"], "Outputs"], trims: bool
    ) -> None:
        self.options, self.planner, self.trims = options, planner, trims
        # One object for each combination of values. Types count, as an integer option refuses 3.0.
        self.token = functools.lru_cache(maxsize=4096, typed=True)(_new_token)

    def token_of_lists(self, values: Sequence[Any]) -> object | None:
        """For values that `token` refuses. None means that their plan must not be reused."""
        try:
            return self.token(*map(_frozen, values))
        except TypeError:
            return None

    def fields(self, options: Arguments, shape: Sequence[int]) -> Fields:
        fields: Fields = {}
        for name, option in self.options.items():
            if option.convert:
                fields |= option.convert(name, options, shape)
            elif option.read and options[name] is not ON_DEVICE:
                value = option.read(options[name], name)
                if value is not None:
                    fields[option.field or name] = value
        return fields


DECLARATIONS: dict[Callable[..., Any], Declaration] = {}
