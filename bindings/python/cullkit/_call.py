"""One run of an operator."""

import ctypes
import math
from collections.abc import Callable, Hashable
from typing import Any

from ._declaration import ON_DEVICE, Declaration
from ._dlpack import CPU, item_size
from ._errors import ArgumentError, ArgumentTypeError, Error
from ._few_boxes import frames_for
from ._frameworks import (
    BY_TYPE,
    UNREADABLE,
    Array,
    DLPack,
    Framework,
    Layout,
    framework_of,
    inspect,
    is_array,
    joined,
    tolist,
    unreadable,
)
from ._frameworks.base import Shape, dense_strides
from ._library import check
from ._plan import Plan
from ._values import as_array

_MOST_PLANS = 4096  # the number of boxes may differ from image to image
_ALIGNMENT = 16  # of each input in a parcel
_PLANS: dict[Hashable, Plan] = {}

_first_byte = ctypes.c_char.from_buffer

# A workspace that stops a call once it is planned.
_QUERY = object()


class _Planned(Exception):
    pass


def planned(
    function: Callable[..., Any], /, *arguments: Any, **options: Any
) -> tuple["Call", Plan]:
    """Checks and plans a call without making it."""
    try:
        function(*arguments, **options, workspace=_QUERY)
    except _Planned as stopped:
        return stopped.args[0], stopped.args[1]
    raise ArgumentTypeError(f"function: expected one of cullkit's operators, got {function!r}")


