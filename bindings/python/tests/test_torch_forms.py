"""Strides, dtypes, autocast, argument forms and refusals, against PyTorch's."""

import itertools
import subprocess
import sys

import cullkit
import cullkit.torch as ours
import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.testing import assert_close
from torch.utils._pytree import tree_map_only
from torch_support import assert_same, layouts, leaf, random_boxes, theirs, with_gradient


def own_places(x, axes):
    plane = x.shape[-axes:]
    return torch.arange(plane.numel(), device=x.device).view(plane).expand(x.shape)


def pools(axes):
    """Every kind of call with that many spatial axes, as a function of a module and an input."""

    def call(name, *arguments, **options):
        return lambda module, x: getattr(module, f"{name}{axes}d")(x, *arguments, **options)

    return {
        "max": call("max_pool", 2, 1, 1),
        "max with indices": call("max_pool", 2, 1, 1, return_indices=True),
        "mean": call("avg_pool", 1),
        "adaptive max": call("adaptive_max_pool", 2, return_indices=True),
        "adaptive mean": call("adaptive_avg_pool", 2),
        "global mean": call("adaptive_avg_pool", 1),
        "unpool": lambda module, x: call("max_unpool", own_places(x, axes), 2)(module, x),
    }


def arrangements(shape, device):
    """Distinct values, with every axis as the fastest, dense or with gaps."""
    for fastest, step in itertools.product(range(len(shape)), (1, 2)):
        stored = torch.Size([*shape[:fastest], *shape[fastest + 1 :], shape[fastest] * step])
        values = torch.randperm(stored.numel()).to(device, torch.float32).view(stored)
        yield values[..., ::step].movedim(-1, fastest)


def faked(run, *tensors):
    with FakeTensorMode() as mode:
        return run(*map(mode.from_tensor, tensors))


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("leading", [(2, 3), (1, 3), (2, 1), (3,), (0, 3)])
def test_strides_of_pools(device, axes, leading):
    for x in arrangements((*leading, *(4, 2, 3)[:axes]), device):
        if axes == 3 and x.ndim == 4 and x.stride(1) < min(x.stride()[2:]):
            continue  # PyTorch's max_pool3d takes these for channels-last images, and fails
        for name, run in pools(axes).items():
            found = run(ours, x)
            assert_same({name: found}, {name: run(theirs, x)})
            assert layouts(run(ours, leaf(x))) == layouts(run(theirs, leaf(x))), name
            if x.stride(1) == 1:
                assert layouts(faked(lambda x, run=run: run(ours, x), x)) == layouts(found), name


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_strides_on_the_meta_device(axes):
    for x, run in itertools.product(
        arrangements((2, 3, *[4] * axes), "meta"), pools(axes).values()
    ):
        assert layouts(run(ours, x)) == layouts(run(theirs, x))


def test_a_transposed_sequence(device):
    x = torch.randn(2, 10, 4, device=device).transpose(1, 2)
    assert ours.max_pool1d(x, 2).stride() == theirs.max_pool1d(x, 2).stride()
    assert_close(ours.max_pool1d(x.cpu(), 2).view(2, -1), theirs.max_pool1d(x.cpu(), 2).view(2, -1))


def test_a_result_without_a_batch_axis_is_row_major(device):
    x = torch.randn(1, 3, device=device).T
    assert_same(ours.adaptive_avg_pool1d(x, 4), theirs.adaptive_avg_pool1d(x, 4))


def test_a_global_mean_stays_channels_last(device):
    x = torch.randn(2, 3, 4, 4, device=device).to(memory_format=torch.channels_last)
    assert ours.adaptive_avg_pool2d(x, 1).stride() == theirs.adaptive_avg_pool2d(x, 1).stride()


