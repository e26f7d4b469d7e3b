"""PyTorch's own samples and error inputs, from its OpInfo database.

CULLKIT_ALL_SAMPLES=1 runs every sample in every dtype, in place of a seeded few.
"""

import os
import random

import cullkit
import cullkit.torch as ours
import pytest
import torch
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves
from torch_support import assert_same, layouts, leaf, theirs

ALL_SAMPLES = os.environ.get("CULLKIT_ALL_SAMPLES") == "1"
NAMES = [name for name in ours.__all__ if "pool" in name or name in ("sort", "argsort", "topk")]
FEW_TYPES = {torch.float32, torch.bfloat16, torch.int64}


@pytest.fixture(scope="module")
def entries():
    """Importing the database takes seconds, so only these tests do."""
    from torch.testing._internal.common_methods_invocations import op_db

    return {
        name: [each for each in op_db if each.name in (name, f"nn.functional.{name}")]
        for name in NAMES
    }


def samples(entry, device, dtype, few):
    every = list(entry.reference_inputs(device, dtype))
    return every if ALL_SAMPLES else random.Random(0).sample(every, min(few, len(every)))


def call(module, name, sample, x):
    options = sample.kwargs
    if name in ("sort", "argsort"):  # cullkit's order among equals is the stable one
        options = dict(zip(("dim", "descending"), sample.args, strict=False)) | options
        return getattr(module, name)(x, **options | {"stable": True})
    return getattr(module, name)(x, *sample.args, **options)


def on_meta(value):
    return value.to("meta") if isinstance(value, torch.Tensor) else value


def check_topk(sample, found, expected):
    """PyTorch leaves open the order of equals, and with sorted=False any order."""
    dim = sample.args[1] if len(sample.args) > 1 else -1
    assert layouts(found) == layouts(expected)
    assert_close(found.values.sort(dim).values, expected.values.sort(dim).values)
    assert_close(sample.input.gather(dim, found.indices), found.values)


@pytest.mark.parametrize("name", NAMES)
def test_values_and_strides(entries, device, name):
    assert entries[name]
    for entry in entries[name]:
        dtypes = entry.supported_dtypes(torch.device(device).type)
        for dtype in sorted(dtypes if ALL_SAMPLES else dtypes & FEW_TYPES, key=str):
            for sample in samples(entry, device, dtype, 30):
                found, expected = (
                    call(each, name, sample, sample.input) for each in (ours, theirs)
                )
                if name == "topk":
                    check_topk(sample, found, expected)
                elif "avg" in name and dtype in (torch.float16, torch.bfloat16):
                    assert layouts(found) == layouts(expected)  # PyTorch may round partial sums
                    assert_close(found, call(theirs, name, sample, sample.input.float()).to(dtype))
                else:
                    assert_same(found, expected)


@pytest.mark.parametrize("name", NAMES)
def test_meta_results(entries, name):
    for entry in entries[name]:
        for real in samples(entry, "cpu", torch.float32, 10):
            sample = real.transform(on_meta)
            found, expected = (call(each, name, sample, sample.input) for each in (ours, theirs))
            assert layouts(found) == layouts(expected)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "argsort"])
def test_derivatives(entries, device, name):
    def derivatives(module, sample):
        def run(x):
            result = tree_leaves(call(module, name, sample, x))[0]
            if name == "topk":
                return result.sort(sample.args[1] if len(sample.args) > 1 else -1).values
            return result

        x = leaf(sample.input)
        gradient = torch.autograd.grad(run(x).sin().sum(), x)[0]
        return gradient, torch.func.jvp(run, (x.detach(),), (x.detach().cos(),))[1]

    for entry in entries[name]:
        for sample in samples(entry, device, torch.float64, 15):
            assert_close(derivatives(ours, sample), derivatives(theirs, sample), equal_nan=True)


def is_a_listed_difference(name, sample):
    """No channels, or padding over half a kernel whose windows all hold input."""
    if not name.startswith("max_pool"):
        return False
    channels = -1 - int(name[-2])
    options = sample.kwargs
    return (sample.input.ndim >= -channels and sample.input.shape[channels] == 0) or (
        [options.get(each) for each in ("kernel_size", "dilation", "padding")] == [3, 2, 3]
    )


def test_error_inputs(entries, device):
    errors = [
        (name, error)
        for name in NAMES
        for entry in entries[name]
        if entry.error_inputs_func
        for error in entry.error_inputs(device)
        if not is_a_listed_difference(name, error.sample_input)
    ]
    assert errors
    for name, error in errors:
        sample = error.sample_input
        for x in (sample.input, sample.input.to("meta")):
            with pytest.raises(error.error_type) as caught:
                getattr(ours, name)(x, *sample.args, **sample.kwargs)
            assert isinstance(caught.value, cullkit.Error)
