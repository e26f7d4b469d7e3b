"""Keeps sizes variable under `torch.jit.trace`.

There a size is a tensor, and a call of an operator from Python would record it as a constant. A
call from TorchScript records where it came from.
"""

import functools
import linecache
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_JIT: Any = torch.jit
HAS_TORCHSCRIPT = hasattr(_JIT, "script")  # the newest PyTorch has dropped it
is_tracing: Callable[[], bool] = _JIT.is_tracing if HAS_TORCHSCRIPT else lambda: False


@functools.lru_cache(maxsize=256)
def _compiled(call: str, tensors: int) -> Any:
    parameters = ", ".join(f"tensor_{number}" for number in range(tensors))
    lines, file = [f"def call({parameters}):\n", f"    return {call}\n"], f"<{call}>"
    linecache.cache[file] = 0, None, lines, file  # where TorchScript looks for the source
    scope: dict[str, Any] = {"__name__": __name__, "torch": torch}
    exec(compile("".join(lines), file, "exec"), scope)  # noqa: S102
    return torch.jit.script(scope["call"])


def _call_from_script(operator: Any, *arguments: Any) -> Any:
    tensors: list[Tensor] = []

    def spelt(value: Any, kind: str) -> str:
        if isinstance(value, (list, tuple)):
            items = ", ".join(spelt(each, kind) for each in value)
            return f"[{items}]" if value else "torch.jit.annotate(list[int], [])"
        if isinstance(value, Tensor):
            tensors.append(value)
            name = f"tensor_{len(tensors) - 1}"
            return name if kind == "Tensor" else f"{kind}({name})"
        if value is None:
            return "None"
        return f"float('{float(value)}')" if kind == "float" else f"{kind}({int(value)})"

    kinds = [str(each.type).split("[")[-1].rstrip("]") for each in operator._schema.arguments]
    call = f"torch.ops.{operator.overloadpacket}({', '.join(map(spelt, arguments, kinds))})"
    return _compiled(call, len(tensors))(*tensors)


def traceable(operator: Any) -> Any:
    """For an operator whose arguments are tensors, numbers and lists of them."""
    return functools.partial(_call_from_script, operator) if is_tracing() else operator