@pytest.mark.parametrize("shape", [(3, 4, 2), (3, 1, 2), (0, 3)])
def test_strides_of_sorts(device, shape):
    inputs = [*arrangements(shape, device), torch.rand(shape[-1], device=device).expand(shape)]
    for x, run in itertools.product(
        inputs,
        (
            lambda module, x: module.sort(x, dim=1, stable=True),
            lambda module, x: module.argsort(x, dim=0, stable=True),
            lambda module, x: module.topk(x, 2),
        ),
    ):
        assert_same(run(ours, x), run(theirs, x))
        assert layouts(run(ours, x.to("meta"))) == layouts(run(theirs, x.to("meta")))


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_autocast(device, axes, dtype):
    x = torch.randperm(2 * 3**axes).to(device, dtype).view(1, 2, *[3] * axes)
    runs = pools(axes) | {"topk": lambda module, x: module.topk(x, 2)}
    with torch.autocast(x.device.type, torch.bfloat16):
        for (name, run), given in itertools.product(runs.items(), (x, leaf(x))):
            assert layouts(run(ours, given)) == layouts(run(theirs, given)), name


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_nms_under_autocast(device, dtype):
    boxes = random_boxes(100, device=device).to(dtype)
    scores = torch.randperm(100).to(device, dtype)
    with torch.autocast(boxes.device.type, dtype):
        assert_same(ours.nms(boxes, scores, 0.413), theirs.nms(boxes, scores, 0.413))


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("dtype", [torch.int16, torch.int32, torch.int64])
def test_wide_integers_are_taken_where_pytorch_takes_them(device, axes, dtype):
    x = torch.randint(-9, 9, (2, 2, *[4] * axes), dtype=dtype, device=device)
    runs = pools(axes) | {"mean": lambda module, x: getattr(module, f"avg_pool{axes}d")(x, 3, 1)}
    for run in runs.values():
        try:
            expected = run(theirs, x)
        except RuntimeError:
            with pytest.raises(cullkit.ArgumentTypeError):
                run(ours, x)
        else:
            assert_same(run(ours, x), expected)


def test_the_maximum_of_int64_is_exact():
    x = torch.tensor([[[2**62, 2**62 + 1, 2**62 + 1, 2**62]]])
    assert_same(*(module.max_pool2d(x, (1, 4), return_indices=True) for module in (ours, theirs)))


def filled(module, name, *arguments, like):
    out = tuple(torch.empty(0, dtype=dtype, device=arguments[0].device) for dtype in like)
    found = getattr(module, name)(*arguments, out=out if len(out) > 1 else out[0])
    assert (found[0] if len(out) > 1 else found) is out[0]
    return tuple(found) if len(out) > 1 else found


def sorted_in_place(module, x):
    values = x.clone()
    return tuple(module.sort(values, out=(values, torch.empty_like(x, dtype=torch.int64))))


# Each takes a module and a [2, 3, 6, 6].
ACCEPTED = [
    lambda m, x: m.max_pool2d(input=x, kernel_size=torch.Size([2, 3]), stride=[], padding=(1,)),
    lambda m, x: m.max_pool2d(x, np.int64(2), (np.int32(1), torch.tensor(2))),
    lambda m, x: m.avg_pool2d(x, [torch.tensor(2)], (), divisor_override=np.int64(-3)),
    lambda m, x: m.adaptive_avg_pool2d(x, [None, np.int64(2)]),
    lambda m, x: m.adaptive_avg_pool2d(x, np.array([3, 2])),
    lambda m, x: m.adaptive_max_pool2d(x, range(2, 4)),
    lambda m, x: m.adaptive_avg_pool2d(x[0, 0], 1),
    lambda m, x: m.adaptive_avg_pool2d(x[None], (1, 1)),
    lambda m, x: m.adaptive_avg_pool2d(x.cpu(), (0, 2)),
    lambda m, x: m.adaptive_max_pool2d(x.cpu(), (2, 0), True),
    lambda m, x: m.max_unpool2d(x, own_places(x, 2), range(2, 4)),
    lambda m, x: m.max_unpool2d(x, own_places(x, 2), 2, output_size=torch.Size([2, 3, 13, 12])),
    lambda m, x: m.topk(input=x, k=np.int64(2), axis=-2, largest=False),
    lambda m, x: m.topk(x, torch.tensor(0), torch.tensor(1)),
    lambda m, x: m.topk(x[0, 0, 0, 0], 1, 0),
    lambda m, x: m.sort(x[0, 0, 0, 0], -1),
    lambda m, x: m.sort(x > 0, stable=True, axis=np.int64(1), descending=True),
    lambda m, x: m.sort(x, stable=None),
    lambda m, x: m.argsort(x[0, 0, 0, 0]),
    lambda m, x: m.argsort(x, axis=2),
    lambda m, x: filled(m, "sort", x, like=(x.dtype, torch.int64)),
    lambda m, x: filled(m, "topk", x, 2, like=(x.dtype, torch.int64)),
    sorted_in_place,
    lambda m, x: m.nms(random_boxes(9).to(x), x.flatten()[:9], np.float32(0.25)),
    lambda m, x: m.nms(random_boxes(9).to(x), x.flatten()[:9], torch.tensor(0.25)),
    lambda m, x: m.batched_nms(random_boxes(6).to(x), x[0, 0, 0], x[0, 0, 1].sign(), 0),
]


