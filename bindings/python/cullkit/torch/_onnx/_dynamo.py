"""The lowerings, for `torch.onnx.export(dynamo=True)`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch
from onnxscript import ir, opset18
from onnxscript.function_libs.torch_lib.registration import torch_op

from ._graph import TYPE_CODES, Graph, Operand, Value
from ._lowerings import LOWERINGS

_DTYPES = {code: dtype for dtype, code in TYPE_CODES.items()}


class _Graph(Graph):
    """The exporter converts a finished graph to the opset that was asked for."""

    def __init__(self) -> None:
        super().__init__(opset18.version)

    def constant(self, values: Any, dtype: torch.dtype) -> Value:
        tensor: Any = ir.tensor(torch.tensor(values, dtype=dtype, device="cpu"))
        return opset18.Constant(value=tensor)

    def _node(self, name: str, inputs: list[Value], outputs: int, attributes: Any) -> Any:
        results = getattr(opset18, name)(*inputs, **attributes)
        return results[0] if outputs == 1 and not isinstance(results, ir.Value) else results


def _argument(given: Any, kind: str) -> Any:
    if given is None or "Tensor" not in kind:
        return given
    if isinstance(given, list):
        return [_argument(each, kind) for each in given]
    return Operand(given, _DTYPES[given.dtype], len(given.shape))


def _source_for_onnxscript():  # type: ignore[no-untyped-def]  # noqa: ANN202
    """onnxscript parses a translation's source, and logs each `*` and annotation as an error."""


def _translation(name: str, lowering: Callable[..., Any]) -> Callable[..., Any]:
    declared = getattr(torch.ops.cullkit, name).default._schema.arguments

    @functools.wraps(_source_for_onnxscript)
    def translate(*given: Any, **_defaulted: Any) -> Any:
        kinds = [str(each.type) for each in declared]
        return lowering(_Graph(), *map(_argument, given, kinds))

    # The exporter matches a call to the function's parameters.
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter(each.name, kind, default=None) for each in declared]
    translate.__dict__["__signature__"] = inspect.Signature(parameters)
    translate.__name__, translate.__annotations__ = f"cullkit_{name}", {}
    return translate


def register() -> None:
    for name, lowering in LOWERINGS.items():
        torch_op(f"cullkit::{name}", trace_only=True)(_translation(name, lowering))
