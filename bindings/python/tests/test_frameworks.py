"""Every framework: the shared vectors, results in its own arrays, `out`, `workspace` and streams."""

import importlib
import os
import runpy
import tracemalloc
from pathlib import Path

import cullkit
import numpy as np
import pytest
import torch

VECTORS = Path(__file__).parents[3] / "tests" / "vectors"
RECORD = runpy.run_path(VECTORS / "record.py")
CALLS = RECORD["CALLS"]

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the others need memory too


def on_gpu(request, module):
    request.getfixturevalue("cuda")
    required = os.environ.get("CULLKIT_REQUIRE_GPU") == "1"
    return importlib.import_module(module) if required else pytest.importorskip(module)


@pytest.fixture(params=["numpy", "torch-cpu", "torch-cuda", "cupy", "jax-cpu", "jax-cuda"])
def into(request):
    """Turns a NumPy array into one of the framework under test."""
    framework, _, device = request.param.partition("-")
    if framework == "cupy":
        return on_gpu(request, "cupy").asarray
    if framework == "jax":
        if device == "cuda":
            on_gpu(request, "jax_plugins.xla_cuda13")
        jax = importlib.import_module("jax")
        return lambda values: jax.device_put(values, jax.devices(device)[0])
    if device == "cuda":
        request.getfixturevalue("cuda")
    return np.array if framework == "numpy" else lambda values: torch.tensor(values, device=device)


WRITABLE = pytest.mark.parametrize(
    "into", ["numpy", "torch-cpu", "torch-cuda", "cupy"], indirect=True
)
JAX = pytest.mark.parametrize("into", ["jax-cpu", "jax-cuda"], indirect=True)


def read_vectors():
    cases = {}
    for line in (VECTORS / "vectors.txt").read_text().splitlines():
        role, name, *rest = line.split()
        if role == "case":
            inputs, outputs = cases[name] = [], []
            is_dense = name.endswith("_dense")
        elif role != "#":
            shape = [int(size) for size in rest[1].split(",")]
            array = np.array(rest[2:], rest[0]).reshape(shape)
            if role == "in":
                inputs.append(array)
            else:
                outputs.append(array.astype(bool) if is_dense else array)
    return cases


CASES = read_vectors()


def assert_equal(found, expected, into):
    for result, values in zip(found, expected, strict=True):
        like = into(values)
        assert (type(result), result.dtype, result.device) == (type(like), like.dtype, like.device)
        assert np.ravel(result.tolist()).tolist() == values.ravel().tolist()


@pytest.mark.parametrize("name", CASES)
def test_the_shared_vectors(into, name):
    inputs, expected = CASES[name]
    assert_equal(CALLS[name](*map(into, inputs)), expected, into)


@WRITABLE
@pytest.mark.parametrize("name", CASES)
def test_out_and_workspace(into, name):
    inputs, expected = [into(array) for array in CASES[name][0]], CASES[name][1]
    out = CALLS[name](*inputs)
    for array in out:
        array[...] = 7
    workspace = into(np.zeros(cullkit.workspace_size(CALLS[name], *inputs), "B"))
    found = CALLS[name](*inputs, out=out, workspace=workspace)
    assert all(a is b for a, b in zip(found, out, strict=True))
    assert_equal(out, expected, into)


def test_results_that_are_trimmed(into, scene):
    boxes, scores = (np.tile(array.T, 3).T for array in scene)
    for count in (1800, 1, 0):
        arrays = boxes[:count], scores[:count]
        assert_equal([cullkit.nms(*map(into, arrays), 0.4)], [cullkit.nms(*arrays, 0.4)], into)
    arrays = boxes[None], scores[None, None]
    found = cullkit.onnx.non_max_suppression(*map(into, arrays), into(np.array([900])), 0.4)
    assert_equal([found], [cullkit.onnx.non_max_suppression(*arrays, 900, 0.4)], into)


def test_options_that_become_arrays(into):
    (head,), _ = CASES["detect"]
    options = {"class_filter": [0, 2], "scale": 0.5, "offset": (1, 2), "clip": [[50, 40], [30, 60]]}
    assert_equal(
        [cullkit.detect(into(head), **options).boxes], [cullkit.detect(head, **options).boxes], into
    )


def test_views_and_other_types(into):
    x = np.random.default_rng(0).normal(size=(2, 6, 8, 3)).astype("e")
    channels_last = into(x).swapaxes(1, 3)[:, :, ::2]
    expected = cullkit.max_pool(x.swapaxes(1, 3)[:, :, ::2].copy(), 2, return_indices=True)
    assert_equal(cullkit.max_pool(channels_last, 2, return_indices=True), expected, into)
    assert_equal([cullkit.argsort(into(x > 0))], [np.argsort(x > 0, kind="stable")], into)


