"""Registers operators.

Derivatives, vmap and autocast are rules in PyTorch's dispatcher, not in the public functions. So
they also hold in a compiled, traced or exported graph, which has only the operators.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._errors import ArgumentError, ArgumentTypeError
from ._refusals import as_refusal
from ._schema import schema_of
from ._vmap import Rule, for_pytorch, one_by_one

# torch.library.custom_op registers operators too, at several times the cost for each call, and
# with no forward mode.
LIBRARY = torch.library.Library("cullkit", "DEF")
KERNELS: dict[Any, Callable[..., Any]] = {}

# A result's layout follows its input's, so the compiler may not change strides.
_EVERY_OPERATORS_TAGS = ("pt2_compliant_tag", "needs_exact_strides")
_OLDER_TAGS = {"needs_exact_strides": "needs_fixed_stride_order"}


def _known_tags(names: tuple[str, ...]) -> list[torch.Tag]:
    spelt = [name if hasattr(torch.Tag, name) else _OLDER_TAGS.get(name) for name in names]
    return [getattr(torch.Tag, name) for name in spelt if name]


def _refusing(function: Callable[..., Any], renames: bool) -> Callable[..., Any]:
    def kernel(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except (ArgumentError, ArgumentTypeError) as error:
            raise as_refusal(error, renames) from None

    return kernel


def operator(
    fake: Callable[..., Any],
    *tags: str,
    vmap: Rule = one_by_one,
    differentiable: bool = False,
    renames: bool = True,
) -> Callable[[Callable[..., Any]], Any]:
    """Makes an operator of a function.

    Args:
        fake: Gives empty results from the same arguments, and refuses what the function refuses.
        tags: Names in `torch.Tag`.
        differentiable: A rule from `_autograd` follows. Otherwise results track no derivatives.
        renames: Errors name the arguments as PyTorch does, and not as the plain package does.
    """

    def register(function: Callable[..., Any]) -> Any:
        name = function.__name__.lstrip("_")
        LIBRARY.define(schema_of(function, name), tags=_known_tags(_EVERY_OPERATORS_TAGS + tags))
        registered = getattr(torch.ops.cullkit, name).default
        KERNELS[registered] = _refusing(function, renames)
        LIBRARY.impl(name, KERNELS[registered], "CompositeExplicitAutograd")
        torch.library.register_fake(registered, _refusing(fake, renames), lib=LIBRARY)
        torch.library.register_vmap(registered, for_pytorch(vmap, registered), lib=LIBRARY)
        if not differentiable:
            LIBRARY.impl(name, torch.library.fallthrough_kernel, "Autograd")
        return registered

    return register


def float32_under_cpu_autocast(registered: Any, applies: Callable[..., bool]) -> None:
    """Casts the first argument, if `applies` to the arguments."""
    autocast = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastCPU)

    def kernel(x: Tensor, *rest: Any) -> Any:
        with torch._C._ExcludeDispatchKeyGuard(autocast):
            narrow = x.is_floating_point() and x.dtype != torch.float64
            return registered(x.float() if narrow and applies(x, *rest) else x, *rest)

    LIBRARY.impl(registered, kernel, "AutocastCPU")
