"""The signatures of `torch.nn.functional`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._errors import ArgumentError
from . import _pool_operators as operators

Sizes = int | Sequence[int]
OutputSize = int | Sequence[int | None]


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
        window = self._window(kernel_size, stride, padding, 1)
        means = operators.avg_pool(
            self._batched(input), [], window, ceil_mode, count_include_pad, divisor_override
        )
        return self._like(input, means)

    def adaptive_avg_pool(self, input: Tensor, output_size: OutputSize) -> Tensor:
        """`avg_pool` with the windows that give output_size. None keeps an axis's size."""
        size = self._size(input, output_size)
        return self._like(
            input, operators.avg_pool(self._batched(input), size, [], False, True, None)
        )

    def max_unpool(
        self,
        input: Tensor,
        indices: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        output_size: Sequence[int] | None = None,
    ) -> Tensor:
        """Puts each value at its index, among zeros. The last of repeated indices wins."""
        x = self._batched(input)
        if output_size is None:
            window = self._window(kernel_size, stride, padding, 1)
            each = zip(x.shape[2:], window[0::4], window[1::4], window[2::4], strict=True)
            output_size = [
                (length - 1) * step + kernel - 2 * pad for length, kernel, step, pad in each
            ]
        size = self._each(output_size[-self.axes :], "output_size")
        return self._like(input, operators.max_unpool(x, self._batched(indices), size))

    def _maxima(
        self,
        input: Tensor,
        size: list[int],
        window: list[int],
        ceil_mode: bool,
        return_indices: bool,
    ) -> Any:
        x = self._batched(input)
        if not (return_indices or (x.requires_grad and torch.is_grad_enabled())):
            return self._like(input, operators.max_pool(x, size, window, ceil_mode))
        values, indices = operators.max_pool_with_indices(x, size, window, ceil_mode)
        values = self._like(input, values)
        return (values, self._like(input, indices)) if return_indices else values

    def _batched(self, input: Tensor) -> Tensor:
        if input.ndim not in (self.axes + 1, self.axes + 2):
            raise ArgumentError(
                f"input: expected axes NC{self.names} or C{self.names}, got {input.ndim} axes"
            )
        return input if input.ndim == self.axes + 2 else input[None]

    def _like(self, input: Tensor, result: Tensor) -> Tensor:
        return result if input.ndim == self.axes + 2 else result[0]

    def _each(self, value: Any, name: str) -> list[Any]:
        values = list(value) if isinstance(value, (tuple, list)) else [value]
        if len(values) not in (1, self.axes):
            raise ArgumentError(f"{name}: expected one value or {self.axes}, got {value}")
        return values * (self.axes // len(values))

    def _size(self, input: Tensor, output_size: OutputSize) -> list[int]:
        given = zip(
            self._each(output_size, "output_size"), self._batched(input).shape[2:], strict=True
        )
        return [own if size is None else size for size, own in given]

    def _window(
        self, kernel: Sizes, stride: Sizes | None, padding: Sizes, dilation: Sizes
    ) -> list[int]:
        unset = stride is None or (isinstance(stride, (tuple, list)) and not stride)
        each = (
            self._each(kernel, "kernel_size"),
            self._each(kernel if unset else stride, "stride"),
            self._each(padding, "padding"),
            self._each(dilation, "dilation"),
        )
        return [values[axis] for axis in range(self.axes) for values in each]
