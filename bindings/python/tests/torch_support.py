"""What the tests of cullkit.torch share."""

import io
from types import SimpleNamespace

import cullkit.torch as ours
import pytest
import torch
import torchvision
from torch._inductor import config as inductor
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

# Inductor's probes for vector instructions, its vector headers and its worker processes take far
# longer than the few small kernels that these tests compile.
inductor.cpp.vec_isa_ok = False
inductor.compile_threads = 1

# The functions that cullkit.torch replaces, under the same names.
theirs = SimpleNamespace(
    **{
        name: getattr(module, name)
        for module in (torch, functional, torchvision.ops)
        for name in ours.__all__
        if hasattr(module, name)
    }
)

needs_torchscript = pytest.mark.skipif(
    not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript"
)


def reloaded_script(script):
    file = io.BytesIO()
    torch.jit.save(script, file)
    return torch.jit.load(io.BytesIO(file.getvalue()))


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function.namespace == "cullkit":
            self.calls.append((function, args))
        return function(*args, **kwargs or {})


def opcheck(run):
    """Checks every operator that `run` reaches, with the arguments that it gets."""
    with Recorder() as recorder:
        run()
    assert recorder.calls
    for function, arguments in recorder.calls:
        torch.library.opcheck(function, [leaf(value) for value in arguments])


def leaf(value):
    is_float = isinstance(value, torch.Tensor) and value.is_floating_point()
    return value.detach().requires_grad_() if is_float else value


def with_gradient(function, x):
    x = leaf(x)
    results = function(x)
    results = tuple(results) if isinstance(results, tuple) else (results,)
    return *results, torch.autograd.grad(results[0].sin().sum(), x)[0]


def layouts(results):
    """Each tensor's dtype and shape, and the strides that lead to an element."""
    return [
        (
            each.dtype,
            tuple(each.shape),
            [s for s, n in zip(each.stride(), each.shape, strict=True) if n > 1 and each.numel()],
        )
        for each in tree_leaves(results)
    ]


def assert_same(found, expected, **tolerances):
    assert type(found) is type(expected), (type(found), type(expected))
    assert layouts(found) == layouts(expected), (layouts(found), layouts(expected))
    torch.testing.assert_close(found, expected, equal_nan=True, **tolerances)


def random_boxes(*shape, **placement):
    """Corners, with most pairs overlapping."""
    low = torch.rand(*shape, 2, **placement) * 4
    return torch.cat([low, low + 1 + torch.rand_like(low) * 4], -1)
