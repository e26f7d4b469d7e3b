"""ONNX's operators: inputs by position, and attributes by keyword with ONNX's names and defaults."""

from collections.abc import Sequence
from typing import Any

from . import _planes, _raw
from ._arguments import choice, integer, number, score_bound
from ._call import ON_DEVICE, Call, unless_on_device
from ._errors import ArgumentError
from ._frameworks import Array, is_array
from ._geometry import Windows, sizes, spatial_axes
from ._plan import Outputs, Plan
from ._sort import topk

__all__ = ["average_pool", "max_pool", "non_max_suppression", "non_max_suppression_padded", "top_k"]

_CAP = "max_output_boxes_per_class"
_AUTO_PADS = {
    "NOTSET": _raw.CULL_PAD_EXPLICIT,
    "SAME_UPPER": _raw.CULL_PAD_SAME_UPPER,
    "SAME_LOWER": _raw.CULL_PAD_SAME_LOWER,
    "VALID": _raw.CULL_PAD_VALID,
}


def _flag(value: Any, name: str) -> bool:
    if value not in (0, 1):
        raise ArgumentError(f"{name}: expected 0 or 1, got {value!r}")
    return bool(value)


def _windows(
    shape: Sequence[int],
    reduction: int,
    kernel_shape: Sequence[int],
    auto_pad: str | bytes,
    ceil_mode: int,
    dilations: Sequence[int] | None,
    pads: Sequence[int] | None,
    strides: Sequence[int] | None,
    count_include_pad: int,
    storage_order: int,
) -> Windows:
    axes = spatial_axes(shape, "X")
    both_ends = sizes(0 if pads is None else pads, 2 * axes, "pads", 0)
    if isinstance(auto_pad, bytes):  # as onnx.helper gives it
        auto_pad = auto_pad.decode(errors="replace")
    return Windows(
        axes,
        reduction,
        sizes(kernel_shape, axes, "kernel_shape"),
        sizes(1 if strides is None else strides, axes, "strides"),
        sizes(1 if dilations is None else dilations, axes, "dilations"),
        both_ends[:axes],
        both_ends[axes:],
        _flag(ceil_mode, "ceil_mode"),
        auto_pad=choice(auto_pad, "auto_pad", _AUTO_PADS),
        count_include_pad=_flag(count_include_pad, "count_include_pad"),
        index_scope=_raw.CULL_INDEX_IN_TENSOR,
        column_major_indices=_flag(storage_order, "storage_order"),
    )


def max_pool(
    X: Array,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str | bytes = "NOTSET",
    ceil_mode: int = 0,
    dilations: Sequence[int] | None = None,
    pads: Sequence[int] | None = None,
    storage_order: int = 0,
    strides: Sequence[int] | None = None,
    return_indices: bool = False,
    out: Any = None,
    workspace: Array | None = None,
) -> Any:
    """MaxPool. Gives Y, or with return_indices also int64 Indices over the whole tensor."""
    shared = kernel_shape, auto_pad, ceil_mode, dilations, pads, strides
    windows = _windows, _raw.CULL_POOL_MAX, *shared, 1, storage_order
    return _planes.pool(X, windows, out, workspace, return_indices)


