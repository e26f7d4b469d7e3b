"""What TorchScript compiles in place of each drop-in.

A drop-in reads many forms of argument, in Python that TorchScript cannot compile. Its twin here has
the static types of the function that it replaces, and calls the same operator.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from torch._jit_internal import boolean_dispatched

from . import _boxes, _pool, _sort


def _substitute(function: Any, twin: Callable[..., Any]) -> None:
    getattr(function, "__func__", function).__prepare_scriptable__ = lambda: twin


def _choose_by_return_indices(function: Any, values: Any, with_indices: Any) -> None:
    """A script's result has one type, so the compiler picks a twin by the constant flag.

    That is also the only way that it finds the twin of a method, which need not have the flag.
    """
    names = [*inspect.signature(function).parameters, "return_indices"]
    choice: dict[str, Any] = {
        "if_true": with_indices,
        "if_false": values,
        "index": names.index("return_indices"),
        "default": False,
        "arg_name": "return_indices",
    }
    boolean_dispatched[function] = choice


def register(drop_ins: Mapping[str, Any]) -> None:
    boxes = _boxes.batched_nms, _boxes.box_iou, _boxes.nms, _boxes.roi_align
    for twin in (*boxes, _sort.argsort, _sort.sort, _sort.topk):
        _substitute(drop_ins[twin.__name__], twin)
    for suffix, axes in _pool.AXES.items():
        twins = _pool.twins(axes)
        for name in (
            "adaptive_avg_pool",
            "adaptive_max_pool",
            "avg_pool",
            "max_pool",
            "max_unpool",
        ):
            _substitute(drop_ins[name + suffix], twins[name])
            with_indices = twins.get(f"{name}_with_indices", twins[name])
            _choose_by_return_indices(drop_ins[name + suffix], twins[name], with_indices)
