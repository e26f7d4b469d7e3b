"""Derivatives in both modes, of any order, and under `torch.func`.

`torch.library.register_autograd` drops tangents, and `torch.func` refuses it. PyTorch's own
operators differentiate for one level of `torch.func` at a time, in a kernel at the Autograd key,
and then pass the call down. The kernels here do the same.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd.forward_ad import _set_fwd_grad_enabled
from torch.autograd.function import _SingleLevelFunction

from ._refusals import RefusedTypeError
from ._register import KERNELS, LIBRARY

_NATIVE = torch._C
_BACK_ENDS = (_NATIVE.DispatchKey.CPU, _NATIVE.DispatchKey.CUDA)


def _is_tracked(x: Tensor) -> bool:
    if x.layout is not torch.strided:
        raise RefusedTypeError(f"input: expected a strided tensor, got {x.layout}")
    # A compiled graph enters a dual level without telling Python, so only the tensor knows.
    return (x.requires_grad and torch.is_grad_enabled()) or torch._unpack_dual(x, 0)[1] is not None


def _below_autograd(operator: Any, keys: Any, arguments: tuple[Any, ...]) -> Any:
    keys = keys & _NATIVE._after_autograd_keyset
    with _NATIVE._AutoDispatchBelowAutograd():
        if keys.highestPriorityTypeId() in _BACK_ENDS:  # saves converting the arguments twice more
            return KERNELS[operator](*arguments)
        return operator.redispatch(keys, *arguments)


def _takes_list(operator: Any) -> bool:
    return isinstance(operator._schema.arguments[0].type, torch.ListType)


def when_tracked(operator: Any, tracked: Callable[..., Any], inputs: int = 1) -> None:
    """Calls tracked(dispatch keys, *arguments) if one of the first `inputs` has derivatives.

    A first argument that is a list has all the inputs.
    """
    takes_list = _takes_list(operator)

    def kernel(keys: Any, *arguments: Any) -> Any:
        if any(map(_is_tracked, arguments[0] if takes_list else arguments[:inputs])):
            return tracked(keys, *arguments)
        return _below_autograd(operator, keys, arguments)

    LIBRARY.impl(operator, kernel, "Autograd", with_keyset=True)


def as_node(
    operator: Any,
    remember: Callable[[Any, tuple[Any, ...], Any], None],
    backward: Callable[..., tuple[Any, ...]],
    jvp: Callable[..., Any],
) -> Callable[..., Any]:
    """A `tracked` for `when_tracked`, from the methods of a `torch.autograd.Function`.

    A Function sees no tensors in a list. So for `backward` and `jvp`, a first argument that is a
    list is spread over the first places, and a result that is a list is several results.
    """
    takes_list, others = _takes_list(operator), len(operator._schema.arguments) - 1
    gives_list = isinstance(operator._schema.returns[0].type, torch.ListType)

    # A Function turns both modes off, but outer levels of torch.func have yet to see the call.
    def forward(ctx: Any, keys: Any, modes: tuple[bool, bool], *arguments: Any) -> Any:
        if takes_list:
            arguments = (list(arguments[:-others]), *arguments[-others:])
        with torch.set_grad_enabled(modes[0]), _set_fwd_grad_enabled(modes[1]):
            results = _below_autograd(operator, keys, arguments)
        remember(ctx, arguments, results)
        return tuple(results) if gives_list else results

    def tangents(ctx: Any, _keys: None, _modes: None, *given: Any) -> Any:
        with _set_fwd_grad_enabled(True):
            return jvp(ctx, *given)

    def gradients(ctx: Any, *given: Any) -> tuple[Any, ...]:
        return None, None, *backward(ctx, *given)

    methods: dict[str, Any] = {
        "forward": forward,
        "jvp": tangents,
        "backward": gradients,
        "_compiled_autograd_key": torch.autograd.Function._compiled_autograd_key,
    }
    node: Any = type(
        operator.name().title().replace("::", "").replace("_", ""),
        (_SingleLevelFunction,),
        {name: staticmethod(method) for name, method in methods.items()},
    )

    def tracked(keys: Any, *arguments: Any) -> Any:
        modes = torch.is_grad_enabled(), _NATIVE._is_fwd_grad_enabled()
        if takes_list:
            arguments = (*arguments[0], *arguments[1:])
        with enable_single_level_autograd_function():
            results = node.apply(keys, modes, *arguments)
        return list(results) if gives_list else results

    return tracked


def linear(
    operator: Any, transposed: Callable[..., Tensor], forward: Callable[..., Tensor] | None = None
) -> None:
    """Differentiates an operator that is linear in its first argument, once indices are known.

    Any indices are the operator's second result, or its argument of that name. Both hooks take a
    tensor, a context and any indices. The context has the `input_shape`, the `result_shape`, the
    `result_strides`, and the other `options` by name.

    Args:
        transposed: Gives the first argument's gradient from the first result's.
        forward: Gives the first result's tangent. By default it is the operator itself.
    """
    names = [argument.name for argument in operator._schema.arguments[1:]]
    gives_indices = len(operator._schema.returns) == 2

    def remember(ctx: Any, arguments: tuple[Any, ...], results: Any) -> None:
        ctx.options = dict(zip(names, arguments[1:], strict=True))
        result, *indices = results if gives_indices else [results]
        ctx.mark_non_differentiable(*indices)
        if "indices" in names:  # a context must hold tensors only as saved ones
            indices = [ctx.options.pop("indices")]
        ctx.save_for_backward(*indices)
        ctx.save_for_forward(*indices)
        ctx.set_materialize_grads(False)
        ctx.input_shape = arguments[0].shape
        ctx.result_shape, ctx.result_strides = result.shape, result.stride()

    def itself(tangent: Tensor, ctx: Any, indices: Tensor | None = None) -> Any:
        return operator(tangent, *[ctx.options.get(name, indices) for name in names])

    def backward(ctx: Any, grad: Tensor | None, *_: None) -> tuple[Any, ...]:
        first = None if grad is None else transposed(grad, ctx, *ctx.saved_tensors)
        return first, *[None] * len(names)

    def jvp(ctx: Any, tangent: Tensor, *_: None) -> Any:
        first = (forward or itself)(tangent, ctx, *ctx.saved_tensors)
        return (first, None) if gives_indices else first

    when_tracked(operator, as_node(operator, remember, backward, jvp))
