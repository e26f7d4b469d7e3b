from typing import Any

import torch
from torch import Tensor

from .. import _sort
from ._register import operator


def _fake(x: Tensor, k: int, dim: int, largest: bool) -> tuple[Tensor, Tensor]:
    shape = list(x.shape)
    shape[dim] = k
    return x.new_empty(shape), x.new_empty(shape, dtype=torch.int64)


@operator(_fake)
def _topk(x: Tensor, k: int, dim: int, largest: bool) -> tuple[Tensor, Tensor]:
    return _sort.topk(x, k, dim, largest=largest)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.shape, ctx.dim = inputs[0].shape, inputs[2]
    ctx.save_for_backward(output[1])


def _backward(ctx: Any, grad: Tensor, _: object) -> tuple[Tensor, None, None, None]:
    return grad.new_zeros(ctx.shape).scatter(ctx.dim, ctx.saved_tensors[0], grad), None, None, None


torch.library.register_autograd(_topk, _backward, setup_context=_remember)


def topk(
    input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> torch.return_types.topk:
    """`torch.topk`. The result is always sorted, with the lower index first among equals."""
    return torch.return_types.topk(_topk(input, k, dim, largest))
