"""Rules for `torch.vmap`.

A rule takes the operator and its arguments, with the mapped axis first in every tensor. It gives
the results, with that axis first too.
"""

from collections.abc import Callable
from operator import itemgetter
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

Rule = Callable[..., Any]


def _samples(arguments: tuple[Any, ...]) -> Any:
    return next(leaf for leaf in tree_leaves(arguments) if isinstance(leaf, Tensor)).shape[0]


def one_by_one(operator: Any, *arguments: Any) -> Any:
    """Suits any operator whose results' shapes do not depend on data."""
    count = _samples(arguments)
    if count == 0:  # only a call can tell the results' shapes
        dummy = tree_map_only(Tensor, lambda each: each.new_ones(each.shape[1:]), arguments)
        return tree_map(lambda result: result[None][:0], operator(*dummy))
    results = [operator(*tree_map_only(Tensor, itemgetter(at), arguments)) for at in range(count)]
    return tree_map(lambda *each: torch.stack(each), *results)


def in_one_batch(operator: Any, *arguments: Any) -> Any:
    """Suits an operator whose tensors and results all start with a batch axis."""
    both_axes = arguments[0].shape[:2]
    results = operator(*tree_map_only(Tensor, lambda each: each.flatten(0, 1), arguments))
    return tree_map(lambda result: result.unflatten(0, both_axes), results)


def for_pytorch(rule: Rule, operator: Any) -> Callable[..., tuple[Any, Any]]:
    """The rule in the form that `torch.library.register_vmap` takes."""

    def mapped(info: Any, axes: tuple[Any, ...], *arguments: Any) -> tuple[Any, Any]:
        def axis_first(value: Any, axis: Any) -> Any:
            if isinstance(value, list) and isinstance(axis, list):
                return list(map(axis_first, value, axis))
            if not isinstance(value, Tensor):
                return value
            if axis is None:
                return value.expand(info.batch_size, *value.shape)
            return value.movedim(axis, 0)

        results = rule(operator, *map(axis_first, arguments, axes))
        return results, tree_map(lambda _: 0, results)

    return mapped
