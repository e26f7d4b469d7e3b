"""Derivatives in both modes and vmap, against PyTorch's."""

from functools import partial

import cullkit
import cullkit.torch as ours
import pytest
import torch
from torch import func
from torch._dynamo import compiled_autograd
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch_support import leaf, random_boxes, theirs


def pooled(name, *arguments):
    return lambda module, x: getattr(module, name)(x, *arguments)


def unpooled(axes):
    def run(module, x):
        values, indices = getattr(module, f"max_pool{axes}d")(x, 2, return_indices=True)
        return getattr(module, f"max_unpool{axes}d")(values.sin(), indices, 2)

    return run


def overlaps(module, x):
    boxes = torch.cat([x[..., :2], x[..., :2] + 2 + x[..., 2:].abs()], -1)
    return module.box_iou(boxes[:2], boxes[2:])


SHAPES = {1: (2, 2, 4), 2: (2, 4, 4), 3: (1, 2, 2, 2, 4)}
POOLS = {
    "max_pool": (2, 1, 1),
    "avg_pool": (2, 1, 1),
    "adaptive_max_pool": (3,),
    "adaptive_avg_pool": (3,),
}
CASES = {
    **{
        f"{name}{axes}d": (shape, pooled(f"{name}{axes}d", *arguments))
        for name, arguments in POOLS.items()
        for axes, shape in SHAPES.items()
    },
    **{f"max_unpool{axes}d": (shape, unpooled(axes)) for axes, shape in SHAPES.items()},
    "topk": ((4, 3), lambda module, x: module.topk(x, 2, 0).values),
    "sort": ((3, 4), lambda module, x: module.sort(x.T, descending=True).values),
    "sort of a scalar": ((), lambda module, x: module.sort(x).values),
    "topk of a scalar": ((), lambda module, x: module.topk(x, 1).values),
    "box_iou": ((5, 4), overlaps),
}
ONE_OF_EACH = ["max_pool2d", "avg_pool1d", "max_unpool2d", "topk", "sort", "box_iou"]


def total(f):
    return lambda x: f(x).sin().sum()


def directional(f):
    return lambda x: func.jvp(f, (x,), (x.cos(),))[1]


def pulled_back(f, x):
    result, pull = func.vjp(f, x)
    return pull(result.cos())


def with_dual(f, x):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(f(forward_ad.make_dual(x, x.cos()))).tangent


def backward_of_dual(f, x):
    return with_dual(lambda x: torch.autograd.grad(total(f)(x), x, create_graph=True)[0], leaf(x))


def samples(x):
    return torch.stack([x, -x, x.sin()], -1)


TRANSFORMS = {
    "jvp": lambda f, x: directional(f)(x),
    "dual": with_dual,
    "vjp": pulled_back,
    "grad": lambda f, x: func.grad(total(f))(x),
    "jacfwd": lambda f, x: func.jacfwd(f)(x),
    "jacrev": lambda f, x: func.jacrev(f)(x),
    "vmap": lambda f, x: func.vmap(f, -1)(samples(x)),
    "hessian": lambda f, x: func.hessian(total(f))(x),
    "jvp of jvp": lambda f, x: directional(directional(f))(x),
    "grad of jvp": lambda f, x: func.grad(total(directional(f)))(x),
    "grad of grad": lambda f, x: func.grad(total(func.grad(total(f))))(x),
    "jvp of jvp of grad": lambda f, x: directional(directional(func.grad(total(f))))(x),
    "vmap of grad": lambda f, x: func.vmap(func.grad(total(f)), -1)(samples(x)),
    "grad of vmap": lambda f, x: func.grad(total(func.vmap(f, -1)))(samples(x)),
    "jvp of vmap": lambda f, x: directional(func.vmap(f, -1))(samples(x)),
    "vmap of vmap": lambda f, x: func.vmap(func.vmap(f, -1), -1)(samples(samples(x))),
    "backward of jvp": lambda f, x: torch.autograd.grad(total(directional(f))(y := leaf(x)), y),
    "backward of dual": backward_of_dual,
    "grad past no_grad": lambda f, x: func.grad(
        lambda x: directional(torch.no_grad()(f))(x).sum() + x.sum()
    )(x),
    "functionalize": lambda f, x: func.functionalize(f)(x),
}


def case(name, device):
    shape, run = CASES[name]
    x = torch.randn(shape, dtype=torch.float64, device=device)
    return partial(run, ours), partial(run, theirs), x


def test_known_derivatives(device):
    x = torch.tensor([[[1.0, 5], [3, 2]]], device=device)
    tangent = torch.tensor([[[10.0, 20], [30, 40]]], device=device)
    assert func.jvp(lambda x: ours.max_pool2d(x, 2), (x,), (tangent,))[1].item() == 20
    assert func.jvp(lambda x: ours.avg_pool2d(x, 2), (x,), (tangent,))[1].item() == 25
    assert func.grad(lambda x: ours.max_pool2d(x, 2).sum())(x).tolist() == [[[0, 1], [0, 0]]]


@pytest.mark.filterwarnings("ignore:There is a performance drop")  # of PyTorch's own operators
@pytest.mark.parametrize("name", CASES)
def test_transforms_are_pytorchs(device, name):
    mine, peer, x = case(name, device)
    for label, transform in TRANSFORMS.items():
        assert_close({label: transform(mine, x)}, {label: transform(peer, x)})


