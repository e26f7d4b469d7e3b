"""RoIAlign's operators. Each is linear and the other's transpose, so every order of derivative works.

Both end with the same arguments, from `rois` on. `sizes` has each level's height and width.
"""

import math
from collections.abc import Sequence
from typing import Any

from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from .. import _roi_align as aligning
from .._declaration import DECLARATIONS
from ._autograd import as_node, when_tracked
from ._derived import rows_of
from ._layout import arranged, is_channels_last
from ._register import operator
from ._rehearsal import check_one_device, rehearse
from ._vmap import one_by_one

Numbers = Sequence[int]

_SHARED = 8  # arguments
_forward = DECLARATIONS[aligning.roi_align].by_position
_backward = DECLARATIONS[aligning.roi_align_backward].by_position


def _plain_forward(levels: list[Tensor], size: Numbers, *shared: Any, workspace: Any = None) -> Any:
    rois, counts, image_ends, scales, ratio, aligned, *canonical = shared
    x = levels[0] if len(levels) == 1 else levels
    return _forward(
        x, rois, tuple(size), scales, ratio, aligned, "avg", None, image_ends, counts, *canonical,
        None, workspace,
    )  # fmt: skip


def _plain_backward(
    grad: Tensor,
    images: int,
    sizes: Numbers,
    channels_last: Sequence[bool],
    *shared: Any,
    workspace: Any = None,
) -> Any:
    rois, counts, image_ends, scales, ratio, aligned, *canonical = shared
    shapes = [(images, *grad.shape[1:2], *sizes[at : at + 2]) for at in range(0, len(sizes), 2)]
    return _backward(
        grad, rois, shapes, scales, ratio, aligned, None, image_ends, counts, *canonical,
        any(channels_last), None, workspace,
    )  # fmt: skip


def _fake_forward(levels: list[Tensor], size: Numbers, rois: Tensor, *rest: Any) -> Tensor:
    check_one_device(**{f"x[{at}]": level for at, level in enumerate(levels)}, boxes=rois)
    rehearse(_plain_forward, levels, size, rois, *rest)
    regions = math.prod(rows_of(rois))
    height, width = size[0], size[-1]
    return levels[0].new_empty((regions, levels[0].shape[1], height, width))


def _fake_backward(
    grad: Tensor, images: int, sizes: Numbers, channels_last: Sequence[bool], *shared: Any
) -> list[Tensor]:
    rehearse(_plain_backward, grad, images, sizes, channels_last, *shared)
    gradients = []
    for level, is_last in enumerate(channels_last):
        size, channels = sizes[2 * level : 2 * level + 2], grad.shape[1]
        shape = (images, *size, channels) if is_last else (images, channels, *size)
        gradients.append(grad.new_empty(shape).movedim(-1, 1 if is_last else -1))
    return gradients


def _as_channels(registered: Any, first: Any, *others: Any) -> Any:
    """The rule for vmap. Samples that share their regions are the channels of one call."""
    rois, counts, *rest = others[-_SHARED:]
    samples = rois.shape[0]
    if samples == 0 or any(each is not None and each.stride(0) != 0 for each in (rois, counts)):
        return one_by_one(registered, first, *others)
    channels = tree_leaves(first)[0].shape[2]
    folded = tree_map(lambda each: each.movedim(0, 1).flatten(1, 2), first)
    shared = rois[0], None if counts is None else counts[0], *rest
    results = registered(folded, *others[:-_SHARED], *shared)
    return tree_map(lambda each: each.unflatten(1, (samples, channels)).movedim(1, 0), results)


# torchvision's autocast widens half floats to float32 and narrows the result, as the library does.
@operator(_fake_forward, vmap=_as_channels, differentiable=True)
def roi_align(
    levels: list[Tensor],
    size: Numbers,
    rois: Tensor,
    counts: Tensor | None,
    image_ends: Numbers | None,
    scales: Sequence[float],
    sampling_ratio: int,
    aligned: bool,
    canonical_size: float,
    canonical_level: int,
) -> Tensor:
    options = scales, sampling_ratio, aligned, canonical_size, canonical_level
    result: Tensor = _plain_forward(levels, size, rois, counts, image_ends, *options)
    return result


@operator(_fake_backward, vmap=_as_channels, differentiable=True)
def roi_align_backward(
    grad: Tensor,
    images: int,
    sizes: Numbers,
    channels_last: Sequence[bool],
    rois: Tensor,
    counts: Tensor | None,
    image_ends: Numbers | None,
    scales: Sequence[float],
    sampling_ratio: int,
    aligned: bool,
    canonical_size: float,
    canonical_level: int,
) -> list[Tensor]:
    options = scales, sampling_ratio, aligned, canonical_size, canonical_level
    found = _plain_backward(grad, images, sizes, channels_last, rois, counts, image_ends, *options)
    return list(map(arranged, found, channels_last))


def _remember(ctx: Any, size: Numbers, maps: tuple[Any, ...], arguments: tuple[Any, ...]) -> None:
    rois, counts, *ctx.options = arguments[-_SHARED:]
    ctx.size, ctx.maps = size, maps
    ctx.save_for_backward(rois, counts)
    ctx.save_for_forward(rois, counts)


def _remember_forward(ctx: Any, arguments: tuple[Any, ...], _: Tensor) -> None:
    levels, size = arguments[:2]
    sizes = [side for level in levels for side in level.shape[2:]]
    _remember(ctx, size, (levels[0].shape[0], sizes, [*map(is_channels_last, levels)]), arguments)


def _remember_backward(ctx: Any, arguments: tuple[Any, ...], _: list[Tensor]) -> None:
    _remember(ctx, arguments[0].shape[2:], arguments[1:-_SHARED], arguments)


def _aligned(ctx: Any, *given: Any) -> Any:
    """Takes a tensor for each level, and ignores any that follow."""
    return roi_align(given[: len(ctx.maps[2])], ctx.size, *ctx.saved_tensors, *ctx.options)


def _spread(ctx: Any, grad: Tensor, *_: Any) -> tuple[Tensor, ...]:
    return tuple(roi_align_backward(grad, *ctx.maps, *ctx.saved_tensors, *ctx.options))


def _forwards_gradients(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return *_spread(ctx, grad), *[None] * (1 + _SHARED)


def _backwards_gradients(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
    return _aligned(ctx, *grads), *[None] * (3 + _SHARED)


when_tracked(roi_align, as_node(roi_align, _remember_forward, _forwards_gradients, _aligned))
when_tracked(
    roi_align_backward,
    as_node(roi_align_backward, _remember_backward, _backwards_gradients, _spread),
)
