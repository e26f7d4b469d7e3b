"""Has the library check a call on fake or meta tensors, so that it refuses what real ones do."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_map

from .._call import workspace_size
from ._refusals import RefusedValueError


class _DependsOnData(Exception):
    pass


def _example(value: Any) -> Any:
    """A symbol's hint is its value in the call being traced. Reading it adds no guard."""
    if not isinstance(value, (torch.SymInt, torch.SymFloat, torch.SymBool)):
        return value
    if value.node.hint is None:
        raise _DependsOnData
    return value.node.hint


def _stand_in(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return _example(value)
    shape = [_example(length) for length in value.shape]
    return torch.ones((), dtype=value.dtype, device="cpu").expand(shape)


def rehearse(function: Callable[..., Any], *arguments: Any) -> None:
    """`function` makes one call of the plain package, and passes its `workspace` keyword on.

    A call whose sizes depend on data is checked only when it runs.
    """
    with _disable_current_modes():
        try:
            stand_ins = tree_map(_stand_in, arguments)
        except _DependsOnData:
            return
        workspace_size(function, *stand_ins)


def check_one_device(**arguments: Any) -> None:
    """The check that `rehearse` cannot make, as all its stand-ins are on the CPU."""
    devices = {name: each.device for name, each in arguments.items() if isinstance(each, Tensor)}
    first = next(iter(devices.values()))
    for name, device in devices.items():
        if device != first:
            raise RefusedValueError(f"{name}: expected the device {first}, got {device}")
