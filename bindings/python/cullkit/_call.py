"""One run of an operator."""

import contextlib
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from ._errors import ArgumentError, ArgumentTypeError, Error
from ._frameworks import BY_TYPE, Array, Layout, framework_of, is_array
from ._library import check
from ._plan import Given, Outputs, Plan

Describe = Callable[..., Outputs]

_MOST_PLANS = 4096  # the number of boxes may differ from image to image
_PLANS: dict[Hashable, Plan] = {}

# What Call.scalar gives for a value that the device will read.
ON_DEVICE = object()

# In place of a workspace, it stops a call once the size is known.
_QUERY = object()


class _Measured(Exception):
    pass


def workspace_size(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> int:
    """The bytes that this call needs as its `workspace`, without making it.

    That also suffices for inputs that are no larger on any axis. It is 0 on the CPU.
    """
    try:
        function(*arguments, **options, workspace=_QUERY)
    except _Measured as measured:
        size: int = measured.args[0]
        return size
    raise ArgumentTypeError(f"function: expected one of cullkit's operators, got {function!r}")


def _inspect(array: Array, name: str) -> tuple[Layout, int, object]:
    framework = BY_TYPE.get(type(array)) or framework_of(array, name)
    try:
        return framework.inspect(array)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise ArgumentTypeError(f"{name}: cannot read this array: {error}") from error


def _frozen(value: Any) -> Hashable:
    if is_array(value):
        raise TypeError("an array may hold another value next time")
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


class Call:
    """Give it the inputs, and then run it."""

    __slots__ = ("_addresses", "_held", "_inputs", "device", "framework")

    def __init__(self, field: str, first: Array, name: str) -> None:
        """Takes the input that decides where it runs."""
        layout, address, held = _inspect(first, name)
        self.device, self.framework = layout[3:]
        self._inputs: tuple[tuple[str, str, Layout], ...] = ((field, name, layout),)
        self._addresses, self._held = [address], [held]

    def give(self, field: str, array: Array, name: str) -> None:
        layout, address, held = _inspect(array, name)
        self._inputs += ((field, name, layout),)
        self._addresses.append(address)
        self._held.append(held)

    def scalar(self, field: str, value: Any, name: str | None = None) -> Any:
        """Gives an array on the call's device as an input, and any other value back."""
        if not is_array(value):
            return value
        if _inspect(value, name or field)[0][3] != self.device:
            return value.item() if value.shape in ((), (1,)) else value
        self.give(field, value, name or field)
        return ON_DEVICE

    def run(
        self,
        describe: Describe,
        arguments: tuple[Any, ...],
        out: Any,
        workspace: Any,
        trims: bool = False,
    ) -> list[Array]:
        """Gives the results. For a new plan it calls describe(plan, *arguments).

        With `trims` it waits for the counts, which are no result, and cuts the first result to that.
        """
        framework, addresses = self.framework, self._addresses
        stream, state = framework.place(self.device)
        results, layouts = ([], None) if out is None else self._take_outputs(out)
        key = (describe, state, self._inputs, layouts, *map(type, arguments))
        try:
            plan = _PLANS[key, arguments]
        except (KeyError, TypeError):
            plan = self._plan(key, describe, arguments, layouts)

        size, scratch = plan.workspace_size, None
        if workspace is not None:
            scratch = self._take_workspace(workspace, size)
        elif plan.allocate_workspace:
            workspace = plan.allocate_workspace()  # which is reused only in the order of the stream
            scratch = framework.address(workspace)
        for allocate in plan.allocators:
            result = allocate()
            results.append(result)
            addresses.append(framework.address(result))
        try:
            frame = plan.idle_frames.pop()
        except IndexError:
            frame = plan.another_frame()
        for number, tensor in enumerate(frame.tensors):
            tensor.data = addresses[number]

        operator = plan.operator
        if trims:
            count = operator.context.take_count()
            frame.struct.counts = count.tensor
        status = operator.run(operator.handle, frame.address, scratch, size, stream)
        plan.idle_frames.append(frame)
        if status:
            if trims:
                operator.context.idle_counts.append(count)
            with self._callers_names():
                check(status)
        if trims:
            length = count.collect(stream)
            results[0] = (
                framework.shorten(results[0], length) if out is None else results[0][:length]
            )
        if framework.has_streams:
            return results
        operator.context.wait(stream)
        return list(map(framework.deliver, results))

    def _plan(
        self,
        key: Hashable,
        describe: Describe,
        arguments: tuple[Any, ...],
        out: tuple[Layout, ...] | None,
    ) -> Plan:
        try:
            key = key, _frozen(arguments)
            if known := _PLANS.get(key):
                return known
        except TypeError:
            key = None
        plan = Plan([Given(*given) for given in self._inputs])
        with self._callers_names():
            plan.complete(describe(plan, *arguments), out)
        if key is not None:
            if len(_PLANS) >= _MOST_PLANS:
                _PLANS.clear()
            _PLANS[key] = plan
        return plan

    @contextlib.contextmanager
    def _callers_names(self) -> Iterator[None]:
        """The library's messages start with the name of a C field."""
        try:
            yield
        except Error as error:
            field, _, rest = str(error).partition(":")
            names = {field: name for field, name, _ in self._inputs}
            error.args = (f"{names[field]}:{rest}",) if field in names else error.args
            raise

    def _take_writable(self, array: Array, name: str) -> tuple[Layout, int]:
        layout, address, held = _inspect(array, name)
        if layout[4] is not self.framework:
            raise ArgumentTypeError(f"{name}: expected the framework of {self._inputs[0][1]}")
        obstacle = self.framework.prepare_to_write(array)
        if obstacle or held is not array:
            obstacle = obstacle or "it is unaligned, byte-swapped or lazily negated"
            raise ArgumentError(f"{name}: cannot write to this array: {obstacle}")
        return layout, address

    def _take_outputs(self, out: Any) -> tuple[list[Array], tuple[Layout, ...]]:
        arrays = list(out) if isinstance(out, tuple | list) else [out]
        taken = [self._take_writable(array, "out") for array in arrays]
        self._addresses += [address for _, address in taken]
        return arrays, tuple([layout for layout, _ in taken])

    def _take_workspace(self, workspace: Array, size: int) -> int:
        if workspace is _QUERY:
            raise _Measured(size)
        (shape, strides, _, device, framework), address = self._take_writable(
            workspace, "workspace"
        )
        step = workspace.itemsize if framework.strides_in_bytes else 1
        if len(shape) != 1 or (shape[0] > 1 and strides[0] != step) or device != self.device:
            raise ArgumentError("workspace: expected a contiguous vector on the inputs' device")
        if workspace.nbytes < size:
            raise ArgumentError(
                f"workspace: expected at least {size} bytes, got {workspace.nbytes}"
            )
        return address


def unless_on_device(
    field: str, value: Any, read: Callable[[Any, str], Any], name: str | None = None
) -> dict[str, Any]:
    """The option for what Call.scalar gave."""
    return {} if value is ON_DEVICE else {field: read(value, name or field)}
