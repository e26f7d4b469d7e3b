"""detect, NMS, sort and top-k as custom calls of XLA, for `jit`, `vmap` and `shard_map`.

They take the arguments of their namesakes in `cullkit`, but for `out` and `workspace`. They run on
XLA's own stream and memory, and never wait. Importing this module imports JAX.
"""

from . import _pytrees  # noqa: F401
from ._functions import argsort, detect, nms_padded, sort, topk

__all__ = ["argsort", "detect", "nms_padded", "sort", "topk"]
