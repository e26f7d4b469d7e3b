"""The signatures of `torch.nn.functional`."""

import types
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from torch import Tensor

from . import _pool_operators as operators
from ._arguments import check_tensor, integer
from ._refusals import RefusedAxisError, RefusedValueError
from ._tracing import traceable

Sizes = int | Sequence[int]
OutputSize = int | Sequence[int | None]
_ONE_OR_NONE = (int, type(None))
_Method = TypeVar("_Method", bound=Callable[..., Any])


def _listed(value: Any) -> Any:
    """Where PyTorch reads sizes in Python, they may also be a range, an array or a tensor."""
    is_sequence = isinstance(value, (tuple, list, range)) or getattr(value, "ndim", 0) > 0
    return list(value) if is_sequence else value


def _is_densely_channels_last(image: Tensor) -> bool:
    return not image.is_contiguous() and image.movedim(0, -1).is_contiguous()


class Pooling:
    """The pooling functions for one number of spatial axes. The batch axis is optional."""

    def __init__(self, names: str) -> None:
        self.names = names

    @property
    def axes(self) -> int:
        return len(self.names)  # the compiler would make a stored number symbolic

    def max_pool(
        self,
        input: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Any:
        """The maximum of each window, and with return_indices also each maximum's index."""
        window = self._window(kernel_size, stride, padding, dilation)
        return self._maxima(input, [], window, ceil_mode, return_indices)

    def adaptive_max_pool(
        self, input: Tensor, output_size: OutputSize, return_indices: bool = False
    ) -> Any:
        """`max_pool` with the windows that give output_size. None keeps an axis's size."""
        return self._maxima(input, self._size(input, output_size), [], False, return_indices)

    def avg_pool(
        self,
        input: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Tensor:
        """The mean of each window."""
        if divisor_override is not None:
            divisor_override = integer(divisor_override, "divisor_override")
        window = self._window(kernel_size, stride, padding, 1)
        means = traceable(operators.avg_pool)(
            self._batched(input), [], window, ceil_mode, count_include_pad, divisor_override
        )
        return self._like(input, means)

    def adaptive_avg_pool(self, input: Tensor, output_size: OutputSize) -> Tensor:
        """`avg_pool` with the windows that give output_size. None keeps an axis's size."""
        size = self._size(input, output_size)
        if self.axes == 2 and input.ndim not in (0, 1, 3, 4) and size == [1, 1]:
            planes = input[None].flatten(0, -3)[None]  # PyTorch's mean takes any leading axes
            means: Tensor = operators.avg_pool(planes, size, [], False, True, None)
            return means.view(*input.shape[:-2], 1, 1)
        means = traceable(operators.avg_pool)(self._batched(input), size, [], False, True, None)
        return self._like(input, means)

    def max_unpool(
        self,
        input: Tensor,
        indices: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        output_size: Sequence[int] | None = None,
    ) -> Tensor:
        """Puts each value at its index, among zeros. The last of repeated indices wins.

        An index outside the plane is an error. On a GPU it is a device-side assertion.
        """
        x = self._batched(input)
        if output_size is None:
            sizes = [_listed(each) for each in (kernel_size, stride, padding)]
            window = self._window(sizes[0], sizes[1], sizes[2], 1)
            if self.axes == 3 and min(window[1::4]) < 1:  # PyTorch refuses this only in 3D
                raise RefusedValueError(f"stride: expected 1 or more, got {stride}")
            each = zip(x.shape[2:], window[0::4], window[1::4], window[2::4], strict=True)
            output_size = [
                (length - 1) * step + kernel - 2 * pad for length, kernel, step, pad in each
            ]
        size = _listed(output_size)
        size = self._each(size[-self.axes :] if isinstance(size, list) else size, "output_size")
        planes = traceable(operators.max_unpool)(x, self._batched(indices, "indices"), size)
        return self._like(input, planes)

    def _maxima(
        self,
        input: Tensor,
        size: list[int],
        window: list[int],
        ceil_mode: bool,
        return_indices: bool,
    ) -> Any:
        x = self._batched(input)
        if self.axes == 3 and input.ndim == 4 and _is_densely_channels_last(input):
            x = input.movedim(0, -1)[None].movedim(-1, 1)  # only max_pool3d keeps this layout
        if not return_indices:
            return self._like(input, traceable(operators.max_pool)(x, size, window, ceil_mode))
        values, indices = traceable(operators.max_pool_with_indices)(x, size, window, ceil_mode)
        return self._like(input, values), self._like(input, indices)

    def _batched(self, input: Tensor, name: str = "input") -> Tensor:
        check_tensor(input, name)
        leading = input.ndim - self.axes
        if leading not in (1, 2):
            raise RefusedAxisError(
                f"{name}: expected axes NC{self.names} or C{self.names}, got {input.ndim} axes"
            )
        return input if leading == 2 else input[None]

    def _like(self, input: Tensor, result: Tensor) -> Tensor:
        if input.ndim == self.axes + 2:
            return result
        return result[0] if self.axes == 3 else result[0].contiguous()  # see `_maxima`

    def _spread(self, value: Any, name: str) -> list[Any]:
        values = list(value) if isinstance(value, (tuple, list)) else [value]
        if len(values) not in (1, self.axes):
            raise RefusedValueError(f"{name}: expected one value or {self.axes}, got {value}")
        return values * (self.axes // len(values))

    def _each(self, value: Any, name: str) -> list[Any]:
        if isinstance(value, int):
            return [value] * self.axes
        return [integer(each, name) for each in self._spread(value, name)]

    def _size(self, input: Tensor, output_size: OutputSize) -> list[int]:
        check_tensor(input, "input")
        if type(output_size) is int:
            return [output_size] * self.axes
        given = self._spread(_listed(output_size), "output_size")
        own = [1] * self.axes + list(input.shape)  # `_batched` refuses too few axes
        return [
            own[axis - self.axes] if size is None else integer(size, "output_size")
            for axis, size in enumerate(given)
        ]

    def _window(
        self, kernel: Sizes, stride: Sizes | None, padding: Sizes, dilation: Sizes
    ) -> list[Any]:
        if type(kernel) is type(padding) is type(dilation) is int and type(stride) in _ONE_OR_NONE:
            return [kernel, kernel if stride is None else stride, padding, dilation] * self.axes
        unset = stride is None or (isinstance(stride, (tuple, list)) and not stride)
        each = (
            self._each(kernel, "kernel_size"),
            self._each(kernel if unset else stride, "stride"),
            self._each(padding, "padding"),
            self._each(dilation, "dilation"),
        )
        return [value for axis in zip(*each, strict=True) for value in axis]


def with_own_attributes(method: _Method) -> _Method:
    """TorchScript finds a twin in a function's attributes, which all of a class's instances share.

    The result is still a method, so that as a class's attribute it is given no further `self`.
    """
    bound: Any = method
    shared = bound.__func__
    own = types.FunctionType(shared.__code__, shared.__globals__, argdefs=shared.__defaults__)
    own.__annotations__ = shared.__annotations__
    return cast(_Method, types.MethodType(own, bound.__self__))
