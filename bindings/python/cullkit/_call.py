"""One run of an operator with many options and outputs.

A GPU sits idle until Python is done, and a detector repeats one call for ever. So all that follows
from the options and the inputs' shapes and dtypes is worked out once, as a plan.
"""

import ctypes
import math
from collections.abc import Callable, Hashable
from typing import Any

from . import _dlpack
from ._frameworks import Array, Framework, borrow, framework_of, is_array, lend
from ._operator import operator_with

# Each output's field, shape and dtype.
Outputs = dict[str, tuple[tuple[int, ...], Any]]

_MOST_PLANS = 1024
_PLANS: dict[Hashable, "Plan"] = {}

# What Call.scalar gives for a value that the device will read.
ON_DEVICE = object()

_PLACEHOLDER = _dlpack.Tensor()


class Frame:
    """An operator's struct of tensors, whose outputs lack only their addresses."""

    def __init__(self, call: "Call", outputs: Outputs) -> None:
        self.tensors = call.kind(ctypes.sizeof(call.kind))
        self.outputs: list[tuple[_dlpack.Tensor, tuple[int, ...], tuple[int, ...], Any]] = []
        self._shapes: list[object] = []
        capsules: list[object] = []
        for field, (shape, dtype) in outputs.items():
            sample = lend(call.framework, call.framework.empty(call.like, (0,), dtype), capsules)
            tensor = _dlpack.Tensor.from_buffer_copy(_dlpack.Tensor.from_address(sample))
            sizes = (ctypes.c_int64 * len(shape))(*shape)
            self._shapes.append(sizes)
            tensor.ndim, tensor.shape, tensor.strides = len(shape), ctypes.addressof(sizes), None
            setattr(self.tensors, field, ctypes.addressof(tensor))
            strides = tuple(math.prod(shape[i + 1 :]) for i in range(len(shape)))
            self.outputs.append((tensor, shape, strides, dtype))


class Plan:
    def __init__(self, call: "Call", outputs: Outputs) -> None:
        self.operator, self.workspace_size = call.operator, call.workspace_size
        self.outputs = outputs
        self.idle_frames: list[Frame] = []  # each run takes its own, as threads share a plan


class Call:
    """Give it the inputs, and then run it."""

    def __init__(self, kind: Any, field: str, like: Array, name: str) -> None:
        """Takes the operator's struct of tensors, and the input that decides where it runs."""
        self.framework: Framework = framework_of(like, name)
        self.kind, self.like = kind, like
        self._device, self._stream = self.framework.place(like)
        self._capsules: list[object] = []
        self._addresses = {field: borrow(like, name, self._capsules)}
        self._announced: dict[str, int] = {}
        self._inputs: tuple[object, ...] = (field, like.shape, like.dtype)

    def give(self, field: str, array: Array, name: str | None = None) -> None:
        self._addresses[field] = borrow(array, name or field, self._capsules)
        self._inputs += (field, array.shape, array.dtype)

    def scalar(self, field: str, value: Any, name: str | None = None) -> Any:
        """Gives an array on the call's device as an input, and any other value back."""
        if not is_array(value):
            return value
        if framework_of(value, name or field).place(value)[0] != self._device:
            return value.item() if value.shape in ((), (1,)) else value
        self.give(field, value, name)
        return ON_DEVICE

    def announce(self, field: str) -> None:
        """Before `open`, for an output whose presence the workspace depends on."""
        self._announced[field] = ctypes.addressof(_PLACEHOLDER)

    def open(self, name: str, **options: Any) -> tuple[int, ...]:
        """Checks the inputs, and gives the operator's output shape."""
        tensors = self.kind(ctypes.sizeof(self.kind), **self._addresses, **self._announced)
        self.operator = operator_with(name, self._device, **options)
        self.workspace_size = self.operator.workspace_size(
            tensors, (self._inputs, *self._announced)
        )
        return self.operator.output_shape(tensors)

    def run(
        self, describe: Callable[..., Outputs], *arguments: Any, trims: bool = False
    ) -> list[Array]:
        """Gives the outputs. For a new plan it calls describe(self, *arguments), which opens it.

        With `trims` it waits for the counts, which are no output, and cuts the first output to that.
        """
        framework, like, device = self.framework, self.like, self._device
        key = (describe, framework, device, self._inputs, *map(type, arguments), arguments)
        try:
            plan = _PLANS[key]
        except (KeyError, TypeError):
            plan = None
        if plan is None:
            plan = Plan(self, describe(self, *arguments))
            # An array may hold another value next time.
            if all(isinstance(value, Hashable) and not is_array(value) for value in arguments):
                if len(_PLANS) >= _MOST_PLANS:
                    _PLANS.clear()
                _PLANS[key] = plan
        try:
            frame = plan.idle_frames.pop()
        except IndexError:
            frame = Frame(self, plan.outputs)

        for field, input_address in self._addresses.items():
            setattr(frame.tensors, field, input_address)
        allocate, address = framework.allocator(like, device), framework.address
        results = []
        for tensor, shape, strides, dtype in frame.outputs:
            array = allocate(shape, strides, dtype)
            tensor.data = address(array)
            results.append(array)
        if trims:
            count = plan.operator.context.take_count()
            frame.tensors.counts = count.tensor
        try:
            plan.operator.run(frame.tensors, plan.workspace_size, framework, like, self._stream)
        except BaseException:
            if trims:
                plan.operator.context.idle_counts.append(count)
            raise
        plan.idle_frames.append(frame)
        if trims:
            results[0] = framework.shorten(results[0], count.collect(self._stream))
        return results


def unless_on_device(
    field: str, value: Any, read: Callable[[Any, str], Any], name: str | None = None
) -> dict[str, Any]:
    """The option for what Call.scalar gave."""
    return {} if value is ON_DEVICE else {field: read(value, name or field)}
