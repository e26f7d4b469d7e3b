"""peaks. No result tracks gradients."""

import math

import torch
from torch import Tensor

from .. import _peaks as finding
from .._declaration import Arguments
from ._derived import as_tuple, computed_in, derive
from ._vmap import in_one_batch


def _fake_peaks(arguments: Arguments) -> list[Tensor]:
    heat, k = arguments["heat"], arguments["k"]
    shape = heat.shape[0], math.prod(heat.shape[1:]) if k is None else k
    return [
        heat.new_empty(shape, dtype=computed_in(heat)),
        heat.new_empty(shape, dtype=torch.int64),
        heat.new_empty(shape[:1], dtype=torch.int32),
    ]


peaks = derive(
    finding.peaks,
    fake=_fake_peaks,
    to_tensors=list,
    from_tensors=as_tuple,
    required="heat k",
    carried={},
    vmap=in_one_batch,
)
