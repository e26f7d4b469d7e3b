"""Custom operators with PyTorch's and torchvision's signatures, for autograd, compilers and export.

Importing this module imports PyTorch, and registers the operators under `torch.ops.cullkit`.
"""

from . import _oldest  # noqa: F401

# isort: split
from .._detections import Detections, ImageDetections
from . import _onnx, _pool_derivatives, _pytree  # noqa: F401
from ._boxes import batched_nms, nms, nms_padded
from ._detect import detect
from ._iou import box_iou
from ._masks import masks, paste_masks
from ._peaks import peaks
from ._pool import Pooling, with_own_attributes
from ._roi_align import roi_align
from ._sort import argsort, sort, topk
from ._tracing import HAS_TORCHSCRIPT

__all__ = [
    "adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d",
    "adaptive_max_pool1d", "adaptive_max_pool2d", "adaptive_max_pool3d",
    "argsort", "avg_pool1d", "avg_pool2d", "avg_pool3d", "batched_nms", "box_iou", "detect",
    "masks", "max_pool1d", "max_pool2d", "max_pool3d",
    "max_unpool1d", "max_unpool2d", "max_unpool3d",
    "nms", "nms_padded", "paste_masks", "peaks", "roi_align", "sort", "topk",
]  # fmt: skip

_1D, _2D, _3D = Pooling("L"), Pooling("HW"), Pooling("DHW")
max_pool1d = with_own_attributes(_1D.max_pool)
max_pool2d = with_own_attributes(_2D.max_pool)
max_pool3d = with_own_attributes(_3D.max_pool)
avg_pool1d = with_own_attributes(_1D.avg_pool)
avg_pool2d = with_own_attributes(_2D.avg_pool)
avg_pool3d = with_own_attributes(_3D.avg_pool)
max_unpool1d = with_own_attributes(_1D.max_unpool)
max_unpool2d = with_own_attributes(_2D.max_unpool)
max_unpool3d = with_own_attributes(_3D.max_unpool)
adaptive_max_pool1d = with_own_attributes(_1D.adaptive_max_pool)
adaptive_max_pool2d = with_own_attributes(_2D.adaptive_max_pool)
adaptive_max_pool3d = with_own_attributes(_3D.adaptive_max_pool)
adaptive_avg_pool1d = with_own_attributes(_1D.adaptive_avg_pool)
adaptive_avg_pool2d = with_own_attributes(_2D.adaptive_avg_pool)
adaptive_avg_pool3d = with_own_attributes(_3D.adaptive_avg_pool)

_pytree.register(Detections, "cullkit.Detections")
_pytree.register(ImageDetections, "cullkit.ImageDetections")
_onnx.register()
if HAS_TORCHSCRIPT:
    from . import _script

    _script.register(globals())