def average_pool(
    X: Array,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str | bytes = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Sequence[int] | None = None,
    pads: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """AveragePool, as of opset 19."""
    shared = kernel_shape, auto_pad, ceil_mode, dilations, pads, strides
    windows = _windows, _raw.CULL_POOL_AVERAGE, *shared, count_include_pad, 0
    return _planes.pool(X, windows, out, workspace)


def _whole_number(value: Any, name: str) -> int:
    """Waits for an array on a GPU."""
    return integer(value.item() if is_array(value) and value.shape in ((), (1,)) else value, name)


def top_k(
    X: Array,
    K: Any,
    *,
    axis: int = -1,
    largest: int = 1,
    sorted: int = 1,
    out: Any = None,
    workspace: Array | None = None,
) -> tuple[Array, Array]:
    """TopK. Gives Values and Indices, which are always sorted. An array K is read on the host."""
    _flag(sorted, "sorted")
    return topk(
        X,
        _whole_number(K, "K"),
        axis,
        largest=_flag(largest, "largest"),
        out=out,
        workspace=workspace,
    )


def _describe_nms(
    plan: Plan,
    cap: Any,
    iou: Any,
    least: Any,
    center_point_box: Any,
    most_per_class: Any,
    trims: bool,
) -> Outputs:
    centred = _flag(center_point_box, "center_point_box")
    options = {"box_format": _raw.CULL_BOX_CXCYWH if centred else _raw.CULL_BOX_XYXY}
    if cap is ON_DEVICE and most_per_class is not None:
        options["max_output_per_class"] = integer(most_per_class, "most_per_class")
        if most_per_class < 1:
            raise ArgumentError(f"most_per_class: expected 1 or more, got {most_per_class}")
    if cap is not None:
        options |= unless_on_device("max_output_per_class", cap, integer, _CAP)
    if iou is not None:
        options |= unless_on_device("iou_threshold", iou, number)
    if least is not None:
        options |= unless_on_device("score_threshold", least, score_bound)
    shape = plan.open("class_nms", **options)
    rows = {"selected": (shape, plan.framework.dtype("int64"))}
    return rows if trims else rows | {"counts": ((1,), plan.framework.dtype("int32"))}


def _run_nms(
    boxes: Array,
    scores: Array,
    cap: Any,
    iou: Any,
    least: Any,
    centred: Any,
    most: Any,
    out: Any,
    workspace: Array,
    trims: bool,
) -> list[Array]:
    call = Call("boxes", boxes, "boxes")
    call.give("scores", scores, "scores")
    arguments = (
        call.scalar("max_output_per_class", cap, _CAP),
        call.scalar("iou_threshold", iou),
        call.scalar("score_threshold", least),
        centred,
        most,
        trims,
    )
    return call.run(_describe_nms, arguments, out, workspace, trims)


def non_max_suppression_padded(
    boxes: Array,
    scores: Array,
    max_output_boxes_per_class: Any = None,
    iou_threshold: Any = None,
    score_threshold: Any = None,
    *,
    center_point_box: int = 0,
    most_per_class: int | None = None,
    out: Any = None,
    workspace: Array | None = None,
) -> tuple[Array, Array]:
    """NonMaxSuppression of boxes [B, N, 4] and scores [B, C, N]. Never waits for a GPU.

    The cap and the thresholds may be arrays of one element. On the device of `boxes` they are read
    at every run, and an invalid value selects nothing. So does a cap that is absent or not positive.

    Args:
        most_per_class: A bound on a cap that is read on the device, which shortens the result.

    Returns:
        int64 rows [B * C * min(cap, N), 3] of (batch, class, box), padded with -1, and their int32
        count [1]. For a cap on the device, that is B * C * min(most_per_class, N).
    """
    rows, count = _run_nms(
        boxes, scores, max_output_boxes_per_class, iou_threshold, score_threshold, center_point_box,
        most_per_class, out, workspace, False,
    )  # fmt: skip
    return rows, count


def non_max_suppression(
    boxes: Array,
    scores: Array,
    max_output_boxes_per_class: Any = None,
    iou_threshold: Any = None,
    score_threshold: Any = None,
    *,
    center_point_box: int = 0,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """NonMaxSuppression. Waits, and gives `non_max_suppression_padded`'s rows without padding."""
    cap = max_output_boxes_per_class
    cap = None if cap is None else _whole_number(cap, _CAP)
    return _run_nms(
        boxes,
        scores,
        cap,
        iou_threshold,
        score_threshold,
        center_point_box,
        None,
        out,
        workspace,
        True,
    )[0]
