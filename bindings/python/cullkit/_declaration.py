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


class _OnDevice:
    pass


# Stands for an option's value when the device reads that value from an array.
ON_DEVICE = _OnDevice()


@dataclasses.dataclass(frozen=True, eq=False)
class Settled:
    """Stands for an option that has been read into C fields. It is a key by its identity."""

    fields: Fields


@functools.lru_cache(maxsize=1024)
def settled(**fields: Any) -> Settled:
    """Equal fields give the same object, and so find the same plan."""
    return Settled(fields)


_CONSTANTS = (type(None), _OnDevice, Settled, int, float, str, bytes, type)


@dataclasses.dataclass(frozen=True, eq=False)
class Input:
    """An array for the C struct of tensors."""

    field: str | None = None
    """By default the parameter's name."""
    optional: bool = False
    """None leaves the field NULL."""
    floats: bool = False
    """C takes only floats, so a list's integers become float64."""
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
    """Gives the value to read in place of an array or a list. Takes what `Input.give` takes."""
    settle: Callable[..., Any] | None = None
    """The same in place of any value but None, so that a mutable one still finds its plan."""


def _frozen(value: Any) -> Hashable:
    """A key that tells 2 from 2.0. Refuses a value that could read differently next time."""
    kind: Any = type(value)
    if isinstance(value, (list, tuple)):
        return tuple(map(_frozen, value))
    is_library_scalar = kind.__module__.partition(".")[0] in ("numpy", "torch")  # or a dtype
    if isinstance(value, _CONSTANTS) or (is_library_scalar and not is_array(value)):
        return kind, value
    raise TypeError("the value may change")


class _Token:
    """Stands for one combination of option values. Tuples in it hold only plain integers."""

    def __init__(self, *values: Any) -> None:
        _frozen(values)
        self.tuples = [place for place, value in enumerate(values) if isinstance(value, tuple)]
        if any(type(entry) is not int for place in self.tuples for entry in values[place]):
            raise TypeError("the cache would take this tuple for one of plain integers")


class Declaration:
    """A function's options, and how its calls are planned."""

    # The function with every argument by position, as dozens of keywords take microseconds to bind.
    by_position: Callable[..., Any]

    def __init__(
        self,
        options: dict[str, Option],
        planner: Callable[["Plan"], "Outputs"],
        trims: bool,
        reword: Callable[[str], str],
    ) -> None:
        self.options, self.planner, self.trims, self.reword = options, planner, trims, reword
        self._token = functools.lru_cache(maxsize=4096, typed=True)(_Token)

    def key(self, values: Sequence[Any]) -> Hashable:
        """Equal only for values that are read alike. None means that a plan must not be reused."""
        try:
            token = self._token(*values)
            for place in token.tuples:  # the cache sees no types inside a tuple
                for entry in values[place]:
                    if type(entry) is not int:
                        raise TypeError
            return token
        except TypeError:
            pass
        try:
            key = self, _frozen(values)
            hash(key)
        except TypeError:
            return None
        return key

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
