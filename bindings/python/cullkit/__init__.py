"""Exact, fast post-processing for object detectors, on NumPy arrays and PyTorch tensors."""

from ._errors import ArgumentError, ArgumentTypeError, DeviceError, Error, OutOfMemoryError
from ._library import VERSION as __version__
from ._nms import nms, nms_padded
from ._sort import argsort, sort, topk

__all__ = [
    "ArgumentError",
    "ArgumentTypeError",
    "DeviceError",
    "Error",
    "OutOfMemoryError",
    "__version__",
    "argsort",
    "nms",
    "nms_padded",
    "sort",
    "topk",
]
