import os

import numpy as np
import pytest
import torch

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# PyTorch's oracles run on tiny tensors, where its thread pool costs far more than the work.
torch.set_num_threads(1)
pytest.register_assert_rewrite("torch_support")


@pytest.fixture
def cuda():
    if torch.cuda.is_available():
        return torch.device("cuda")
    if os.environ.get("CULLKIT_REQUIRE_GPU") == "1":
        pytest.fail("no GPU, and CULLKIT_REQUIRE_GPU=1")
    pytest.skip("no GPU")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    torch.manual_seed(0)
    torch.compiler.reset()
    return request.getfixturevalue("cuda") if request.param == "cuda" else torch.device("cpu")


@pytest.fixture(params=["numpy", "torch-cpu", "torch-cuda"])
def put(request):
    """Turns a NumPy array or a list into an array of the framework under test."""
    if request.param == "numpy":
        return np.asarray
    device = request.getfixturevalue("cuda") if request.param == "torch-cuda" else "cpu"
    return lambda values: torch.as_tensor(np.asarray(values), device=device)


@pytest.fixture
def scene():
    """600 float32 boxes on 40 objects, with tied scores."""
    rng = np.random.default_rng(0)
    corner = rng.uniform(0, 300, (40, 2))[rng.integers(40, size=600)] + rng.normal(0, 5, (600, 2))
    boxes = np.hstack([corner, corner + rng.uniform(30, 50, (600, 2))])
    return boxes.astype("f"), (rng.integers(64, size=600) / 64).astype("f")
