"""masks and paste_masks. No result tracks gradients."""

from typing import Any

import torch
from torch import Tensor

from .. import _masks as masking
from .._declaration import Arguments
from .._letterbox import ImageSizes, read_sides
from ._derived import Carried, derive, rows_of
from ._plain_values import pack_counts, pack_per_image
from ._tracing import is_tracing


def _fake_masks(arguments: Arguments) -> list[Tensor]:
    boxes, form, (height, width) = arguments["boxes"], arguments["format"], arguments["shape"]
    *batch, count = rows_of(boxes)
    planes = batch if form == "labels" else [*batch, count]
    shape = *planes, height, (width + 7) // 8 if form == "bits" else width
    return [boxes.new_empty(shape, dtype=getattr(torch, masking.DTYPES[form]))]


def _only(tensors: list[Tensor]) -> Tensor:
    return tensors[0]


def _pack_shape(value: Any, name: str) -> Any:
    """The sides in a list may be symbolic. In `torch.jit.trace` they become constants."""
    is_kept = isinstance(value, (list, tuple)) and not is_tracing()
    return value if is_kept else read_sides(value, name, least=0)


def _pack_pairs(prototypes: Tensor, value: Any) -> Tensor | None:
    return pack_per_image(prototypes, value.plain if isinstance(value, ImageSizes) else value)


_SHAPE = Carried(lambda value: _pack_shape(value, "shape"))

masks = derive(
    masking.masks,
    fake=_fake_masks,
    to_tensors=lambda result: [result],
    from_tensors=_only,
    required="prototypes coefficients boxes shape",
    carried={
        "shape": _SHAPE,
        "network_shape": Carried(lambda value: _pack_shape(value, "network_shape")),
        **dict.fromkeys(("scale", "offset", "clip"), Carried(_pack_pairs)),
        "counts": Carried(lambda prototypes, counts: pack_counts(prototypes, counts)),
    },
)
paste_masks = derive(
    masking.paste_masks,
    fake=_fake_masks,
    to_tensors=lambda result: [result],
    from_tensors=_only,
    required="masks boxes shape",
    carried={"shape": _SHAPE, "counts": Carried(lambda masks, counts: pack_counts(masks, counts))},
)