@pytest.mark.parametrize("number", range(len(ACCEPTED)))
def test_an_argument_form(device, number):
    def run(module):
        torch.manual_seed(number)
        return ACCEPTED[number](module, torch.randn(2, 3, 6, 6, device=device))

    assert_same(run(ours), run(theirs))


def test_argsort_fills_out(device):
    x = torch.randn(3, 4, device=device)
    assert_same(filled(ours, "argsort", x, like=[torch.int64]), x.argsort())


def test_an_empty_result_has_a_zero_gradient(device):
    x = torch.randn(2, 3, 4, 4, device=device)
    for pool in (ours.adaptive_avg_pool2d, ours.adaptive_max_pool2d):
        assert_close(with_gradient(lambda x, pool=pool: pool(x, (0, 2)), x)[1], torch.zeros_like(x))


REFUSED = [
    lambda m, x: m.max_pool2d(x[0, 0], 2),
    lambda m, x: m.max_pool2d(x, 7),
    lambda m, x: m.max_pool2d(x, 0),
    lambda m, x: m.max_pool2d(x, 2.0),
    lambda m, x: m.max_pool2d(x, np.array([2, 2])),
    lambda m, x: m.max_pool2d(x, (2, 2, 2)),
    lambda m, x: m.max_pool2d(x, 2, 0),
    lambda m, x: m.max_pool2d(x, 2, 1, -1),
    lambda m, x: m.max_pool2d(x, 2, 1, 2),
    lambda m, x: m.max_pool2d(x, 2, 1, 0, 0),
    lambda m, x: m.max_pool2d(x[..., :0], 1),
    lambda m, x: m.max_pool2d(x > 0, 2),
    lambda m, x: m.max_pool2d([[[1.0]]], 1),
    lambda m, x: m.avg_pool2d(x[0, 0], 2),
    lambda m, x: m.avg_pool2d(x, 2, divisor_override=0),
    lambda m, x: m.avg_pool2d(x.int(), 2),
    lambda m, x: m.avg_pool3d(x, 4),
    lambda m, x: m.adaptive_avg_pool2d(x, -1),
    lambda m, x: m.adaptive_avg_pool2d(x, (1, 2, 3)),
    lambda m, x: m.adaptive_avg_pool2d(x[0, 0], (2, 2)),
    lambda m, x: m.adaptive_max_pool2d(x[..., :0], 2),
    lambda m, x: m.max_unpool2d(x, x, 2),
    lambda m, x: m.max_unpool2d(x, own_places(x, 2)[:1], 2),
    lambda m, x: m.max_unpool3d(x, torch.zeros_like(x).long(), 3, 0),
    lambda m, x: m.topk(x, 7),
    lambda m, x: m.topk(x, -1),
    lambda m, x: m.topk(x, 1.0),
    lambda m, x: m.topk(x, 1, 4),
    lambda m, x: m.topk(x[0, 0, 0, 0], 2),
    lambda m, x: m.sort(x, -5),
    lambda m, x: m.sort(x[0, 0, 0, 0], 1),
    lambda m, x: m.sort(x, 0, axis=1),
    lambda m, x: m.sort(x, descending=1),
    lambda m, x: m.sort(x.cfloat()),
    lambda m, x: m.sort(x, out=x),
    lambda m, x: m.sort(x, out=(x.double(), x.long())),
    lambda m, x: m.sort(leaf(x), out=(x.clone(), x.long())),
    lambda m, x: m.argsort(x, 4),
    lambda m, x: m.nms(x[0, 0], x[0, 0, 0], 0.5),
    lambda m, x: m.nms(x[0, 0, :, :4], x[0, 0, 0, :5], 0.5),
    lambda m, x: m.box_iou(x[0, 0, :, :3], x[0, 0, :, :3]),
    lambda m, x: m.box_iou(x[0, 0], x[0, 0]),
    lambda m, x: m.box_iou(x[0, 0, :, :4] > 0, x[0, 0, :, :4] > 0),
]


@pytest.mark.parametrize("number", range(len(REFUSED)))
def test_a_refusal_is_both_cullkits_and_pytorchs(device, number):
    run, x = REFUSED[number], torch.zeros(2, 3, 6, 6, device=device)
    with pytest.raises((RuntimeError, TypeError, ValueError, IndexError)) as expected:
        run(theirs, x.cpu())
    for attempt in (
        lambda: run(ours, x),
        lambda: run(ours, x.to("meta")),
        lambda: faked(lambda x: run(ours, x), x),
    ):
        with pytest.raises(expected.type) as caught:
            attempt()
        assert isinstance(caught.value, cullkit.Error)


