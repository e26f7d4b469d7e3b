"""Streams, graphs and devices under PyTorch."""

import subprocess
import sys

import cullkit
import numpy as np
import pytest
import torch

CAPTURE_FIRST = """
import cullkit, torch
boxes = torch.tensor([[[0., 0, 8, 8], [0, 0, 8, 8]]], device="cuda")
scores = torch.tensor([[0.9, 0.8]], device="cuda")
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    indices, counts = cullkit.nms_padded(boxes, scores, 0.5)
for shift in (0, 20):
    boxes[0, 1] += shift
    graph.replay()
    print(indices.tolist(), counts.tolist())
"""


def test_the_first_call_of_a_process_can_be_captured(cuda):
    printed = subprocess.check_output([sys.executable, "-c", CAPTURE_FIRST], text=True)
    assert printed.splitlines() == ["[[0, -1]] [1]", "[[0, 1]] [2]"]


def test_work_goes_on_the_current_stream(cuda, scene):
    expected = cullkit.nms(*scene, 0.4).tolist()
    source, scores = (torch.tensor(array, device=cuda) for array in scene)
    with torch.cuda.stream(torch.cuda.Stream()):
        boxes = torch.zeros_like(source)
        torch.cuda._sleep(100_000_000)
        boxes.copy_(source)
        indices, count = cullkit.nms_padded(boxes, scores, 0.4)
        del boxes
        torch.zeros_like(source)  # takes over the freed memory
        torch.cuda._sleep(100_000_000)
        assert cullkit.nms(source, scores, 0.4).tolist() == expected
        assert indices[:count].tolist() == expected


@pytest.mark.parametrize(
    ("images", "n", "side", "threshold"),
    [
        (1, 800_000, 20_000, 0.5),
        (1, 200_000, 2_000, 0.7),
        (3, 100_000, 5_000, 0.2),
        (40, 20_000, 900, 0.6),
    ],
)
def test_large_scenes_equal_the_cpu(cuda, images, n, side, threshold):
    """Too large for an oracle, which checks the CPU on smaller ones."""
    rng = np.random.default_rng(n)
    corner = rng.uniform(0, side, (images, n, 2))
    boxes = np.concatenate([corner, corner + np.exp(rng.uniform(2, 5, (images, n, 2)))], 2)
    arrays = (
        boxes.astype("f"),
        rng.random((images, n)).astype("e"),
        rng.integers(2, size=(images, n)),
    )

    def run(boxes, scores, classes):
        return cullkit.nms_padded(boxes, scores, threshold, classes=classes, score_threshold=0.1)

    found = run(*(torch.tensor(array, device=cuda) for array in arrays))
    assert all(map(np.array_equal, (tensor.cpu() for tensor in found), run(*arrays)))


def test_pinned_tensors(cuda, scene):
    pinned = (torch.tensor(array).pin_memory() for array in scene)
    assert cullkit.nms(*pinned, 0.4).tolist() == cullkit.nms(*scene, 0.4).tolist()


def test_mixed_devices_are_refused(cuda, scene):
    boxes, scores = map(torch.tensor, scene)
    with pytest.raises(cullkit.ArgumentError, match="scores: .* on cuda:0, got one on the CPU"):
        cullkit.nms(boxes.to(cuda), scores, 0.4)
    with pytest.raises(cullkit.ArgumentError, match="scores: .* on the CPU, got one on cuda:0"):
        cullkit.nms(boxes, scores.to(cuda), 0.4)


@pytest.mark.parametrize("length", [100, 40_000, 1_000_000])
def test_sort_and_topk_replay_in_a_graph(cuda, length):
    x = torch.zeros(3, length, device=cuda)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        order = cullkit.argsort(x, descending=True)
        _, best = cullkit.topk(x, 20)
    x.normal_(generator=torch.Generator(cuda).manual_seed(0))
    graph.replay()
    assert torch.equal(order, x.argsort(descending=True, stable=True))
    assert torch.equal(best, order[:, :20])


def test_sort_past_2_to_the_31_elements(cuda):
    if torch.cuda.mem_get_info()[0] < 16 << 30:
        pytest.skip("needs 16 GB of GPU memory")
    x = torch.zeros(2**21 + 8, 1024, dtype=torch.uint8, device=cuda)
    x[-1, 700] = 9
    assert cullkit.topk(x, 2)[1][-2:].tolist() == [[0, 1], [700, 0]]
    order = cullkit.argsort(x, descending=True, index_dtype="int32")
    assert order[-2:, :2].tolist() == [[0, 1], [700, 0]]
