"""cullkit.torch's detect and peaks give the plain package's results, however they are run."""

import cullkit
import cullkit.torch as ours
import pytest
import torch
from head_forms import FRAMES, every_form, tensors_on
from torch._subclasses import FakeTensorMode
from torch.utils._pytree import tree_map
from torch_support import assert_same, layouts, opcheck


class Model(torch.nn.Module):
    def forward(self, given):
        return every_form(ours, given)


def check(run, given):
    assert_same(list(run(given)), every_form(cullkit, given), rtol=0, atol=0)


def test_eagerly(device):
    check(Model(), tensors_on(device))


def test_the_operators_keep_their_promises(device):
    opcheck(lambda: Model()(tensors_on(device)))


def test_compiled(device):
    compiled = torch.compile(Model(), fullgraph=True)
    for seed in (0, 1):
        check(compiled, tensors_on(device, seed))


def test_compiled_with_dynamic_shapes(device):
    compiled = torch.compile(Model(), fullgraph=True, dynamic=True, backend="aot_eager")
    for images in (3, 5):
        check(compiled, tensors_on(device, images=images))


@pytest.mark.parametrize("strict", [False, True])
def test_exported(device, strict):
    exported = torch.export.export(Model(), (tensors_on(device),), strict=strict)
    check(exported.module(), tensors_on(device, 1))


def test_fake_tensors(device):
    given = tensors_on(device)
    with FakeTensorMode() as mode:
        fakes = Model()(tree_map(mode.from_tensor, given))
    assert layouts(fakes) == layouts(every_form(cullkit, given))


def test_a_frame_for_each_image(device):
    def boxes(module, head):
        return module.detect(head, **FRAMES).boxes

    head, compiled = (
        tensors_on(device)["head"],
        torch.compile(boxes, fullgraph=True, backend="eager"),
    )
    assert_same([boxes(ours, head), compiled(ours, head)], [boxes(cullkit, head)] * 2)


def test_under_vmap(device):
    def run(head):
        return ours.detect(head).indices, ours.peaks(head[0], 4)[1]

    samples = [tensors_on(device, seed)["head"] for seed in (0, 1)]
    stacked = tree_map(lambda *each: torch.stack(each), *samples)
    assert_same(
        torch.vmap(run)(stacked), tree_map(lambda *each: torch.stack(each), *map(run, samples))
    )


@pytest.mark.parametrize("place", ["cpu", "meta"])
def test_refusals(place):
    head = tensors_on(place)["head"]
    with pytest.raises(RuntimeError, match=r"head\[1\]: expected 18 channels"):
        ours.detect([head[0], head[1][:, 1:]])
    with pytest.raises(RuntimeError, match="iou_threshold: .* suppression='fast'"):
        ours.detect(head, iou_threshold=None, suppression="fast")
    with pytest.raises(cullkit.ArgumentError, match="quantization: expected a positive scale"):
        ours.detect(head, quantization=(0, 0))
    with pytest.raises(RuntimeError, match="kernel: expected an odd"):
        ours.peaks(head[0], 5, 2)
