"""What a lowering writes its nodes to, whichever exporter runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch

from .._refusals import RefusedValueError

Value = Any
"""An exporter's own handle on a tensor in the graph."""
Integers = Sequence[Any]
"""Each is an int, or a `Value` if it is known only when the graph runs."""

# The codes of TensorProto.DataType.
TYPE_CODES = {
    torch.float32: 1, torch.uint8: 2, torch.int8: 3, torch.uint16: 4, torch.int16: 5,
    torch.int32: 6, torch.int64: 7, torch.bool: 9, torch.float16: 10, torch.float64: 11,
    torch.uint32: 12, torch.uint64: 13, torch.bfloat16: 16,
}  # fmt: skip

# The opset from which an operator's `axes` is an input, and no longer an attribute.
_AXES_AS_INPUT = {"Squeeze": 13, "Unsqueeze": 13, "ReduceSum": 13} | dict.fromkeys(
    ("ReduceMax", "ReduceMean", "ReduceProd"), 18
)


class Operand(NamedTuple):
    """A tensor that an operator was given. It has no sizes, so one graph serves every size."""

    value: Value
    dtype: torch.dtype
    rank: int


class Graph(ABC):
    """`graph.Add(a, b)` adds a node, and gives its output.

    An input may be an `Operand`, or an int or list of ints, which becomes an int64 constant.
    """

    def __init__(self, opset: int) -> None:
        self.opset = opset

    @abstractmethod
    def constant(self, values: Any, dtype: torch.dtype) -> Value:
        """Of a number or a list."""

    @abstractmethod
    def _node(self, name: str, inputs: list[Value], outputs: int, attributes: Any) -> Any:
        """Gives one output, or a sequence of several."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if not name[0].isupper():
            raise AttributeError(name)
        return partial(self._add, name)

    def _add(self, name: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        if "axes" in attributes and self.opset >= _AXES_AS_INPUT[name]:
            inputs = (*inputs, attributes.pop("axes"))
        return self._node(name, [self._value(each) for each in inputs], outputs, attributes)

    def _value(self, given: Any) -> Value:
        if isinstance(given, (int, list)):
            return self.constant(given, torch.int64)
        return given.value if isinstance(given, Operand) else given

    def cast(self, value: Value, dtype: torch.dtype) -> Value:
        if isinstance(value, Operand) and value.dtype == dtype:
            return value.value
        return self.Cast(value, to=TYPE_CODES[dtype])

    def vector(self, integers: Integers) -> Value:
        if all(isinstance(each, int) for each in integers):
            return self.constant(list(integers), torch.int64)
        parts = [self.Reshape(self.cast(each, torch.int64), [1]) for each in integers]
        return self.Concat(*parts, axis=0)

    def length(self, value: Value, axis: int) -> Value:
        """A scalar."""
        return self.Gather(self.Shape(value), axis, axis=0)

    def arange(self, count: Value) -> Value:
        return self.Range(0, count, 1)

    def part(self, value: Value, axis: int, start: int, end: int) -> Value:
        return self.Slice(value, [start], [end], [axis])

    def columns(self, value: Value, which: int | list[int]) -> Value:
        """Of the last axis. onnxscript would turn two slices into a Split that needs opset 18."""
        return self.Gather(value, which, axis=-1)

    def places_of(self, mask: Value) -> Value:
        """Where a vector of bools is set."""
        return self.Squeeze(self.NonZero(mask), axes=[0])

    def at_least(self, value: Value, least: Value) -> Value:
        """Unlike Max, this takes integers in every opset, and keeps a NaN in every runtime."""
        return self.Where(self.Less(value, least), least, value)

    def at_most(self, value: Value, most: Value) -> Value:
        return self.Where(self.Greater(value, most), most, value)

    def ascending(self, vector: Value) -> tuple[Value, Value]:
        """The sorted values, and their indices."""
        values, indices = self.TopK(vector, self.Shape(vector), axis=0, largest=0, outputs=2)
        return values, indices


def inexpressible(name: str, what: str) -> RefusedValueError:
    return RefusedValueError(f"{name}: cannot be exported to ONNX, {what}")


def check_constant(**arguments: Any) -> None:
    """For arguments that become attributes, or that choose the nodes."""
    for name, given in arguments.items():
        values = given if isinstance(given, (list, tuple)) else [given]
        if not all(isinstance(each, (int, float, str, type(None))) for each in values):
            raise inexpressible(name, "which needs a constant here")


def real_type(*dtypes: torch.dtype) -> torch.dtype:
    """The type that the library computes these in."""
    is_wide = any(each == torch.float64 or not each.is_floating_point for each in dtypes)
    return torch.float64 if is_wide else torch.float32
