"""cullkit.torch against the functions that it replaces, eagerly and compiled."""

import runpy
from functools import partial

import cullkit
import cullkit.torch as ours
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional
from torch_support import leaf, opcheck, theirs, with_gradient

POOLS = [
    ("max_pool1d", (2, 3, 11), (3, 2, 1, 2, True, True)),
    ("max_pool2d", (2, 3, 8, 7), (3, 2, 1)),
    ("max_pool2d", (3, 5, 5), ((2, 2), [], 1, 1, True)),
    ("max_pool3d", (1, 2, 4, 5, 6), ((2, 3, 1),)),
    ("avg_pool1d", (3, 9), (3, 2, 1, True, False)),
    ("avg_pool2d", (2, 3, 8, 7), (3, (1, 2), 1, False, True, 5)),
    ("avg_pool3d", (1, 2, 4, 5, 6), (2,)),
    ("adaptive_max_pool1d", (2, 3, 9), (4, True)),
    ("adaptive_max_pool2d", (2, 3, 8, 7), ((None, 3),)),
    ("adaptive_avg_pool2d", (2, 3, 8, 7), (1,)),
    ("adaptive_avg_pool3d", (2, 4, 5, 6), ((3, 2, 4),)),
    ("topk", (4, 9, 2), (3, 1, False)),
    ("sort", (4, 9, 2), (1, True)),
]


def both(name, arguments):
    return (lambda x, m=module: getattr(m, name)(x, *arguments) for module in (ours, theirs))


def unpooled(module, x, **options):
    values, indices = module.max_pool2d(x, 2, return_indices=True)
    return module.max_unpool2d(values * 2, indices, 2, **options)


@pytest.mark.parametrize(("name", "shape", "arguments"), POOLS)
def test_values_and_gradients_are_pytorchs(device, name, shape, arguments):
    mine, peer = both(name, arguments)
    x = torch.randn(shape, device=device, dtype=torch.float64)
    torch.testing.assert_close(mine(x), peer(x))
    torch.testing.assert_close(with_gradient(mine, x), with_gradient(peer, x))
    assert torch.autograd.gradgradcheck(mine, leaf(x), fast_mode=True)
    opcheck(lambda: (mine(x), with_gradient(mine, x)))


@pytest.mark.parametrize("options", [{}, {"output_size": (2, 3, 7, 9)}])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_unpooling(device, layout, options):
    x = torch.randn(2, 3, 7, 9 if options else 8, dtype=torch.float64).to(
        device, memory_format=layout
    )
    mine, peer = (partial(unpooled, module, **options) for module in (ours, functional))
    torch.testing.assert_close(with_gradient(mine, x), with_gradient(peer, x))
    assert mine(x).stride() == peer(x).stride()
    assert torch.autograd.gradgradcheck(mine, leaf(x), fast_mode=True)
    opcheck(lambda: with_gradient(mine, x))


def test_pooling_compiles_for_any_size(device):
    def network(module, x):
        x = module.avg_pool2d(unpooled(module, module.max_pool2d(x, 3, 2, 1, 1, True)), 3, 1, 1)
        rows = module.adaptive_avg_pool2d(x, 3) + module.adaptive_max_pool2d(x, 3)
        return (ours if module is ours else torch).topk(rows.flatten(1), 4).values

    compiled = torch.compile(partial(network, ours), fullgraph=True, dynamic=True)
    for size in (19, 26):
        x = torch.randn(2, 5, size, size + 3).to(device, memory_format=torch.channels_last)
        torch.testing.assert_close(
            with_gradient(compiled, x), with_gradient(partial(network, functional), x)
        )


def test_nms_is_torchvisions(device, scene):
    boxes = torch.tensor(scene[0], device=device)
    scores, labels = torch.rand(600, device=device), torch.randint(3, (600,), device=device)

    def kept_boxes(module):
        return boxes[module.nms(boxes, scores, 0.4)], module.batched_nms(boxes, scores, labels, 0.4)

    expected = kept_boxes(theirs)
    torch.testing.assert_close(kept_boxes(ours), expected)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):  # for older versions
        torch.testing.assert_close(torch.compile(kept_boxes, fullgraph=True)(ours), expected)
    opcheck(lambda: kept_boxes(ours))


def test_padded_forms_are_the_packages(device, scene):
    boxes, scores = (torch.tensor(array, device=device).unflatten(0, (2, 300)) for array in scene)
    head = torch.cat([boxes.mT, torch.rand(2, 6, 300, device=device)], 1).requires_grad_()

    def results(module):
        found = (
            module.detect(head),
            module.detect(
                head, num_classes=4, multi_label=True, max_detections=None, max_candidates=90,
                class_filter=[0, 2], scale=(0.5, 2), offset=3, clip=[200, 300], return_extras=True,
            ),
            module.detect(head.mT[..., 4:].half(), boxes=boxes.double(), layout="channels_last"),
            module.detect(head, box_format="cxcywhr", scale=[0.5, 2], max_detections=7),
        )  # fmt: skip
        return (
            module.nms_padded(boxes, scores, 0.4, max_output=500),
            module.nms_padded(boxes[0], scores[0], 0.4, max_candidates=50, return_suppressors=True),
            [(f.boxes, f.scores, f.classes, f.indices, f.counts, f.extras) for f in found],
        )

    expected = results(cullkit)
    torch.testing.assert_close(results(ours), expected, rtol=0, atol=0)
    torch.testing.assert_close(
        torch.compile(results, fullgraph=True)(ours), expected, rtol=0, atol=0
    )
    opcheck(lambda: results(ours))


def test_compiled_into_a_cuda_graph(cuda):
    compiled = torch.compile(
        lambda head: ours.detect(head * 1).indices + 0, mode="reduce-overhead", fullgraph=True
    )
    for _ in range(4):
        head = torch.rand(2, 9, 3000, device=cuda)
        assert torch.equal(compiled(head), cullkit.detect(head).indices)


def test_an_old_pytorch_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.5.1+cu121")
    with pytest.raises(ImportError, match=r"needs PyTorch 2\.6 or later, got 2\.5\.1") as caught:
        runpy.run_path(ours._oldest.__file__, run_name="cullkit.torch._oldest")
    assert isinstance(caught.value, cullkit.Error)


def test_bad_input():
    with pytest.raises(cullkit.ArgumentError, match="input: expected axes NCHW or CHW"):
        ours.max_pool2d(torch.zeros(4, 4), 2)
    with pytest.raises(cullkit.ArgumentError, match="stride"):
        ours.avg_pool2d(torch.zeros(1, 4, 4), 2, 0)
    with pytest.raises(cullkit.ArgumentError, match="iou_threshold"):
        ours.nms(torch.zeros(1, 4), torch.zeros(1), 2.0)


TRACERS = [lambda function, x: make_fx(function)(x)]
if hasattr(torch.jit, "trace"):  # the newest PyTorch has dropped it
    TRACERS.append(torch.jit.trace)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("trace", TRACERS)
def test_a_trace_holds_the_call_or_is_refused(trace):
    x = torch.tensor([3.0, 1, 2])
    assert trace(lambda x: ours.topk(x, 1).indices, x)(-x).tolist() == [1]
    with pytest.raises(cullkit.ArgumentTypeError, match="use cullkit.torch"):
        trace(lambda x: cullkit.topk(x, 1)[1], x)


def test_a_numpy_mask_of_classes():
    head, mask = torch.rand(1, 7, 50), torch.tensor([False, False, True])
    expected = cullkit.detect(head, class_filter=mask).indices
    assert torch.equal(ours.detect(head, class_filter=mask.numpy()).indices, expected)
