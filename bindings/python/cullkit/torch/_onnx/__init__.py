"""Lowers the operators to standard ONNX, in both of PyTorch's exporters.

An exporter's registry is slow to import, and may need onnxscript. So each is given the lowerings
once something else has imported it.
"""

from .._imports import after_import
from .._tracing import HAS_TORCHSCRIPT


def _register_with_torchscript() -> None:
    from . import _torchscript

    _torchscript.register()


def _register_with_dynamo() -> None:
    from . import _dynamo

    _dynamo.register()


def register() -> None:
    if HAS_TORCHSCRIPT:
        after_import("torch.onnx", _register_with_torchscript)
    after_import("onnxscript.function_libs.torch_lib.registration", _register_with_dynamo)
