"""The drop-ins under torch.jit.script and torch.jit.trace."""

import pickle

import cullkit.torch as ours
import pytest
import torch
from torch_calls import MODULES
from torch_support import (
    assert_same,
    needs_torchscript,
    random_boxes,
    reloaded_script,
    theirs,
    with_gradient,
)

pytestmark = [needs_torchscript, pytest.mark.filterwarnings("ignore")]


@pytest.mark.parametrize("traced", [False, True], ids=["script", "trace"])
@pytest.mark.parametrize("kind", MODULES)
def test_a_saved_module_serves_other_sizes(device, kind, traced):
    module = kind()
    made = torch.jit.trace(module, kind.inputs(0, device)) if traced else torch.jit.script(module)
    loaded = reloaded_script(made)
    for grown in range(3):
        given = kind.inputs(grown, device)
        assert_same(loaded(*given), module(*given), rtol=0, atol=0)


def test_every_drop_in_scripts_alone_and_pickles():
    for name in vars(theirs):
        function = getattr(ours, name)
        assert "cullkit::" in str(torch.jit.script(function).inlined_graph), name
        assert pickle.loads(pickle.dumps(function)).__code__ is function.__code__


def test_a_drop_in_as_an_attribute(device):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.suppress = ours.nms

        def forward(self, boxes, scores):
            return self.suppress(boxes, scores, 0.3)

    given = random_boxes(40, device=device), torch.rand(40, device=device)
    assert_same(torch.jit.script(Model())(*given), theirs.nms(*given, 0.3))


def test_a_script_has_gradients(device):
    def run(x):
        regions = ours.roi_align({"only": x}, [x.new_ones(1, 4).cumsum(1)], 4)
        return ours.topk(ours.avg_pool2d(ours.max_pool2d(regions, 2), 1), 1).values

    x = torch.rand(1, 2, 6, 6, device=device)
    assert_same(with_gradient(torch.jit.script(run), x), with_gradient(run, x))


def test_a_trace_follows_a_kernel_as_wide_as_its_input(device):
    def run(x):
        return ours.avg_pool2d(x, x.shape[2:]), ours.adaptive_max_pool2d(x, (None, 2))

    traced = torch.jit.trace(run, torch.rand(1, 2, 4, 5, device=device))
    x = torch.rand(2, 2, 7, 6, device=device)
    assert_same(traced(x), run(x))


def test_a_trace_takes_an_images_shape_for_masks(device):
    def run(image):
        return ours.paste_masks(image[:, :4, :4], image.new_tensor([[1, 1, 6, 5]]), image.shape[1:])

    image = torch.rand(1, 7, 9, device=device)
    assert_same(torch.jit.trace(run, image)(1 - image), run(1 - image))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("max_pool2d", ([2, 2, 2],), "kernel_size: expected one value or 2"),
        ("max_pool2d", (2, 2, 0, 1, False, True), "return_indices: expected a constant"),
        ("avg_pool2d", (2, 0), "stride"),
        ("avg_pool1d", (2,), "input: expected 2 or 3 axes, got 4"),
        ("sort", (0, False, True, 1), "axis: expected either this or dim"),
        ("roi_align", ([torch.ones(1, 4)], 2), "a tensor for each of 2 images, got 1"),
        ("roi_align", ([torch.ones(1, 4), torch.ones(1, 5)], 2), r"boxes\[1\]: expected shape"),
    ],
)
def test_a_script_names_a_bad_argument(name, arguments, message):
    with pytest.raises((torch.jit.Error, RuntimeError), match=message):
        torch.jit.script(getattr(ours, name))(torch.ones(2, 1, 4, 4), *arguments)
