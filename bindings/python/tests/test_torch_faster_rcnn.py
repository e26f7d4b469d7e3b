"""A whole Faster R-CNN with cullkit's nms, batched_nms and roi_align, against the original.

The original scripts, and exports to ONNX with dynamo=False. It fails in torch.export.
"""

import collections
import contextlib
from unittest import mock

import cullkit.torch as ours
import pytest
import torch
from onnx_support import to_onnx
from torch.utils._pytree import tree_leaves
from torch_support import Recorder, needs_torchscript, reloaded_script
from torchvision import ops
from torchvision.models.detection import anchor_utils, faster_rcnn

pytestmark = pytest.mark.filterwarnings("ignore")


class Backbone(torch.nn.Module):
    out_channels = 8

    def __init__(self):
        super().__init__()
        self.fine, self.coarse = torch.nn.Conv2d(3, 8, 8, 8), torch.nn.Conv2d(8, 8, 2, 2)

    def forward(self, x):
        fine = self.fine(x)
        return {"fine": fine, "coarse": self.coarse(fine)}


@contextlib.contextmanager
def swapped():
    """TorchScript remembers what it compiled torchvision's functions to, so that is set aside."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.object(ops.boxes, "nms", ours.nms))
        stack.enter_context(mock.patch.object(ops.boxes, "batched_nms", ours.batched_nms))
        stack.enter_context(mock.patch.object(ops.poolers, "roi_align", ours.roi_align))
        if hasattr(torch.jit, "script"):
            stack.enter_context(mock.patch("torch.jit._state._jit_caching_layer", {}))
            types = torch.jit._recursive.ConcreteTypeStore()
            stack.enter_context(mock.patch("torch.jit._recursive.concrete_type_store", types))
        yield


@pytest.fixture
def case(device):
    """The model, two batches of images, and the original's detections in the second."""
    model = faster_rcnn.FasterRCNN(
        Backbone(),
        min_size=128,
        max_size=160,
        rpn_anchor_generator=anchor_utils.AnchorGenerator([[32], [128]], [[0.5, 1, 2]] * 2),
        rpn_post_nms_top_n_test=30,
        box_roi_pool=ops.MultiScaleRoIAlign(["fine", "coarse"], 3, 2, canonical_scale=64),
        box_head=faster_rcnn.TwoMLPHead(8 * 3 * 3, 16),
        box_predictor=faster_rcnn.FastRCNNPredictor(16, 4),
    )
    # Scores far apart keep their order under another runtime's rounding.
    torch.nn.init.normal_(model.rpn.head.cls_logits.weight, std=10)
    torch.nn.init.normal_(model.roi_heads.box_predictor.cls_score.weight, std=2)
    model = model.eval().requires_grad_(False).to(device)
    example, images = ([*torch.rand(2, 3, 128, 160).to(device)] for _ in range(2))
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        expected = model(images)
        for found in expected:
            assert 10 < len(found["boxes"]) < 90  # of 30 proposals with 3 classes each
            assert len(found["labels"].unique()) > 1
        with swapped():
            yield model, example, images, expected


def assert_detects(found, expected):
    torch.testing.assert_close(tree_leaves(found), tree_leaves(expected), rtol=0, atol=1e-3)


def counted_calls(run, images):
    with Recorder() as recorder:
        results = run(images)
    return results, collections.Counter(function.name() for function, _ in recorder.calls)


CALLS = {"cullkit::nms": 4, "cullkit::roi_align": 2}  # 2 images in 2 stages, and 2 levels


def test_eagerly(case):
    model, _, images, expected = case
    found, calls = counted_calls(model, images)
    assert_detects(found, expected)
    assert calls == CALLS


@needs_torchscript
def test_scripted_and_saved(case):
    model, _, images, expected = case
    (_, found), calls = counted_calls(reloaded_script(torch.jit.script(model)), images)
    assert_detects(found, expected)
    assert calls == CALLS


def test_in_onnxruntime(case):
    model, example, images, expected = case
    exported = to_onnx(model, (example,), False, opset_version=11)
    assert_detects(exported(images), expected)
    nodes = collections.Counter(node.op_type for node in exported.model.graph.node)
    assert nodes["NonMaxSuppression"] == nodes["Unique"] == 4  # only cullkit's has a Unique
    assert nodes["RoiAlign"] == 2
