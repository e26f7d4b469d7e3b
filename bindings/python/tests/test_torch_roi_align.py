"""cullkit.torch.roi_align against torchvision, and under PyTorch's transforms and compilers."""

from functools import partial

import cullkit
import cullkit.torch as ours
import numpy as np
import pytest
import torch
from roi_formulas import BOXES, BY_IMAGE, CANONICAL, IMAGE_SHAPE, LEVELS, ROIS, SCALES, SIZE, X
from test_torch_derivatives import TRANSFORMS
from torch._dynamo import compiled_autograd
from torch._subclasses import FakeTensorMode
from torch.testing import assert_close
from torch.utils._pytree import tree_map
from torch_support import Recorder, assert_same, layouts, leaf, theirs, with_gradient
from torchvision.ops import MultiScaleRoIAlign


def on(device, arrays, dtype=torch.float64):
    return tree_map(lambda each: torch.tensor(each).to(device, dtype), arrays)


def pyramid(levels, boxes):
    return ours.roi_align(levels, boxes, SIZE, SCALES, 2, **CANONICAL)


def their_pyramid(levels, boxes):
    named = {str(number): level for number, level in enumerate(levels)}
    pooler = MultiScaleRoIAlign(list(named), SIZE, 2, canonical_scale=40, canonical_level=3)
    return pooler(named, boxes, [IMAGE_SHAPE] * len(boxes))


