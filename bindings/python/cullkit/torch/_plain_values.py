"""Numbers and lists, for an operator's arguments that are tensors. `head` is the first input."""

from typing import Any

import torch
from torch import Tensor

from .._decoding import stacked

_LISTS = (list, tuple)


def as_tensor(head: Any, values: Any, dtype: torch.dtype | None = torch.float64) -> Tensor:
    if isinstance(values, Tensor):
        return values
    if isinstance(values, _LISTS) and len(values) > 0 and isinstance(values[0], Tensor):
        joined: Tensor = stacked(values, torch)
        return joined
    # A compiled graph has the values as its own constants. Otherwise a copy to a GPU would wait,
    # so they stay on the host, and the operator sends them with its kernels.
    first = head[0] if isinstance(head, _LISTS) else head
    device = first.device if torch.compiler.is_compiling() else "cpu"
    return torch.tensor(values, dtype=dtype, device=device)


def pack_per_image(head: Any, value: Any) -> Tensor | None:
    if isinstance(value, Tensor):
        return value
    if not isinstance(value, tuple):
        return as_tensor(head, value)
    values = as_tensor(head, list(value))
    return values[None] if values.ndim == 1 else values


def pack_counts(head: Any, counts: Any) -> Tensor:
    return as_tensor(head, counts, None)
