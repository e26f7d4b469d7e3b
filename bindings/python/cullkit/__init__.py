"""Exact, fast post-processing for object detectors, on NumPy, PyTorch, CuPy and JAX arrays.

Lists, tables and any other DLPack tensor work too. Results are in the framework and on the device
of the first argument, and on a GPU are computed on that framework's current stream. Every operator
takes `out`, arrays like its results to write into, and `workspace`, a vector of `workspace_size`
bytes. `cullkit.torch` has forms for autograd and `torch.compile`, and `cullkit.jax` for `jit`.
"""

from . import decode, onnx, tvm
from ._call import workspace_size
from ._detect import detect
from ._detections import Detections, ImageDetections
from ._errors import (
    ArgumentError,
    ArgumentTypeError,
    DeviceError,
    Error,
    InputWarning,
    OutOfMemoryError,
)
from ._frameworks.dlpack_array import DLPackArray
from ._letterbox import letterbox
from ._library import VERSION as __version__
from ._masks import masks, paste_masks
from ._nms import nms, nms_padded
from ._overlap import box_overlap
from ._peaks import peaks
from ._pool import (
    adaptive_avg_pool,
    adaptive_max_pool,
    avg_pool,
    global_avg_pool,
    global_max_pool,
    max_pool,
    max_unpool,
    pool_output_shape,
)
from ._pool_backward import (
    adaptive_avg_pool_backward,
    adaptive_max_pool_backward,
    avg_pool_backward,
    max_pool_backward,
    max_unpool_backward,
)
from ._roi_align import roi_align, roi_align_backward
from ._soft_nms import soft_nms
from ._sort import argsort, sort, topk
from ._threads import get_num_threads, set_num_threads

__all__ = [
    "ArgumentError",
    "ArgumentTypeError",
    "DLPackArray",
    "Detections",
    "DeviceError",
    "Error",
    "ImageDetections",
    "InputWarning",
    "OutOfMemoryError",
    "__version__",
    "adaptive_avg_pool",
    "adaptive_avg_pool_backward",
    "adaptive_max_pool",
    "adaptive_max_pool_backward",
    "argsort",
    "avg_pool",
    "avg_pool_backward",
    "box_overlap",
    "decode",
    "detect",
    "get_num_threads",
    "global_avg_pool",
    "global_max_pool",
    "letterbox",
    "masks",
    "max_pool",
    "max_pool_backward",
    "max_unpool",
    "max_unpool_backward",
    "nms",
    "nms_padded",
    "onnx",
    "paste_masks",
    "peaks",
    "pool_output_shape",
    "roi_align",
    "roi_align_backward",
    "set_num_threads",
    "soft_nms",
    "sort",
    "topk",
    "tvm",
    "workspace_size",
]