def with_gradients(function, levels, *others):
    levels = list(map(leaf, levels))
    result = function(levels, *others)
    return result, *torch.autograd.grad(result.sin().sum(), levels)


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("ratio", [-1, 2])
@pytest.mark.parametrize("boxes", [ROIS, BY_IMAGE], ids=["numbered", "list"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_values_and_gradients_are_torchvisions(device, dtype, boxes, ratio, aligned):
    x, boxes = on(device, (X, boxes), dtype)
    options = {"output_size": SIZE, "spatial_scale": 0.25, "sampling_ratio": ratio}
    mine, peer = (
        with_gradient(partial(module.roi_align, boxes=boxes, **options, aligned=aligned), x)
        for module in (ours, theirs)
    )
    assert_same(mine, peer, **{"atol": 1e-4, "rtol": 0} if dtype == torch.float32 else {})


def test_the_defaults_are_torchvisions(device):
    x, boxes = on(device, (X, ROIS))
    assert_same(ours.roi_align(x, boxes, 2), theirs.roi_align(x, boxes, 2))


def test_levels_are_multi_scale_roi_align(device):
    given = on(device, (LEVELS, BY_IMAGE))
    assert_same(with_gradients(pyramid, *given), with_gradients(their_pyramid, *given))


def test_the_usual_pyramid_has_torchvisions_levels(device):
    """Each level holds its own number. Some boxes are exactly on the line between two levels."""
    levels = {
        str(n): torch.full((1, 1, 256 >> n, 256 >> n), n, device=device).float() for n in range(4)
    }
    sides = torch.tensor([0, 1, 111.9, 112, 223.9, 224, 447.9, 448, 896, 1000], device=device)
    boxes = [torch.stack([0 * sides, 0 * sides, sides, sides], 1)]
    expected = MultiScaleRoIAlign(list(levels), 1, 2)(levels, boxes, [(1024, 1024)])
    for module in (ours, cullkit):
        assert_same(module.roi_align(levels, boxes, 1, [1 / 4, 1 / 8, 1 / 16, 1 / 32], 2), expected)


def test_each_gradient_is_in_its_levels_memory_format(device):
    levels, boxes = on(device, (LEVELS, BY_IMAGE))
    expected = with_gradients(pyramid, levels, boxes)
    for last in ({0, 1, 2}, {1}):
        given = [
            level.contiguous(memory_format=torch.channels_last) if number in last else level
            for number, level in enumerate(levels)
        ]
        found = with_gradients(pyramid, given, boxes)
        assert found[0].is_contiguous() and layouts(found[1:]) == layouts(given)
        assert_close(found, expected, rtol=0, atol=0)


def test_only_levels_get_gradients(device):
    levels, boxes = on(device, (LEVELS, ROIS))
    assert not pyramid(levels, leaf(boxes)).requires_grad
    expected = with_gradients(pyramid, levels, boxes)[2]
    pyramid(
        [levels[0], levels[1].requires_grad_(), levels[2]], boxes.requires_grad_()
    ).sin().sum().backward()
    assert_close(levels[1].grad, expected, rtol=0, atol=0)
    assert boxes.grad is None


def test_no_boxes_give_a_gradient_of_zero(device):
    levels, boxes = on(device, (LEVELS, [BOXES[:0]] * 3))
    result, *gradients = with_gradients(pyramid, levels, boxes)
    assert result.shape == (0, 5, *SIZE)
    assert_same(gradients, list(map(torch.zeros_like, levels)))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_autocast_is_torchvisions(device, dtype):
    x, boxes = on(device, X, dtype), on(device, BY_IMAGE, torch.float32)
    with torch.autocast(device.type):
        mine, peer = (
            with_gradient(lambda x, m=module: m.roi_align(x, boxes, SIZE, 0.25), x)
            for module in (ours, theirs)
        )
    tolerance = max(1e-4, 4 * torch.finfo(dtype).eps)
    assert_same(mine, peer, rtol=tolerance, atol=tolerance)


def small_case(device):
    """A function of two levels, the same function as a matrix, and an input."""
    boxes = on(device, np.float32([[1, 0.5, 0, 2, 1.5], [0, 0, 1, 4, 4], [0, -1, 1, 1, 2]]))

    def mine(x):
        levels = [x, x[..., ::2, ::2] * 2]
        return ours.roi_align(levels, boxes, (1, 2), [1, 0.5], canonical_size=24)

    x = torch.randn(2, 1, 3, 4, dtype=torch.float64, device=device)
    units = torch.eye(24, dtype=x.dtype, device=device).view(24, *x.shape)
    matrix = torch.stack(list(map(mine, units)), -1)
    return mine, lambda x: matrix @ x.flatten(), x


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms_are_those_of_its_matrix(device, name):
    mine, matrix, x = small_case(device)
    assert_close(TRANSFORMS[name](mine, x), TRANSFORMS[name](matrix, x))


def test_derivatives_are_the_finite_differences(device):
    mine, _, x = small_case(device)
    assert torch.autograd.gradcheck(mine, leaf(x), fast_mode=True, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(mine, leaf(x), fast_mode=True, check_fwd_over_rev=True)


@pytest.mark.parametrize("name", ["jvp", "vmap of grad", "hessian"])
def test_compiled_transforms(device, name):
    mine, matrix, x = small_case(device)
    compiled = torch.compile(
        lambda x: TRANSFORMS[name](mine, x), fullgraph=True, backend="aot_eager"
    )
    assert_close(compiled(x), TRANSFORMS[name](matrix, x))


def test_compiled_autograd(device):
    mine, matrix, x = small_case(device)
    loss = mine(x.requires_grad_()).sin().sum()
    with compiled_autograd._enable(torch.compile(backend="eager")):
        loss.backward()
    assert_close(x.grad, TRANSFORMS["grad"](matrix, x))


@pytest.mark.parametrize("samples", [2, 1, 0])
@pytest.mark.parametrize("axes", [(0, None, None), (None, 0, None), (0, None, 0), (0, 0, 0)])
def test_vmap(device, axes, samples):
    x, boxes = on(device, (np.stack([X, -X]), np.stack([BOXES, BOXES + 3]).reshape(2, 3, 4, 4)))
    mapped = list(
        zip((x, boxes, torch.tensor([[4, 0, 1], [2, 3, 4]]).to(device)), axes, strict=True)
    )

    def run(x, boxes, counts):
        return ours.roi_align(x, boxes, SIZE, 0.25, counts=counts)

    expected = [run(*[each[n if axis == 0 else 0] for each, axis in mapped]) for n in (0, 1)]
    given = [each[:samples] if axis == 0 else each[0] for each, axis in mapped]
    assert_close(torch.vmap(run, axes)(*given), torch.stack(expected)[:samples])


def test_the_operators_keep_their_promises(device):
    levels, boxes, padded = on(device, (LEVELS, BY_IMAGE, BOXES.reshape(3, 4, 4)))
    levels[1] = levels[1].contiguous(memory_format=torch.channels_last)
    with Recorder() as recorder:
        with_gradients(pyramid, levels, boxes)
        with_gradient(lambda x: ours.roi_align(x, padded, 2, counts=[1, 2, 3]), levels[0])
    assert len(recorder.calls) == 4
    for function, (first, *rest) in recorder.calls:
        torch.library.opcheck(function, (tree_map(leaf, first), *rest))


def test_compiled(device):
    levels, boxes = on(device, (LEVELS, BY_IMAGE))
    levels = [level.contiguous(memory_format=torch.channels_last) for level in levels]
    compiled = torch.compile(pyramid, fullgraph=True)
    assert_same(with_gradients(compiled, levels, boxes), with_gradients(pyramid, levels, boxes))


def test_one_graph_serves_any_lengths(device):
    levels = on(device, LEVELS)
    compiled = torch.compile(pyramid, fullgraph=True, dynamic=True, backend="aot_eager")
    for step, lengths in enumerate([(2, 7, 9), (4, 2, 3), (11, 3, 3)]):
        boxes = on(device, [BOXES[:length] for length in lengths])
        with torch._dynamo.config.patch(error_on_recompile=step > 0):
            found = with_gradients(compiled, levels, boxes)
        assert_same(found, with_gradients(pyramid, levels, boxes))


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_graph_has_derivatives(device, strict):
    class Head(torch.nn.Module):
        def forward(self, levels, boxes):
            return pyramid(levels, boxes)

    given = on(device, (LEVELS, BY_IMAGE))
    graph = torch.export.export(Head(), given, strict=strict).module()
    assert_same(with_gradients(graph, *given), with_gradients(pyramid, *given))


@pytest.mark.parametrize("boxes", [ROIS, BY_IMAGE, BOXES.reshape(3, 4, 4), ROIS[:0]])
def test_fake_tensors(device, boxes):
    given = on(device, (LEVELS, boxes))
    with FakeTensorMode() as mode:
        fakes = with_gradients(pyramid, *tree_map(mode.from_tensor, given))
    assert layouts(fakes) == layouts(with_gradients(pyramid, *given))


def test_everyday_forms():
    levels, boxes = on("cpu", (LEVELS, BY_IMAGE))
    expected, named = pyramid(levels, boxes), dict(enumerate(levels))
    for given, size, scales in (
        (tuple(levels), torch.Size(SIZE), tuple(SCALES)),
        (named, np.array(SIZE), np.float32(SCALES)),
        (named.values(), list(np.int32(SIZE)), torch.tensor(SCALES)),
    ):
        found = ours.roi_align(given, tuple(boxes), size, scales, np.int64(2), **CANONICAL)
        assert_same(found, expected)
    assert_same(pyramid(levels, [boxes[0], torch.empty(0), boxes[2]]), expected)


@pytest.mark.parametrize("place", ["cpu", "meta"])
def test_refusals(place):
    levels, boxes = on(place, (LEVELS, BY_IMAGE))
    for given, words in (
        ((levels, boxes[:2]), "boxes: expected a list with a tensor for each of 3 images, got 2"),
        ((levels, [each[:, :3] for each in boxes]), r"boxes\[0\]: expected shape \[K, 4\]"),
        ((levels, boxes[0]), "boxes: expected"),
        ((levels, ROIS), "boxes: expected a tensor"),
        ((X, boxes), "input: expected a tensor"),
        (([], boxes), "input: expected a level or more"),
        ((levels[:2], boxes), "spatial_scale: expected 2, one for each level, got 3"),
        (([*levels[:2], levels[2][:, 1:]], boxes), r"input\[2\]: expected"),
    ):
        with pytest.raises(RuntimeError, match=f"^{words}") as caught:
            pyramid(*given)
        assert isinstance(caught.value, cullkit.Error)
