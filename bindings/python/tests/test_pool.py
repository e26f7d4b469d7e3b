import cullkit
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close


def as_torch(array):
    return torch.as_tensor(array).cpu()


def to_channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def random_input(rng, axes):
    """Few distinct values, so that there are ties."""
    shape = (*rng.choice([1, 2, 4, 8], 2), *rng.integers(7, (60, 24, 12)[axes - 1], axes))
    x = torch.tensor(rng.integers(-6, 6, shape) / 4, dtype=torch.float32)
    return to_channels_last(x) if rng.integers(2) else x


def random_windows(rng, axes):
    kernel = rng.integers(1, 5, 1 if rng.integers(2) else axes) * np.ones(axes, int)
    stride = rng.integers(1, 4, 1 if rng.integers(2) else axes) * np.ones(axes, int)
    return kernel.tolist(), stride.tolist(), rng.integers(0, kernel // 2 + 1).tolist()


def gradients(rng, x, y):
    grad_output = torch.tensor(rng.integers(-8, 8, y.shape), dtype=y.dtype)
    return grad_output, torch.autograd.grad(y, x, grad_output)[0]


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_max_pool_is_pytorchs(put, axes):
    rng = np.random.default_rng(axes)
    for _ in range(60):
        x, windows = random_input(rng, axes), random_windows(rng, axes)
        x[torch.tensor(rng.random(x.shape) < rng.choice([0, 0.1]))] = torch.nan
        options = {"dilation": int(rng.choice([1, 1, 2])), "ceil_mode": bool(rng.integers(2))}
        tracked = x.contiguous().clone().requires_grad_()
        y, at = getattr(F, f"max_pool{axes}d")(tracked, *windows, **options, return_indices=True)
        values, indices = cullkit.max_pool(put(x), *windows, **options, return_indices=True)
        assert_close(as_torch(values), y, rtol=0, atol=0, equal_nan=True)
        assert_close(as_torch(indices), at)
        alone = cullkit.max_pool(put(x), *windows, **options)
        assert_close(as_torch(alone), y, rtol=0, atol=0, equal_nan=True)
        assert cullkit.pool_output_shape(x.shape, *windows, **options) == y.shape

        grad_output, expected = gradients(rng, tracked, y)
        found = cullkit.max_pool_backward(put(grad_output), indices, x.shape, *windows, **options)
        assert torch.equal(as_torch(found), expected)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_avg_pool_is_pytorchs(put, axes):
    rng = np.random.default_rng(axes)
    for _ in range(60):
        x, windows = random_input(rng, axes), random_windows(rng, axes)
        options = {"ceil_mode": bool(rng.integers(2)), "count_include_pad": bool(rng.integers(2))}
        if axes > 1 and rng.integers(4) == 0:
            options["divisor_override"] = int(rng.choice([-2, 3]))
        tracked = x.contiguous().clone().requires_grad_()
        y = getattr(F, f"avg_pool{axes}d")(tracked, *windows, **options)
        assert_close(as_torch(cullkit.avg_pool(put(x), *windows, **options)), y)
        grad_output, expected = gradients(rng, tracked, y)
        found = cullkit.avg_pool_backward(put(grad_output), x.shape[2:], *windows, **options)
        assert_close(as_torch(found), expected)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_adaptive_pools_are_pytorchs(put, axes):
    rng = np.random.default_rng(axes)
    for _ in range(40):
        x, size = random_input(rng, axes), rng.integers(1, rng.choice([2, 15]), axes).tolist()
        tracked = x.contiguous().clone().requires_grad_()
        y, at = getattr(F, f"adaptive_max_pool{axes}d")(tracked, size, return_indices=True)
        values, indices = cullkit.adaptive_max_pool(put(x), size, return_indices=True)
        assert torch.equal(as_torch(values), y) and torch.equal(as_torch(indices), at)
        grad_output, expected = gradients(rng, tracked, y)
        found = cullkit.adaptive_max_pool_backward(put(grad_output), indices, x.shape)
        assert torch.equal(as_torch(found), expected)

        y = getattr(F, f"adaptive_avg_pool{axes}d")(tracked, size)
        assert_close(as_torch(cullkit.adaptive_avg_pool(put(x), size)), y)
        grad_output, expected = gradients(rng, tracked, y)
        found = cullkit.adaptive_avg_pool_backward(put(grad_output), x.shape)
        assert_close(as_torch(found), expected)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_unpooling_is_pytorchs(put, axes):
    rng = np.random.default_rng(axes)
    for _ in range(10):
        x = random_input(rng, axes)
        values, at = getattr(F, f"max_pool{axes}d")(x, 3, 2, 1, return_indices=True)
        tracked = values.contiguous().clone().requires_grad_()
        y = getattr(F, f"max_unpool{axes}d")(tracked, at.contiguous(), 3, 2, 1, x.shape[2:])
        assert torch.equal(as_torch(cullkit.max_unpool(put(values), put(at), x.shape)), y)
        grad_output, expected = gradients(rng, tracked, y)
        found = cullkit.max_unpool_backward(put(grad_output), put(at))
        assert torch.equal(as_torch(found), expected)


@pytest.mark.parametrize("shape", [(2, 4, 9), (2, 3, 9, 8), (1, 8, 5, 6, 7), (2, 4, 9, 1)])
@pytest.mark.parametrize("last", [False, True])
def test_results_keep_the_layout(put, shape, last):
    x = put(to_channels_last(torch.rand(shape)) if last else torch.rand(shape))
    values, indices = cullkit.max_pool(x, 3, 2, 1, return_indices=True)
    results = (
        values,
        indices,
        cullkit.avg_pool(x, 3, 2, 1),
        cullkit.max_unpool(values, indices, shape),
        cullkit.max_pool_backward(values, indices, shape, 3, 2, 1),
        cullkit.adaptive_avg_pool_backward(cullkit.global_avg_pool(x), shape, channels_last=last),
    )
    for result in results:
        assert type(result) is type(x)
        assert torch.as_tensor(result).movedim(1, -1 if last else 1).is_contiguous()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_every_half_survives_and_means_round_to_even(put, dtype):
    if isinstance(put([0]), np.ndarray):
        assert cullkit.avg_pool(np.float16([[[65504, 65504]]]), 2).item() == 65504
        return
    x = torch.arange(-(2**15), 2**15).short().view(dtype).reshape(1, 1, -1)
    placed = x.to(put([0]).device)
    assert_close(cullkit.max_pool(placed, 1).cpu(), x, rtol=0, atol=0, equal_nan=True)
    kept = cullkit.max_pool(placed, 1, return_indices=True)[0]
    assert torch.equal(kept.cpu().view(torch.int16), x.view(torch.int16))
    for divisor in (1, 2, 3):
        expected = ((x[..., :-1].float() + x[..., 1:].float()) / divisor).to(dtype)
        found = cullkit.avg_pool(placed, 2, 1, divisor_override=divisor)
        assert_close(found.cpu(), expected, rtol=0, atol=0, equal_nan=True)


def test_ways_to_give_the_geometry(put):
    x = put(np.arange(12.0).reshape(1, 1, 3, 4))
    assert cullkit.max_pool(x, (1, 2), 2, (0, (1, 0))).tolist() == [[[[0, 2], [8, 10]]]]
    assert cullkit.max_pool(x, np.int64(3), [1], np.array([0, 0])).tolist() == [[[[10, 11]]]]
    assert cullkit.max_pool(x[0], 2, 2, (0, 1)).tolist() == [[[1, 3], [5, 7], [9, 11]]]
    assert cullkit.adaptive_avg_pool(x, (None, 1)).tolist() == [[[[1.5], [5.5], [9.5]]]]
    values, indices = cullkit.global_max_pool(x, return_indices=True, index_dtype="int32")
    assert (values.item(), indices.item(), as_torch(indices).dtype) == (11, 11, torch.int32)


def test_inputs_as_they_come(put):
    x = np.random.default_rng(0).random((2, 6, 10, 12), "f")
    expected = cullkit.max_pool(x[:, ::2, 1:, ::3].copy(), 3, 1).tolist()
    assert cullkit.max_pool(put(x)[:, ::2, 1:, ::3], 3, 1).tolist() == expected
    assert cullkit.max_pool(put(x)[:0], 2).shape == (0, 6, 5, 6)
    assert cullkit.avg_pool_backward(put(x)[:, :0], (20, 24), 2).shape == (2, 0, 20, 24)


def test_the_expanded_gradient_of_a_sum():
    found = cullkit.avg_pool_backward(torch.ones(()).expand(2, 3, 4, 4), 8, 2)
    assert found.is_contiguous() and torch.equal(found, torch.full((2, 3, 8, 8), 0.25))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: cullkit.max_pool(x[0, 0], 2), ValueError, "x: expected N, C and 1 to 3"),
        (lambda x: cullkit.max_pool(None, 2), TypeError, "x: expected an array"),
        (lambda x: cullkit.max_pool(x, (2, 7)), ValueError, "spatial axis 1, of size 6"),
        (lambda x: cullkit.max_pool(x, 2, 2, (2, 0)), ValueError, "axis 0.*only padding"),
        (lambda x: cullkit.max_pool(x, (2, 2, 2)), ValueError, "kernel: expected one value or 2"),
        (lambda x: cullkit.max_pool(x, 2.0), TypeError, "kernel: expected an integer"),
        (lambda x: cullkit.max_pool(x, 2**64 + 2), ValueError, "kernel"),
        (lambda x: cullkit.max_pool(x, 2, 0), ValueError, "stride"),
        (lambda x: cullkit.max_pool(x, 2, 2, -1), ValueError, "padding"),
        (lambda x: cullkit.max_pool(x, 2, 2, "same"), ValueError, "padding"),
        (lambda x: cullkit.avg_pool(x > 0, 2), TypeError, "got bool8"),
        (lambda x: cullkit.avg_pool(x, 2, divisor_override=0), ValueError, "divisor_override"),
        (lambda x: cullkit.adaptive_avg_pool(x, 0), ValueError, "output_size"),
        (lambda x: cullkit.adaptive_avg_pool(x, 2**30), ValueError, "2\\^40 elements"),
        (lambda x: cullkit.max_unpool(x, x, 9), TypeError, "indices: expected int32 or int64"),
        (lambda x: cullkit.max_unpool(x, x, (9, 9, 9, 9)), ValueError, "output_size: expected N"),
        (lambda x: cullkit.avg_pool_backward(x, 9, 2), ValueError, "grad_output: expected shape"),
        (lambda x: cullkit.avg_pool_backward(x, 2**30, 2), ValueError, "2\\^40 elements"),
        (lambda x: cullkit.max_pool_backward(x, None, (10, 12), 2), ValueError, "indices"),
    ],
)
def test_bad_arguments(put, call, error, words):
    with pytest.raises(error, match=words) as caught:
        call(put(np.zeros((1, 2, 5, 6), "f")))
    assert isinstance(caught.value, cullkit.Error)


def test_capture_in_a_graph(cuda):
    x = torch.zeros(1, 3, 300, 300, device=cuda)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        values, indices = cullkit.max_pool(x, 2, return_indices=True)
        peaks = cullkit.global_max_pool(cullkit.max_unpool(values, indices, x.shape))
    x.uniform_()
    graph.replay()
    assert torch.equal(peaks, x.amax((2, 3), keepdim=True))