@pytest.mark.parametrize("name", CASES)
def test_derivatives_are_the_finite_differences(device, name):
    mine, _, x = case(name, device)
    assert torch.autograd.gradcheck(
        mine, leaf(x), fast_mode=True, check_forward_ad=True, check_batched_grad=True,
        check_batched_forward_grad=True,
    )  # fmt: skip
    assert torch.autograd.gradgradcheck(
        mine, leaf(x), fast_mode=True, check_fwd_over_rev=True, check_batched_grad=True
    )


def everything(module, x):
    """Reaches every differentiable operator from a [2, 4, 4]."""
    parts = [CASES[name][1](module, x) for name in ONE_OF_EACH[:4]]
    parts += [module.sort(x).values, overlaps(module, x[0])]
    return torch.cat([part.flatten() for part in parts])


@pytest.mark.parametrize(
    ("transform", "backend"),
    [
        ("jvp", "inductor"),
        ("dual", "eager"),
        *((each, "aot_eager") for each in ("dual", "jacfwd", "vmap of grad", "hessian")),
    ],
)
def test_compiled_transforms(device, transform, backend):
    x = torch.randn(2, 4, 4, dtype=torch.float64, device=device)

    def run(module, x):
        return TRANSFORMS[transform](lambda x: everything(module, x), x)

    compiled = torch.compile(lambda x: run(ours, x), fullgraph=True, backend=backend)
    assert_close(compiled(x), run(theirs, x))


def test_compiled_autograd(device):
    mine, peer, x = case("max_unpool2d", device)
    loss = total(mine)(x.requires_grad_())
    with compiled_autograd._enable(torch.compile(backend="eager")):
        loss.backward()
    assert_close(x.grad, func.grad(total(peer))(x))


def test_an_exported_graph_has_derivatives(device):
    class Network(torch.nn.Module):
        def forward(self, x):
            return everything(ours, x)

    x = torch.randn(2, 4, 4, dtype=torch.float64, device=device)
    graph = torch.export.export(Network(), (x,)).module()
    assert "cullkit.max_pool.default" in graph.code
    for name in ("jvp", "dual", "grad"):
        transform = TRANSFORMS[name]
        assert_close(transform(graph, x), transform(partial(everything, theirs), x))


def test_the_input_may_change_before_backward(device):
    x = torch.randn(1, 4, 4, device=device, requires_grad=True)

    def gradient(module):
        changed = x * 1
        loss = module.topk(changed, 2).values.sum() + module.sort(changed).values[0, 0, 0]
        changed.zero_()
        return torch.autograd.grad(loss, x)

    assert_close(gradient(ours), gradient(theirs))


def test_indices_and_detections_track_nothing(device):
    def results(head):
        boxes, scores = head[0, :4].T, head[0, 4]
        return [
            ours.max_pool1d(head, 2, return_indices=True)[1],
            ours.topk(head, 2).indices,
            ours.argsort(head),
            ours.nms(boxes, scores, 0.5),
            *ours.nms_padded(boxes, scores, 0.5),
            ours.detect(head).boxes,
            ours.detect(head).scores,
        ]

    head = torch.rand(1, 6, 20, device=device, requires_grad=True)
    with forward_ad.dual_level():
        for result in results(forward_ad.make_dual(head, torch.ones_like(head))):
            assert not result.requires_grad
            assert forward_ad.unpack_dual(result).tangent is None


@pytest.mark.parametrize("images", [(), (2,)])
@pytest.mark.parametrize("valid", [None, "counts", "mask"])
def test_vmap_of_nms_padded(device, images, valid):
    boxes, scores = random_boxes(*images, 30, device=device), torch.rand(3, *images, 30).to(device)
    counts = torch.randint(30, (3, *(images or (1,))), device=device)
    given = {None: scores, "counts": counts, "mask": scores > 0.3}[valid]

    def run(scores, given):
        return ours.nms_padded(boxes, scores, 0.3, valid=valid and given, return_suppressors=True)

    expected = [torch.stack(each) for each in zip(*map(run, scores, given), strict=True)]
    assert_close(list(func.vmap(run)(scores, given)), expected)


@pytest.mark.parametrize("count", [3, 0])
def test_vmap_of_detect(device, count):
    heads = torch.rand(3, 2, 6, 20, device=device)

    def run(head):
        return ours.detect(head, class_filter=[1], max_detections=5).boxes

    assert_close(func.vmap(run)(heads[:count]), torch.stack(list(map(run, heads)))[:count])


def test_vmap_of_only_the_indices(device):
    x, indices = torch.randn(2, 3, device=device), torch.rand(4, 2, 6).argsort()[..., :3].to(device)
    found = func.vmap(lambda indices: ours.max_unpool1d(x, indices, 2))(indices)
    assert_close(found, torch.stack([theirs.max_unpool1d(x, each, 2) for each in indices]))


def test_vmap_of_nms_names_the_padded_form(device):
    boxes, scores = random_boxes(2, 5, device=device), torch.rand(2, 5, device=device)
    for nms in (ours.nms, lambda boxes, scores, at: ours.batched_nms(boxes, scores, scores, at)):
        with pytest.raises(cullkit.Error, match="use nms_padded"):
            func.vmap(nms, (0, 0, None))(boxes, scores, 0.5)
