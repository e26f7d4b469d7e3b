"""All of a call that follows from its options and its arrays' layouts.

A GPU sits idle until Python is done, and a detector repeats one call for ever. So a plan is worked
out once, and a run has only to allocate, and to fill in addresses.
"""

import ctypes
import math
from collections.abc import Callable, Sequence
from typing import Any

from . import _dlpack
from ._declaration import Declaration, Fields
from ._errors import ArgumentError, ArgumentTypeError
from ._frameworks import Array, Layout, is_channels_last
from ._operator import Operator, operator_with

# Each output's field, shape and dtype, in the order of the results.
Outputs = dict[str, tuple[tuple[int, ...], Any]]

# A trimmed result holds at most twice its size and this much more: less is not worth a copy.
_SPARE_BYTES = 4096


def _describe(name: str, layout: Layout) -> _dlpack.Tensor:
    shape, strides, dtype, device, framework = layout
    try:
        bits = _dlpack.code_and_bits(dtype)[1]
    except TypeError as error:
        raise ArgumentTypeError(f"{name}: cannot read this array: {error}") from None
    if framework.strides_in_bytes:
        strides = tuple([stride * 8 // bits for stride in strides])
    return _dlpack.describe(shape, strides, dtype, device)


class Frame:
    """An operator's struct of tensors, complete but for the tensors' addresses."""

    def __init__(
        self,
        operator: Operator,
        fields: dict[str, _dlpack.Tensor],
        allocators: Sequence[Callable[[], Array]],
    ) -> None:
        """The allocators are those of the last fields."""
        self.tensors = list(fields.values())
        self.allocated = list(
            zip(allocators, self.tensors[len(fields) - len(allocators) :], strict=True)
        )
        self.struct = operator.tensors(fields)
        self.address = ctypes.addressof(self.struct)


class Plan:
    """A function's planner opens the plan's operator, and says what the outputs are."""

    operator: Operator
    channels_last = False  # of the outputs
    # For a call that trims: the cap to try first, or 0 for none, and the plan that has that cap.
    rows_to_try = 0
    capped: "Plan | None" = None

    def __init__(
        self,
        declared: Declaration,
        option_values: Sequence[Any],
        inputs: Sequence[tuple[str, str, Layout]],
        out: Sequence[Layout] | None,
        most_rows: int | None,
    ) -> None:
        """Each input is a C field, the caller's name for the array, and a layout.

        The planner of a call that trims keeps its first result to `most_rows`.
        """
        self._declared, self.out, self.most_rows = declared, out, most_rows
        self.options = dict(zip(declared.options, option_values, strict=True))
        _, first_name, first_layout = inputs[0]
        self._layouts = {field: layout for field, _, layout in inputs}
        self.names = {field: name for field, name, _ in inputs}
        self.shapes = {field: tuple(layout[0]) for field, _, layout in inputs}
        self.tensors = {field: _describe(name, layout) for field, name, layout in inputs}
        self.shape, self._strides, self.dtype, self._device, self.framework = first_layout
        for _, name, (*_, device, framework) in inputs:
            if framework is not self.framework and _dlpack.CPU not in (device, self._device):
                raise ArgumentTypeError(
                    f"{name}: expected the framework of {first_name}, as each has its own stream"
                )

    def has(self, field: str) -> bool:
        return field in self.tensors

    def is_8_bit(self, field: str) -> bool:
        """Whether an input is of int8 or uint8."""
        tensor = self.tensors[field]
        return bool(tensor.bits == 8 and tensor.code in _dlpack.INTEGER_CODES)

    def broadcast(self, field: str, length: int) -> None:
        """Makes a vector of an input that has one element."""
        _, _, dtype, device, _ = self._layouts[field]
        self.tensors[field] = _dlpack.describe((length,), (0,), dtype, device)

    def real_type(self, *fields: str) -> Any:
        """The float type that the named inputs are computed in."""
        tensors = [self.tensors[field] for field in fields]
        wide = any(each.bits == 64 or each.code in _dlpack.INTEGER_CODES for each in tensors)
        return self.framework.dtype("float64" if wide else "float32")

    def index_type(self, names: tuple[str, ...] = ("int64", "int32")) -> Any:
        """The `index_dtype` option is a name, the framework's dtype, or None for int64."""
        wanted = self.options.get("index_dtype")
        for name in names:
            if wanted is None or wanted in (name, getattr(self.framework.module, name)):
                return self.framework.dtype(name)
        raise ArgumentTypeError(f"index_dtype: expected {' or '.join(names)}, got {wanted!r}")

    def keep_layout(self) -> None:
        """Outputs are channels-last if the first input is."""
        self.channels_last = is_channels_last(self.shape, self._strides)

    def read_options(self) -> Fields:
        return self._declared.fields(self.options, self.shape)

    def open(self, name: str, **undeclared: Any) -> tuple[int, ...]:
        """Checks the inputs, and gives the C operator's output shape.

        The operator's fields are those of the declared options, and `undeclared`.
        """
        self.fields = self.read_options() | undeclared
        self.operator = operator_with(name, self._device, **self.fields)
        return self.operator.output_shape(self.operator.tensors(self.tensors))

    def open_backward(self, name: str, **undeclared: Any) -> None:
        self.fields = self.read_options() | undeclared
        self.operator = operator_with(name, self._device, True, **self.fields)

    def complete(self, outputs: Outputs, parcel_size: int) -> None:
        """Refuses sizes past the limits, before anything is allocated."""
        out = self.out
        if self._declared.trims:
            (self.rows, *self._row), self._row_type = next(iter(outputs.values()))
            self._row_size = math.prod(self._row) * _dlpack.item_size(self._row_type)
        self.allocators: list[Callable[[], Array]] = []
        if out is None:
            for field, (shape, dtype) in outputs.items():
                allocate, strides = self.framework.allocator(
                    self._device, shape, dtype, self.channels_last
                )
                self.allocators.append(allocate)
                self.tensors[field] = _dlpack.describe(shape, strides, dtype, self._device)
        elif len(out) == len(outputs):
            self.tensors |= {
                field: _describe("out", own) for field, own in zip(outputs, out, strict=True)
            }
        else:
            raise ArgumentError(
                f"out: expected {len(outputs)} arrays like the results, got {len(out)}"
            )
        frame = Frame(self.operator, self.tensors, self.allocators)
        self.idle_frames = [frame]  # each run takes a frame, as threads share a plan
        self.workspace_size = size = self.operator.workspace_size(frame.struct)
        self.allocate_workspace = None  # None has the library lend a workspace
        if size and self.framework.has_streams:
            self.allocate_workspace = self.framework.scratch_allocator(self._device, size)
        if parcel_size:
            self.allocate_parcel = self.framework.scratch_allocator(self._device, parcel_size)

    def expect(self, length: int) -> None:
        """Notes a result that the capped plan had no room for."""
        spare = _SPARE_BYTES // self._row_size
        self.rows_to_try = max(self.rows_to_try, length * 3 // 2, spare)

    def trim(self, result: Array, length: int, stream: int) -> Array:
        """Cuts the first result to `length` rows, in memory of about their own size."""
        framework = self.framework
        if (self.rows - 2 * length) * self._row_size <= _SPARE_BYTES:
            return framework.shorten(result, length)
        own = framework.allocator(self._device, (length, *self._row), self._row_type, False)[0]()
        addresses = framework.address(own), framework.address(result)
        self.operator.context.copy(*addresses, length * self._row_size, stream)
        return own

    def another_frame(self) -> Frame:
        copy = _dlpack.Tensor.from_buffer_copy
        fields = {field: copy(tensor) for field, tensor in self.tensors.items()}
        return Frame(self.operator, fields, self.allocators)
