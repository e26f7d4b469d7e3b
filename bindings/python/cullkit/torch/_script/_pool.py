"""Pooling in TorchScript.

No list is changed in place, so constant sizes stay constants, as ONNX's attributes must be.
"""

# mypy: disable-error-code="valid-type"

from collections.abc import Callable
from typing import Any, Optional

import torch
from torch import Tensor
from torch._jit_internal import BroadcastingList1


# A script can call a function that it closes over, but cannot read a number that it closes over.
def _one() -> int:
    return 1


def _two() -> int:
    return 2


def _three() -> int:
    return 3


AXES = {"1d": _one, "2d": _two, "3d": _three}


def _none() -> list[int]:
    return torch.jit.annotate(list[int], [])  # type: ignore[no-any-return]


def _each(values: list[int], axes: int, name: str) -> list[int]:
    if len(values) != 1 and len(values) != axes:
        raise ValueError(f"{name}: expected one value or {axes}, got {values}")
    return values * (axes // len(values))


def _window(
    kernel: list[int], stride: list[int] | None, padding: list[int], dilation: list[int], axes: int
) -> list[int]:
    given = kernel if stride is None else stride
    taps = _each(kernel, axes, "kernel_size")
    steps = _each(given if len(given) > 0 else kernel, axes, "stride")
    pads, gaps = _each(padding, axes, "padding"), _each(dilation, axes, "dilation")
    window = [taps[0], steps[0], pads[0], gaps[0]]
    if axes > 1:
        window = window + [taps[1], steps[1], pads[1], gaps[1]]
    if axes > 2:
        window = window + [taps[2], steps[2], pads[2], gaps[2]]
    return window


def _batched(input: Tensor, axes: int, name: str = "input") -> Tensor:
    if input.dim() != axes + 1 and input.dim() != axes + 2:
        raise ValueError(f"{name}: expected {axes + 1} or {axes + 2} axes, got {input.dim()}")
    return input if input.dim() == axes + 2 else input[None]


def _like(input: Tensor, result: Tensor, axes: int) -> Tensor:
    return result if input.dim() == axes + 2 else result[0].contiguous()


def _maxima(
    input: Tensor, size: list[int], window: list[int], ceil_mode: bool, indices: bool, axes: int
) -> Tensor:
    if indices:
        raise ValueError("return_indices: expected a constant, in a call from a script")
    values = torch.ops.cullkit.max_pool(_batched(input, axes), size, window, ceil_mode)
    return _like(input, values, axes)


def _maxima_with_indices(
    input: Tensor, size: list[int], window: list[int], ceil_mode: bool, axes: int
) -> tuple[Tensor, Tensor]:
    x = _batched(input, axes)
    values, indices = torch.ops.cullkit.max_pool_with_indices(x, size, window, ceil_mode)
    return _like(input, values, axes), _like(input, indices, axes)


def _unpooled_side(x: Tensor, window: list[int], given: list[int] | None, axis: int) -> int:
    """`axis` counts from the end."""
    if given is not None:
        return given[axis if len(given) > 1 else 0]
    return (x.size(axis) - 1) * window[4 * axis + 1] + window[4 * axis] - 2 * window[4 * axis + 2]


def twins(axes: Callable[[], int]) -> dict[str, Callable[..., Any]]:
    """The functions for one number of spatial axes."""

    def max_pool(
        input: Tensor,
        kernel_size: BroadcastingList1[int],
        stride: Optional[BroadcastingList1[int]] = None,  # noqa: UP045
        padding: BroadcastingList1[int] = 0,
        dilation: BroadcastingList1[int] = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Tensor:
        window = _window(kernel_size, stride, padding, dilation, axes())
        return _maxima(input, _none(), window, ceil_mode, return_indices, axes())

    def max_pool_with_indices(
        input: Tensor,
        kernel_size: BroadcastingList1[int],
        stride: Optional[BroadcastingList1[int]] = None,  # noqa: UP045
        padding: BroadcastingList1[int] = 0,
        dilation: BroadcastingList1[int] = 1,
        ceil_mode: bool = False,
        return_indices: bool = True,
    ) -> tuple[Tensor, Tensor]:
        window = _window(kernel_size, stride, padding, dilation, axes())
        return _maxima_with_indices(input, _none(), window, ceil_mode, axes())

    def adaptive_max_pool(
        input: Tensor, output_size: BroadcastingList1[int], return_indices: bool = False
    ) -> Tensor:
        size = _each(output_size, axes(), "output_size")
        return _maxima(input, size, _none(), False, return_indices, axes())

    def adaptive_max_pool_with_indices(
        input: Tensor, output_size: BroadcastingList1[int], return_indices: bool = True
    ) -> tuple[Tensor, Tensor]:
        size = _each(output_size, axes(), "output_size")
        return _maxima_with_indices(input, size, _none(), False, axes())

    def avg_pool(
        input: Tensor,
        kernel_size: BroadcastingList1[int],
        stride: Optional[BroadcastingList1[int]] = None,  # noqa: UP045
        padding: BroadcastingList1[int] = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Tensor:
        x, window = _batched(input, axes()), _window(kernel_size, stride, padding, [1], axes())
        means = torch.ops.cullkit.avg_pool(
            x, _none(), window, ceil_mode, count_include_pad, divisor_override
        )
        return _like(input, means, axes())

    def adaptive_avg_pool(input: Tensor, output_size: BroadcastingList1[int]) -> Tensor:
        x, size = _batched(input, axes()), _each(output_size, axes(), "output_size")
        return _like(input, torch.ops.cullkit.avg_pool(x, size, _none(), False, True, None), axes())

    def max_unpool(
        input: Tensor,
        indices: Tensor,
        kernel_size: BroadcastingList1[int],
        stride: Optional[BroadcastingList1[int]] = None,  # noqa: UP045
        padding: BroadcastingList1[int] = 0,
        output_size: Optional[BroadcastingList1[int]] = None,  # noqa: UP045
    ) -> Tensor:
        x, window = _batched(input, axes()), _window(kernel_size, stride, padding, [1], axes())
        size = [_unpooled_side(x, window, output_size, -1)]
        if axes() > 1:
            size = [_unpooled_side(x, window, output_size, -2), size[0]]
        if axes() > 2:
            size = [_unpooled_side(x, window, output_size, -3), size[0], size[1]]
        planes = torch.ops.cullkit.max_unpool(x, _batched(indices, axes(), "indices"), size)
        return _like(input, planes, axes())

    functions: list[Callable[..., Any]] = [
        max_pool, max_pool_with_indices, adaptive_max_pool, adaptive_max_pool_with_indices,
        avg_pool, adaptive_avg_pool, max_unpool,
    ]  # fmt: skip
    return {function.__name__: function for function in functions}
