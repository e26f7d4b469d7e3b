"""Streams, graphs and devices under PyTorch."""

import subprocess
import sys

import cullkit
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