def test_numpy_input_is_not_copied():
    x = np.zeros(1 << 20, "f")
    x.flags.writeable = False
    tracemalloc.start()
    _, index = cullkit.topk(x[::-1], 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert index.tolist() == [0] and peak < x.nbytes / 8


@WRITABLE
def test_out_may_be_a_view_or_an_earlier_result(into, scene):
    out = into(np.full((5, 2), -7, "i"))
    kept = cullkit.nms(*map(into, scene), 0.4, out=out[:, 1])
    expected = cullkit.nms(*scene, 0.4)[:5].tolist()
    assert kept.tolist() == expected and out.T.tolist() == [[-7] * 5, expected]
    (head,), (boxes, *_) = CASES["detect"]
    earlier = cullkit.detect(into(head * 0), max_detections=16)
    cullkit.detect(into(head), score_threshold=0.75, max_detections=16, out=earlier)
    assert earlier.boxes.tolist() == boxes.tolist()
    rows = CASES["tvm_nms"][0][0]
    out = into(rows * 0)
    cullkit.tvm.non_max_suppression(into(rows), None, None, return_indices=False, out=out)
    assert (
        out.tolist()
        == cullkit.tvm.non_max_suppression(rows, None, None, return_indices=False).tolist()
    )


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("out", "words"),
    [
        (read_only(np.full(3, 7)), "out: .* read-only"),
        (np.full(3, 7, ">i8"), "out: .* byte-swapped"),
        (np.full(4, 7), r"expected shape \[3\]"),
        (np.full(3, 7, "B"), "got uint8"),
        ((np.full(3, 7), np.full(3, 7)), "out: expected 1 arrays"),
        (torch.full((3,), 7), "out: expected the framework of x"),
    ],
)
def test_a_bad_out_is_untouched(out, words):
    with pytest.raises(cullkit.Error, match=words):
        cullkit.argsort(np.float32([3, 1, 2]), out=out)
    assert (np.asarray(out) == 7).all()


def test_out_and_autograd():
    x = torch.rand(1, 1, 4)
    with pytest.raises(cullkit.ArgumentError, match="requires gradients"):
        cullkit.avg_pool(x, 2, out=torch.zeros(1, 1, 2, requires_grad=True))
    out = torch.zeros(1, 1, 2)
    product = (torch.ones(2, requires_grad=True) * out).sum()
    cullkit.avg_pool(x, 2, out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


def test_out_and_workspace_avoid_allocation(cuda):
    head = torch.rand(2, 12, 5000, device=cuda)
    size = cullkit.workspace_size(cullkit.detect, head)
    out, workspace = cullkit.detect(head), torch.empty(size, dtype=torch.uint8, device=cuda)
    before = torch.cuda.memory_stats()["allocation.all.allocated"]
    cullkit.detect(head, out=out, workspace=workspace)
    assert torch.cuda.memory_stats()["allocation.all.allocated"] == before
    for bad, words in (
        (workspace[1:], "at least"),
        (workspace[::2], "contiguous"),
        (workspace.cpu(), "device"),
    ):
        with pytest.raises(cullkit.ArgumentError, match=f"workspace: .*{words}"):
            cullkit.detect(head, workspace=bad)


@JAX
def test_jax(into):
    import jax

    x = into(np.float32([3, 1, 2]))
    with jax.enable_x64():
        assert cullkit.argsort(x).dtype == np.int64
    assert cullkit.argsort(x).dtype == np.int32
    values, _ = cullkit.sort(x.astype(jax.numpy.bfloat16))
    assert (values + 1).tolist() == [2, 3, 4] and values.dtype == jax.numpy.bfloat16
    with pytest.raises(cullkit.ArgumentTypeError, match="only cullkit.jax works under jit"):
        jax.jit(cullkit.argsort)(x)
    with pytest.raises(cullkit.ArgumentError, match="immutable"):
        cullkit.argsort(x, out=x)


def test_cupy_work_goes_on_its_current_stream(request, cuda, scene):
    cupy = on_gpu(request, "cupy")
    source, scores = map(cupy.asarray, scene)
    boxes = cupy.zeros_like(source)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(200_000_000)
        boxes[...] = source
        assert cullkit.nms(boxes, scores, 0.4).tolist() == cullkit.nms(*scene, 0.4).tolist()
    with pytest.raises(cullkit.ArgumentTypeError, match="scores: expected the framework of boxes"):
        cullkit.nms(boxes, torch.tensor(scene[1], device=cuda), 0.4)
