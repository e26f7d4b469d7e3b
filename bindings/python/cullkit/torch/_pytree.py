"""The results of detect as pytrees, whose leaves are the fields that are not None.

`torch.export.register_dataclass` would do, but it imports the compiler, which takes seconds.
"""

from typing import Any

import torch
from torch.fx._pytree import register_pytree_flatten_spec
from torch.utils._pytree import SUPPORTED_NODES, GetAttrKey, register_pytree_node


def _flatten(found: Any) -> tuple[list[Any], list[str]]:
    names = [name for name in found.__dataclass_fields__ if getattr(found, name) is not None]
    return [getattr(found, name) for name in names], names


def _flatten_with_keys(found: Any) -> tuple[list[Any], list[str]]:
    leaves, names = _flatten(found)
    return list(zip(map(GetAttrKey, names), leaves, strict=True)), names


def _flatten_as(found: Any, spec: Any) -> list[Any]:
    return [getattr(found, name) for name in spec.context]


def register(kind: Any, saved_name: str) -> None:
    """Saved programs hold `saved_name`, so it never changes."""
    if kind in SUPPORTED_NODES:  # a program for release 1.0 may have registered it
        return

    def unflatten(leaves: Any, names: list[str]) -> Any:
        return kind(**dict(zip(names, leaves, strict=True)))

    register_pytree_node(
        kind,
        _flatten,
        unflatten,
        serialized_type_name=saved_name,
        flatten_with_keys_fn=_flatten_with_keys,
    )
    # PyTorch 2.6 reads a program's inputs by this rule.
    register_pytree_flatten_spec(kind, _flatten_as)
    torch.serialization.add_safe_globals([kind])  # a saved program has its example inputs
