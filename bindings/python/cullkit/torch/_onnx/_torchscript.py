"""The lowerings, for `torch.onnx.export(dynamo=False)`."""

from collections.abc import Callable
from typing import Any

import torch

from ._graph import Graph, Operand, Value, inexpressible
from ._lowerings import LOWERINGS

_OLDEST_OPSET = 11


class _Graph(Graph):
    def __init__(self, context: Any) -> None:
        super().__init__(context.opset)
        self._context = context

    def constant(self, values: Any, dtype: torch.dtype) -> Value:
        return self._context.op("Constant", value_t=torch.tensor(values, dtype=dtype, device="cpu"))

    def _node(self, name: str, inputs: list[Value], outputs: int, attributes: Any) -> Any:
        typed = {
            f"{key}_{'s' if isinstance(value, str) else 'i'}": value
            for key, value in attributes.items()
        }
        return self._context.op(name, *inputs, outputs=outputs, **typed)


def _operand(value: Any, name: str) -> Operand:
    dtype, rank = value.type().dtype(), value.type().dim()
    if dtype is None or rank is None:
        raise inexpressible(name, "as the exporter lost its type or rank: export it unscripted")
    return Operand(value, dtype, rank)


def _argument(value: Any, name: str, kind: str) -> Any:
    """Constants become Python's numbers, lists and strings."""
    node = value.node()
    if node.mustBeNone():
        return None
    if node.kind() == "prim::ListConstruct":
        return [_argument(each, name, kind.replace("List", "")) for each in node.inputs()]
    if "Tensor" in kind and "List" not in kind:
        return _operand(value, name)
    if node.kind() == "onnx::Constant":
        return node.s("value") if node.kindOf("value") == "s" else node.t("value").tolist()
    if "List" in kind:
        raise inexpressible(name, "as a script builds this list: export it unscripted")
    return value


def _symbolic(name: str, lowering: Callable[..., Any]) -> Callable[..., Any]:
    declared = getattr(torch.ops.cullkit, name).default._schema.arguments

    def symbolic(context: Any, *given: Any) -> Any:
        if context.opset < _OLDEST_OPSET:
            raise inexpressible(name, f"before opset {_OLDEST_OPSET}, got opset {context.opset}")
        arguments = []
        for value, before, each in zip(
            given, context.original_node.inputs(), declared, strict=True
        ):
            listed = before.toIValue()  # the exporter has rounded a list of floats to float32
            is_floats = isinstance(listed, list) and str(each.type) == "List[float]"
            arguments.append(listed if is_floats else _argument(value, each.name, str(each.type)))
        return lowering(_Graph(context), *arguments)

    return symbolic


def register() -> None:
    exporter: Any = torch.onnx
    for name, lowering in LOWERINGS.items():
        exporter.register_custom_op_symbolic(f"cullkit::{name}", _symbolic(name, lowering), 9)