@pytest.mark.parametrize("place", ["cpu", "meta"])
def test_the_padded_forms_refuse_on_any_device(place):
    boxes, scores = torch.zeros(2, 5, 4, device=place), torch.zeros(2, 5, device=place)
    with pytest.raises(cullkit.ArgumentError, match="scores"):
        ours.nms_padded(boxes, scores[:, :4], 0.5)
    with pytest.raises(cullkit.ArgumentError, match="box_format"):
        ours.detect(boxes, box_format="corners")


def test_a_sparse_tensor_is_refused():
    x = torch.ones(1, 1, 2, 2).to_sparse()
    for function in (ours.topk, ours.max_pool2d, ours.avg_pool2d):
        with pytest.raises(cullkit.ArgumentTypeError, match="input: expected a strided tensor"):
            function(x, 1)


def test_fake_tensors_must_share_a_device():
    x = torch.zeros(1, 2, 2)
    with pytest.raises(cullkit.ArgumentError, match="indices: expected the device meta"):
        ours.max_unpool2d(x.to("meta"), x.long(), 2)


def test_a_fake_call_allocates_nothing():
    x = torch.empty(2**10, 2**8, 2**10, 2**10, device="meta")
    assert ours.max_pool2d(x, 2).shape == (2**10, 2**8, 2**9, 2**9)


def test_sizes_that_depend_on_data_compile(device):
    def run(module, boxes, scores, crops):
        kept = module.nms(boxes, scores, 0.3)
        return (
            module.box_iou(boxes[kept], boxes),
            module.sort(scores[kept]).values,
            module.max_pool2d(crops[kept], 2),
        )

    given = random_boxes(20), torch.rand(20), torch.rand(20, 2, 4, 4)
    given = tree_map_only(torch.Tensor, lambda each: each.to(device), given)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        found = torch.compile(run, fullgraph=True, backend="aot_eager")(ours, *given)
    assert_close(found, run(theirs, *given))


def test_what_only_cullkit_accepts(device):
    x = torch.randn(2, 3, 6, 6, device=device)
    padded = torch.nn.functional.pad(x, [2] * 4, value=-torch.inf)
    assert_close(ours.max_pool2d(x, 3, 1, 2), theirs.max_pool2d(padded, 3, 1))
    assert ours.max_pool2d(x[:, :0], 2).shape == (2, 0, 3, 3)
    assert_close(ours.max_unpool2d(x, own_places(x, 2).int(), 2, output_size=(6, 6)), x)
    assert_close(ours.topk(x > 0, 1).values, (x > 0).any(-1, keepdim=True))


@pytest.mark.parametrize("index", [-1, 16])
@pytest.mark.parametrize("compiled", [False, True])
def test_an_index_outside_the_plane(index, compiled):
    unpool = (
        torch.compile(ours.max_unpool2d, backend="aot_eager") if compiled else ours.max_unpool2d
    )
    with pytest.raises(RuntimeError, match=f"indices: expected 0 to 15 .* got {index}") as caught:
        unpool(torch.ones(1, 2, 2), torch.tensor([[[0, 15], [index, 3]]]), 2)
    assert isinstance(caught.value, cullkit.Error)


UNPOOL_AN_ODD_SIZE = """
x = torch.arange(25.0, device=device).view(1, 1, 5, 5)
values, indices = cullkit.torch.max_pool2d(x, 2, return_indices=True)
print(cullkit.torch.max_unpool2d(values, indices, 2, output_size=x.shape).sum().item(), flush=True)
cullkit.torch.max_unpool2d(values, indices, 2).sum().item()
"""


def test_unpooling_an_odd_size():
    with pytest.raises(cullkit.ArgumentError, match=r"output_size of \[4, 4\], got 18"):
        exec(UNPOOL_AN_ODD_SIZE, {"torch": torch, "cullkit": cullkit, "device": "cpu"})  # noqa: S102


def test_unpooling_an_odd_size_on_a_gpu(cuda):
    """A failed device-side assertion ends a process's use of the GPU."""
    script = f"import cullkit.torch, torch\ndevice = 'cuda'\n{UNPOOL_AN_ODD_SIZE}"
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert run.stdout.startswith("48.0")
    assert run.returncode != 0
    assert "device-side assert" in run.stderr


def test_unpooling_never_waits(cuda):
    values, indices = ours.max_pool2d(torch.rand(1, 2, 4, 4, device=cuda), 2, return_indices=True)
    expected, graph = ours.max_unpool2d(values, indices, 2), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = ours.max_unpool2d(values, indices, 2)
    graph.replay()
    assert_close(found, expected)
