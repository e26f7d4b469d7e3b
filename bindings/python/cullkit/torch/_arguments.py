"""Readers of the argument forms that PyTorch's functions take."""

import operator
from typing import Any

import torch

from ._refusals import RefusedTypeError
from ._tracing import is_tracing


def check_tensor(value: Any, name: str) -> None:
    if not isinstance(value, torch.Tensor) and not torch.overrides.is_tensor_like(value):
        raise RefusedTypeError(f"{name}: expected a tensor, got {type(value).__name__}")


def check_flag(value: Any, name: str) -> None:
    if not isinstance(value, bool):
        raise RefusedTypeError(f"{name}: expected True or False, got {value!r}")


def integer(value: Any, name: str) -> Any:
    """Leaves a traced value alone, as reading it would make it a constant."""
    if isinstance(value, (int, torch.SymInt, torch.fx.Proxy)) or torch.compiler.is_compiling():
        return value
    if is_tracing() and isinstance(value, torch.Tensor) and not value.is_floating_point():
        return value
    try:
        return operator.index(value)
    except TypeError:
        raise RefusedTypeError(f"{name}: expected an integer, got {value!r}") from None