def workspace_size(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> int:
    """The bytes of `workspace` that a call needs, found without making the call.

    The size also suffices for inputs that are no larger on any axis, and is 0 on the CPU.
    """
    return planned(function, *arguments, **options)[1].workspace_size


def lone_value(array: Any, name: str) -> Any:
    """The element of an array or list that has just one. Anything else is left to be refused."""
    if is_array(array) and math.prod(inspect(array, name)[0][0]) != 1:
        return array
    value = tolist(array, name)
    while isinstance(value, list | tuple) and len(value) == 1:
        value = value[0]
    return value


def forget_plans() -> None:
    _PLANS.clear()
    frames_for.cache_clear()


def _remember(key: Hashable, plan: Plan) -> None:
    if len(_PLANS) >= _MOST_PLANS:
        forget_plans()
    _PLANS[key] = plan


class Call:
    """A call of a declared function: give the inputs, set `option_values`, and run."""

    __slots__ = (
        "_addresses", "_declared", "_held", "_in_parcel", "_parcel", "device", "framework",
        "inputs", "option_values",
    )  # fmt: skip

    device: int  # of the first input, which decides where the call runs
    framework: Framework
    option_values: tuple[Any, ...]  # in the declaration's order

    def __init__(self, declared: Declaration) -> None:
        self._declared = declared
        self.inputs: tuple[tuple[str, str, Layout], ...] = ()  # C's field, the caller's name
        self._addresses: list[int] = []
        self._held: list[object] = []
        # Values that go to a GPU with the call, and the inputs whose addresses are offsets in them.
        self._parcel = b""
        self._in_parcel: tuple[int, ...] = ()

    def give(self, field: str, array: Array, name: str, floats: bool = False) -> None:
        """Adds an input. Errors call the input `name`. `floats` is as for `Input`."""
        framework = BY_TYPE.get(type(array))
        if framework is None:
            array = joined(array, name)
            if not is_array(array):
                array = as_array(array, name, floats)
                if self.inputs and self.device != CPU:
                    dtype = array.dtype.newbyteorder("=")
                    strides, data = dense_strides(array.shape, False), array.astype(dtype).tobytes()
                    return self.give_values(field, name, array.shape, strides, dtype.name, data)
            framework = framework_of(array, name)
        try:  # what `inspect` does, without the cost of its call
            layout, address, held = framework.inspect(array)
        except UNREADABLE as error:
            raise unreadable(name, error) from None
        if not self.inputs:
            _, _, _, self.device, self.framework = layout
        self.inputs += ((field, name, layout),)
        self._addresses.append(address)
        self._held.append(held)

    def give_values(
        self, field: str, name: str, shape: Shape, strides: Shape, dtype: Any, data: bytes
    ) -> None:
        """Adds an input after the first, from bytes on the host. Strides count elements.

        A GPU gets them anew in each call. A copy that was kept for later calls would need a wait
        between streams, and could never be freed once a graph had captured its address.
        """
        if self.framework.strides_in_bytes:
            size = item_size(dtype)
            strides = tuple([stride * size for stride in strides])
        if self.device == CPU:
            own = bytearray(data or 1)  # whose address costs far less than that of bytes
            self._held.append(own)
            self._addresses.append(ctypes.addressof(_first_byte(own)))
        else:
            self._in_parcel += (len(self._addresses),)
            self._addresses.append(len(self._parcel))
            self._parcel += data + bytes(-len(data) % _ALIGNMENT)
        self.inputs += ((field, name, (shape, strides, dtype, self.device, self.framework)),)

    def restate_last(self, field: str, shape: Shape, strides: Shape) -> None:
        """Gives the last input another field, or another view of the same memory."""
        _, name, (_, _, dtype, device, framework) = self.inputs[-1]
        layout = shape, strides, dtype, device, framework
        self.inputs = (*self.inputs[:-1], (field, name, layout))

    @property
    def first_shape(self) -> Shape:
        return self.inputs[0][2][0]

    def shape_of(self, field: str) -> Shape | None:
        for own, _, layout in self.inputs:
            if own == field:
                return layout[0]
        return None

    def sources(self) -> list[tuple[int, object]]:
        """Each input's address and that address's owner, for a call on the CPU that has not run."""
        return list(zip(self._addresses, self._held, strict=True))

    def read_on_device(self, field: str, array: Any, name: str) -> Any:
        """For `Option.if_array`. An array on the call's device becomes an input."""
        if not is_array(array) or inspect(array, name)[0][3] != self.device:
            return lone_value(array, name)
        self.give(field, array, name)
        return ON_DEVICE

    def run(self, out: Any, workspace: Any) -> Any:
        """Gives the one output, or a tuple of several."""
        declared, framework = self._declared, self.framework
        stream, state = framework.place(self.device)
        results, layouts = ([], None) if out is None else self._take_outputs(out)
        token = declared.key(self.option_values)
        key = token, state, self.inputs, layouts
        plan = _PLANS.get(key)
        if plan is None:
            plan = self._plan(layouts)
            if token is not None:
                _remember(key, plan)

        scratch = None
        if workspace is not None:
            if workspace is _QUERY:
                raise _Planned(self, plan)
            scratch = self._take_workspace(workspace, plan.workspace_size)
        if self._parcel:
            self._send_parcel(plan, stream)
        if not declared.trims:
            self._launch(plan, results, scratch, stream)
        elif out is None:
            results = self._launch_and_trim(plan, scratch, stream)
        else:
            length = self._launch(plan, results, scratch, stream)
            results[0] = framework_of(results[0], "out").first_rows(results[0], length)
        if not framework.has_streams:
            plan.operator.context.wait(stream)
            results = list(map(framework.deliver, results))
        return results[0] if len(results) == 1 else tuple(results)

    def _launch(self, plan: Plan, results: list[Array], scratch: int | None, stream: int) -> int:
        """Appends the results that it allocates. A call that trims waits, and gives its count."""
        address_of = self.framework.address
        if scratch is None and plan.allocate_workspace:
            workspace = plan.allocate_workspace()  # its memory is reused only in stream order
            scratch = address_of(workspace)
        try:
            frame = plan.idle_frames.pop()
        except IndexError:
            frame = plan.another_frame()
        number = 0
        for address in self._addresses:  # quicker than zip or enumerate
            frame.tensors[number].data = address
            number += 1  # noqa: SIM113
        for allocate, tensor in frame.allocated:
            result = allocate()
            results.append(result)
            tensor.data = address_of(result)

        operator, trims = plan.operator, self._declared.trims
        if trims:
            count = operator.context.take_count()
            frame.struct.counts = count.tensor
        status = operator.run(operator.handle, frame.address, scratch, plan.workspace_size, stream)
        plan.idle_frames.append(frame)
        if status:
            if trims:
                operator.context.idle_counts.append(count)
            try:
                check(status)
            except Error as error:
                self._use_callers_names(error)
                raise
        return count.collect(stream) if trims else 0

    def _launch_and_trim(self, full: Plan, scratch: int | None, stream: int) -> list[Array]:
        """Caps the result a little above the longest one so far, and runs again if it fills that.

        The usual call then costs what a small cap does, and needs no copy to hold about its size.
        """
        results: list[Array] = []
        plan = full.capped
        if plan is None or plan.most_rows != full.rows_to_try:
            is_capped = 0 < full.rows_to_try < full.rows
            plan = full.capped = self._plan(None, full.rows_to_try) if is_capped else None
        if plan is not None and plan.workspace_size <= full.workspace_size:
            length = self._launch(plan, results, scratch, stream)
            if length < plan.rows:
                results[0] = plan.trim(results[0], length, stream)
                return results
            self._held += results
            results = []
        length = self._launch(full, results, scratch, stream)
        full.expect(length)
        results[0] = full.trim(results[0], length, stream)
        return results

    def _plan(self, out: tuple[Layout, ...] | None, most_rows: int | None = None) -> Plan:
        plan = Plan(self._declared, self.option_values, self.inputs, out, most_rows)
        try:
            plan.complete(self._declared.planner(plan), len(self._parcel))
        except Error as error:
            self._use_callers_names(error)
            raise
        return plan

    def _send_parcel(self, plan: Plan, stream: int) -> None:
        memory = plan.allocate_parcel()
        self._held.append(memory)
        start = self.framework.address(memory)
        plan.operator.context.write(start, self._parcel, stream)
        for number in self._in_parcel:
            self._addresses[number] += start

    def _use_callers_names(self, error: Error) -> None:
        """The library's messages start with the name of a C field."""
        field, colon, rest = str(error).partition(":")
        names = {option.field: name for name, option in self._declared.options.items()}
        names |= {field: name for field, name, _ in self.inputs}
        error.args = (self._declared.reword(names.get(field, field) + colon + rest),)

    def _take_writable(self, array: Array, name: str) -> tuple[Layout, int]:
        layout, address, held = inspect(array, name)
        self._held.append(held)
        takes_any = isinstance(self.framework, DLPack) and self.device == CPU
        if layout[4] is not self.framework and not takes_any:
            raise ArgumentTypeError(f"{name}: expected the framework of {self.inputs[0][1]}")
        if obstacle := layout[4].prepare_to_write(array):
            raise ArgumentError(f"{name}: cannot write to this array: {obstacle}")
        return layout, address

    def _take_outputs(self, out: Any) -> tuple[list[Array], tuple[Layout, ...]]:
        arrays = list(out) if isinstance(out, tuple | list) else [out]
        taken = [self._take_writable(array, "out") for array in arrays]
        self._addresses += [address for _, address in taken]
        return arrays, tuple([layout for layout, _ in taken])

    def _take_workspace(self, workspace: Array, size: int) -> int:
        layout, address = self._take_writable(workspace, "workspace")
        shape, strides, dtype, device, framework = layout
        item = item_size(dtype) if isinstance(dtype, str) else dtype.itemsize
        step = item if framework.strides_in_bytes else 1
        if len(shape) != 1 or (shape[0] > 1 and strides[0] != step) or device != self.device:
            raise ArgumentError("workspace: expected a contiguous vector on the inputs' device")
        if shape[0] * item < size:
            raise ArgumentError(f"workspace: expected at least {size} bytes, got {shape[0] * item}")
        return address
