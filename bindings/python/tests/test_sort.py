"""The binding's own work. The C tests cover the operator's rules."""

import cullkit
import numpy as np
import pytest
import torch

TIED = np.random.default_rng(0).integers(0, 9, (5, 40, 7))


@pytest.mark.parametrize(
    "dtype", ["float16", "float32", "float64", "int8", "int64", "uint8", "bool"]
)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_all_three_agree_with_numpy(put, dtype, axis):
    x = TIED.astype(dtype)
    rising = np.argsort(x, axis, kind="stable")
    falling = np.argsort(-x.astype(float), axis, kind="stable")
    values, indices = cullkit.sort(put(x), axis)
    assert (values.tolist(), indices.tolist()) == (np.sort(x, axis).tolist(), rising.tolist())
    assert (values.dtype, indices.dtype, values.device) == (
        put(x).dtype,
        put([0]).dtype,
        put(x).device,
    )
    assert cullkit.argsort(put(x), axis, descending=True).tolist() == falling.tolist()
    for largest, order in ((True, falling), (False, rising)):
        best = order.take(range(3), axis)
        values, indices = cullkit.topk(put(x), 3, axis, largest=largest)
        assert indices.tolist() == best.tolist()
        assert values.tolist() == np.take_along_axis(x, best, axis).tolist()


def test_valid_counts(put):
    values, indices = cullkit.sort(put([[3, 1, 0], [3, 1, 0]]), valid_counts=put([2, 3]))
    assert (values.tolist(), indices.tolist()) == ([[1, 3, 0], [0, 1, 3]], [[1, 0, 2], [2, 1, 0]])


@pytest.mark.parametrize("name", ["int32", "float32", "float64"])
def test_index_dtype(put, name):
    indices = cullkit.argsort(put([5, 4, 6]), index_dtype=name)
    assert (indices.tolist(), indices.dtype) == ([1, 0, 2], put(np.zeros(1, name)).dtype)


def test_empty_results(put):
    assert cullkit.argsort(put(np.zeros((0, 4)))).shape == (0, 4)
    assert cullkit.argsort(put(np.zeros((4, 0)))).shape == (4, 0)
    assert cullkit.topk(put(TIED), 0, 1)[0].shape == (5, 0, 7)


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a.T,
        lambda a: a[::-1, ::2],
        lambda a: a.astype(">i2"),
        lambda a: np.broadcast_to(a, (2, *a.shape)),
    ],
)
def test_numpy_arrays_as_they_come(view):
    assert cullkit.sort(view(TIED), 1)[0].tolist() == np.sort(view(TIED), 1).tolist()


@pytest.mark.parametrize("put", ["torch-cpu", "torch-cuda"], indirect=True)
def test_torch_tensors_as_they_come(put):
    x = put(TIED).bfloat16().requires_grad_().permute(2, 0, 1)[:, None].expand(-1, 2, -1, -1)
    assert all(map(torch.equal, cullkit.sort(x, 2), x.sort(dim=2, stable=True)))


def test_a_lazily_negated_view():
    x = torch.tensor([1j, 2j, 3j]).conj().imag
    assert cullkit.sort(x)[0].tolist() == [-3, -2, -1]


def test_any_rank(put):
    x = (
        np.random.default_rng(1)
        .random((2,) * 12)
        .transpose(np.random.default_rng(2).permutation(12))
    )
    assert cullkit.argsort(put(x), 5).tolist() == np.argsort(x, 5).tolist()


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        ({"k": 8}, ValueError, "k: expected at most the row's length, 7, got 8"),
        ({"k": -1}, ValueError, "k: expected 0 to"),
        ({"k": 2**64 + 1}, ValueError, "k: expected 0 to"),
        ({"k": None}, TypeError, "k: expected an integer"),
        ({"axis": 3}, ValueError, r"axis: expected an axis of shape \[5, 40, 7\], got 3"),
        ({"axis": 2**32}, ValueError, "axis"),
        ({"axis": None}, TypeError, "axis: expected an integer"),
        ({"x": np.array(1.0)}, ValueError, r"axis of shape \[\]"),
        ({"x": TIED.astype("complex64")}, TypeError, "got complex64"),
        ({"x": torch.zeros(1).expand(2**31)}, ValueError, r"under 2\^31"),
        ({"x": torch.zeros(1).expand(2**25), "index_dtype": "float32"}, ValueError, "exact only"),
        (
            {"valid_counts": np.zeros(5, int)},
            ValueError,
            r"valid_counts: expected shape \[5, 40\]",
        ),
    ],
)
def test_bad_arguments(change, kind, words):
    with pytest.raises(kind, match=words) as raised:
        cullkit.topk(**{"x": TIED, "k": 1} | change)
    assert isinstance(raised.value, cullkit.Error)


def test_index_dtype_as_a_numpy_dtype():
    assert cullkit.argsort(TIED, index_dtype=np.dtype("float64")).dtype == np.float64
