"""Each operator's lowering, which takes a `Graph` and then the operator's arguments."""

from collections.abc import Callable
from functools import partial
from typing import Any

from . import _iou, _nms, _pool, _roi_align, _sort
from ._graph import inexpressible

LOWERINGS: dict[str, Callable[..., Any]] = {
    lowering.__name__: lowering
    for lowering in (
        _iou.box_iou, _nms.nms, _roi_align.roi_align, _sort.argsort, _sort.sort, _sort.topk,
        _pool.avg_pool, _pool.max_pool, _pool.max_pool_with_indices, _pool.max_unpool,
    )
}  # fmt: skip


def _refuse(name: str, *_: Any) -> None:
    raise inexpressible(name, "which has no such operator: call it on the exported model's results")


for _name in ("detect", "masks", "nms_padded", "paste_masks", "peaks"):
    LOWERINGS[_name] = partial(_refuse, _name)
