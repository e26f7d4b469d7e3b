from collections.abc import Callable
from typing import Any

import torch

# torch.library.custom_op registers operators too, at several times the cost for each call.
_LIBRARY = torch.library.Library("cullkit", "DEF")


def operator(fake: Callable[..., Any], *tags: torch.Tag) -> Callable[[Callable[..., Any]], Any]:
    """Makes an operator of a function. `fake` gives empty results from the same arguments."""

    def register(function: Callable[..., Any]) -> Any:
        name = function.__name__.lstrip("_")
        schema = torch.library.infer_schema(function, mutates_args=(), op_name=name)
        # A result's layout follows its input's, so the compiler may not change strides.
        _LIBRARY.define(
            schema, tags=(torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides, *tags)
        )
        _LIBRARY.impl(name, function, "CompositeExplicitAutograd")
        torch.library.register_fake(f"cullkit::{name}", fake, lib=_LIBRARY)
        return getattr(torch.ops.cullkit, name).default

    return register
