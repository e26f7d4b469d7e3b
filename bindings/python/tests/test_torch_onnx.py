"""The drop-ins in both ONNX exporters, with onnxruntime's results."""

import importlib
import inspect
import itertools
import subprocess
import sys

import cullkit.torch as ours
import pytest
import torch
from cullkit.torch._imports import after_import
from onnx_support import EXPORTERS, to_onnx
from torch.utils._pytree import tree_leaves
from torch_calls import MODULES, Aligning, AligningLists, Pooling, Sorting, Suppressing
from torch_support import needs_torchscript, random_boxes

pytestmark = pytest.mark.filterwarnings("ignore")


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *given):
        return tree_leaves(self.function(*given))


def check(exported, module, given):
    torch.testing.assert_close(exported(*given), list(module(*given)), equal_nan=True)


def awkward_inputs(kind, device):
    given = kind.inputs(1, device)
    if kind is Suppressing:
        yield [each[:0] for each in given]
        yield given[0], given[1] * torch.nan, given[2]
        given[0][:3] = given[0][:3].roll(2, 1)
        given[0][3, 0], given[0][4, 2], given[0][5:7] = torch.nan, torch.inf, 1
        given[1][7:10] = torch.tensor([torch.nan, torch.inf, -torch.inf])
        yield given
    if kind in (Sorting, Pooling):
        yield [given[0][:0]]
    if kind is Aligning:
        yield given[0], given[1], given[2][:0], given[3]
    if kind is AligningLists:
        yield given[0], given[1][:0], given[2]


@EXPORTERS
@pytest.mark.parametrize("kind", MODULES)
def test_a_graph_serves_other_sizes(device, caplog, kind, dynamo):
    exported = to_onnx(kind(), kind.inputs(0, device), dynamo, kind.variable_axes)
    assert "signature" not in caplog.text  # onnxscript's complaint about a translation
    sizes = [kind.inputs(grown, device) for grown in range(3)]
    for given in (*sizes, *awkward_inputs(kind, device)):
        check(exported, kind(), given)


@needs_torchscript
@pytest.mark.parametrize("kind", [Suppressing, Sorting, Pooling])
def test_a_scripted_module(device, kind):
    script = torch.jit.script(kind())
    exported = to_onnx(script, kind.inputs(0, device), False, kind.variable_axes)
    check(exported, kind(), kind.inputs(1, device))


@pytest.mark.parametrize("kind", [Suppressing, Sorting, AligningLists, Pooling])
def test_the_oldest_opset_with_fixed_sizes(device, kind):
    exported = to_onnx(kind(), kind.inputs(0, device), False, opset_version=11)
    check(exported, kind(), kind.inputs(0, device))


@pytest.mark.parametrize("opset", [17, 20])  # onnxruntime has another AveragePool from 19
def test_every_small_window(opset):
    def pools(x):
        for kernel, stride, padding, ceil in itertools.product((2, 3), (1, 2, 4), (0, 1), (0, 1)):
            window = (kernel, 2), (stride, 2), (padding, 0)
            yield ours.max_pool2d(x, *window, (2, 1), bool(ceil))
            yield ours.avg_pool2d(x, *window, bool(ceil), True)
            yield ours.avg_pool2d(x, *window, bool(ceil), False, 3 if padding else None)

    module = Calling(lambda x: list(pools(x)))
    exported = to_onnx(module, (torch.rand(1, 2, 7, 5),), False, [[2, 3]], opset_version=opset)
    for height in range(5, 9):
        check(exported, module, [torch.randn(1, 2, height, height - 1)])


@EXPORTERS
def test_other_types(device, dynamo):
    def calls(boxes, close, x):
        labels = torch.where(close > 1, torch.nan, x.flatten()[:30] % 2)
        return [
            ours.nms(boxes.half(), close, 0.3),
            ours.batched_nms(boxes, x.flatten()[:30].int(), labels, 0.3),
            ours.box_iou(boxes.half(), boxes.half()),
            ours.box_iou(boxes.long(), boxes.int(), "cxcywh"),
            ours.box_iou(boxes.double(), boxes),
            ours.sort(close), ours.sort(x.long() + 2**60, 1), ours.topk(x.half(), 2),
            ours.argsort(x > 0), ours.sort(close[0]), ours.topk(close, 0),
            ours.max_pool2d(x.to(torch.int8), 2), ours.max_pool2d(x.double(), 2),
            ours.avg_pool2d(x.half(), 2), ours.adaptive_avg_pool2d(x.double(), 4),
            ours.roi_align(x.half(), [boxes], 2), ours.roi_align(x.double(), [boxes.int()], 2, 0.3),
        ]  # fmt: skip

    close = 1 + torch.randn(30, dtype=torch.float64) * 1e-12  # all equal in float32
    given = random_boxes(30), close, torch.randint(-9, 9, (1, 2, 6, 6)).float()
    given = tuple(each.to(device) for each in given)
    check(to_onnx(Calling(calls), given, dynamo), Calling(calls), given)


REFUSED = [
    ("boxes", lambda x: ours.nms(x[0, 0].double(), x[0, 0, 0], 0.5)),
    ("fmt", lambda x: ours.box_iou(*[x.flatten()[:10].view(2, 5)] * 2, "cxcywhr")),
    ("input", lambda x: ours.avg_pool2d(x.double(), 2)),
    ("input", lambda x: ours.max_pool2d(x.long(), 2)),
    ("output_size", lambda x: ours.adaptive_avg_pool2d(x, (0, 2))),
    ("kernel_size", lambda x: ours.max_pool2d(x, x.shape[2] - 1)),
    ("peaks", lambda x: ours.peaks(x, 2)),
    ("detect", lambda x: ours.detect(x.flatten(1).view(1, 8, -1)).boxes),
]


@pytest.mark.parametrize(
    ("dynamo", "name", "call"),
    [(False, *each) for each in REFUSED] + [(True, *REFUSED[-1])],
)
def test_what_onnx_cannot_express_is_named(dynamo, name, call):
    axes = [[2]] if name == "kernel_size" else None
    with pytest.raises(RuntimeError, match=f"{name}: cannot be exported to ONNX"):
        to_onnx(Calling(call), (torch.rand(1, 1, 4, 4),), dynamo, axes)


def test_aligned_needs_opset_16():
    with pytest.raises(RuntimeError, match="aligned: cannot be exported to ONNX, before opset 16"):
        to_onnx(Aligning(), Aligning.inputs(0, "cpu"), False, opset_version=15)


def test_importing_loads_no_exporter():
    script = """
import sys, torch
before = set(sys.modules)
import cullkit.torch
print({"onnx", "onnxscript", "torch.onnx", "torch._dynamo"} & set(sys.modules) - before)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_an_exporter_may_be_imported_before_or_after(tmp_path, monkeypatch):
    (tmp_path / "late_exporter.py").write_text("registry = []")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))

    def register():
        sys.modules["late_exporter"].registry.append("lowering")

    after_import("late_exporter", register)
    exporter = importlib.import_module("late_exporter")
    assert exporter.registry == ["lowering"]
    assert inspect.getsource(exporter).startswith("registry")
    after_import("late_exporter", register)
    assert sys.modules.pop("late_exporter").registry == ["lowering"] * 2
