"""One run of an operator."""

from collections.abc import Callable, Hashable
from typing import Any

from ._declaration import ON_DEVICE, Declaration
from ._errors import ArgumentError, ArgumentTypeError, Error
from ._frameworks import BY_TYPE, Array, Framework, Layout, framework_of
from ._library import check
from ._plan import Plan

_MOST_PLANS = 4096  # the number of boxes may differ from image to image
_PLANS: dict[Hashable, Plan] = {}

# A workspace that stops a call once the workspace's size is known.
_QUERY = object()


class _Measured(Exception):
    pass


def workspace_size(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> int:
    """The bytes of `workspace` that a call needs, found without making the call.

    The size also suffices for inputs that are no larger on any axis, and is 0 on the CPU.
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


def _remember(key: Hashable, plan: Plan) -> None:
    if len(_PLANS) >= _MOST_PLANS:
        _PLANS.clear()
    _PLANS[key] = plan


class Call:
    """A call of a declared function: give the inputs, set `option_values`, and run."""

    __slots__ = (
        "_addresses", "_declared", "_held", "_inputs", "device", "framework", "option_values",
    )  # fmt: skip

    device: int  # of the first input, which decides where the call runs
    framework: Framework
    option_values: tuple[Any, ...]  # in the declaration's order

    def __init__(self, declared: Declaration) -> None:
        self._declared = declared
        self._inputs: tuple[tuple[str, str, Layout], ...] = ()
        self._addresses: list[int] = []
        self._held: list[object] = []

    def give(self, field: str, array: Array, name: str) -> None:
        """Adds an input. Errors call the input `name`."""
        layout, address, held = _inspect(array, name)
        if not self._inputs:
            _, _, _, self.device, self.framework = layout
        self._inputs += ((field, name, layout),)
        self._addresses.append(address)
        self._held.append(held)

    def read_on_device(self, field: str, array: Array, name: str) -> Any:
        """For `Option.if_array`. An array on the call's device becomes an input."""
        if _inspect(array, name)[0][3] != self.device:
            return array.item() if array.shape in ((), (1,)) else array
        self.give(field, array, name)
        return ON_DEVICE

    def run(self, out: Any, workspace: Any) -> Any:
        """Gives the one output, or a tuple of several."""
        declared, framework, addresses = self._declared, self.framework, self._addresses
        stream, state = framework.place(self.device)
        results, layouts = ([], None) if out is None else self._take_outputs(out)
        try:
            token = declared.token(*self.option_values)
        except TypeError:
            token = declared.token_of_lists(self.option_values)
        key = token, state, self._inputs, layouts
        plan = _PLANS.get(key)
        if plan is None:
            plan = self._plan(layouts)
            if token is not None:
                _remember(key, plan)

        size, scratch = plan.workspace_size, None
        if workspace is not None:
            scratch = self._take_workspace(workspace, size)
        elif plan.allocate_workspace:
            workspace = plan.allocate_workspace()  # its memory is reused only in stream order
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

        operator, trims = plan.operator, declared.trims
        if trims:
            count = operator.context.take_count()
            frame.struct.counts = count.tensor
        status = operator.run(operator.handle, frame.address, scratch, size, stream)
        plan.idle_frames.append(frame)
        if status:
            if trims:
                operator.context.idle_counts.append(count)
            try:
                check(status)
            except Error as error:
                self._use_callers_names(error)
                raise
        if trims:
            length = count.collect(stream)
            results[0] = (
                framework.shorten(results[0], length) if out is None else results[0][:length]
            )
        if not framework.has_streams:
            operator.context.wait(stream)
            results = list(map(framework.deliver, results))
        return results[0] if len(results) == 1 else tuple(results)

    def _plan(self, out: tuple[Layout, ...] | None) -> Plan:
        plan = Plan(self._declared, self.option_values, self._inputs)
        try:
            plan.complete(self._declared.planner(plan), out)
        except Error as error:
            self._use_callers_names(error)
            raise
        return plan

    def _use_callers_names(self, error: Error) -> None:
        """The library's messages start with the name of a C field."""
        field, _, rest = str(error).partition(":")
        names = {field: name for field, name, _ in self._inputs}
        if field in names:
            error.args = (f"{names[field]}:{rest}",)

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
