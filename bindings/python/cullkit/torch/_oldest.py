"""Refuses a PyTorch that is too old, before an import fails on something that it lacks."""

import torch

from .._errors import Error

OLDEST = (2, 6)  # the first where a rule for vmap works inside torch.func.grad


class TooOldError(Error, ImportError):
    """The installed PyTorch is older than `OLDEST`."""


if tuple(map(int, torch.__version__.split(".")[:2])) < OLDEST:
    raise TooOldError(
        f"cullkit.torch needs PyTorch {OLDEST[0]}.{OLDEST[1]} or later, got {torch.__version__}"
    )
