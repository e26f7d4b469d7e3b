"""Numbers and lists reach a GPU with no wait, and a graph keeps them."""

import subprocess
import sys

import cullkit
import cullkit.torch
import numpy as np
import pytest
import torch
from results import listed

RNG = np.random.default_rng(0)
HEADS = (RNG.random((4, 2, 9, 3000)) * np.array([300, 300, 60, 60, *[1] * 5])[:, None]).astype("f")

OPTIONS = [
    {"scale": 0.5},
    {"class_filter": [1, 3]},
    {"class_filter": [True, False, False, True, False], "scale": [0.5, 2], "offset": (0, 14)},
    {"scale": (0.5, 2), "clip": [[500, 300], [100, 200]], "offset": 3},
]
MODULES = pytest.mark.parametrize("module", [cullkit, cullkit.torch], ids=["plain", "torch"])

CAPTURE_FIRST = """
import {module} as module, torch
head = torch.tensor([[[9., 30], [9, 9], [4, 4], [4, 4], [.9, 0], [0, .8]]], device="cuda")
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    found = module.detect(head, scale=0.5, class_filter=[1], max_detections=1)
graph.replay()
print(found.boxes.tolist())
"""


@MODULES
def test_the_first_call_of_a_process_can_be_captured(cuda, module):
    script = CAPTURE_FIRST.format(module=module.__name__)
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == "[[[56.0, 14.0, 64.0, 22.0]]]"


def behind_a_held_stream(call):
    """Gives the call's result, and whether it came back while the stream was still held."""
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(2_000_000_000)
        held = stream.record_event()
        result = call()
        came_back_first = not held.query()
    stream.synchronize()
    return result, came_back_first


@MODULES
def test_numbers_and_lists_do_not_wait(cuda, module):
    head = torch.tensor(HEADS[0], device=cuda)
    module.detect(head)
    found, at_once = behind_a_held_stream(lambda: [module.detect(head, **o) for o in OPTIONS])
    assert at_once and listed(found) == listed([cullkit.detect(HEADS[0], **o) for o in OPTIONS])


def test_lists_for_arrays_do_not_wait(cuda):
    boxes, scores = HEADS[0, :, :4].mT.copy(), HEADS[0, :, 4]
    on_gpu = torch.tensor(boxes, device=cuda)

    def call(boxes):
        return cullkit.nms_padded(boxes, scores.tolist(), 0.5, valid=[900, 2000])

    call(on_gpu)
    found, at_once = behind_a_held_stream(lambda: call(on_gpu))
    assert at_once and listed(found) == listed(call(boxes))


@MODULES
@pytest.mark.parametrize("options", OPTIONS)
def test_a_graph_stays_valid_whatever_is_called_later(cuda, module, options):
    head, graph = torch.tensor(HEADS[0], device=cuda), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = module.detect(head, **options)
    for number in range(300):
        module.detect(head, class_filter=[number % 5], scale=number, iou_threshold=number / 300)
    cullkit._call.forget_plans()
    torch.cuda.empty_cache()
    head.copy_(torch.tensor(HEADS[1]))
    graph.replay()
    assert listed(found) == listed(cullkit.detect(HEADS[1], **options))


def test_a_cupy_graph_owns_its_scratch(cuda):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        head = cupy.asarray(HEADS[0])
        stream.begin_capture()
        found = cullkit.detect(head, **OPTIONS[2])
        graph = stream.end_capture()
        sizes = [16, cullkit.workspace_size(cullkit.detect, head)] * 8
        later = [cupy.zeros(size, "uint8") for size in sizes]
        graph.launch(stream)
        assert listed(found) == listed(cullkit.detect(HEADS[0], **OPTIONS[2]))
        assert not any(array.any() for array in later)


@pytest.mark.parametrize("options", OPTIONS)
def test_compiled_into_a_cuda_graph(cuda, options):
    torch.compiler.reset()
    skips = torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]
    compiled = torch.compile(
        lambda head: cullkit.torch.detect(head * 1, **options).boxes + 0,
        mode="reduce-overhead",
        fullgraph=True,
    )
    for head in HEADS:
        found = compiled(torch.tensor(head, device=cuda))
        assert found.tolist() == cullkit.detect(head, **options).boxes.tolist()
    assert torch._dynamo.utils.counters["inductor"]["cudagraph_skips"] == skips


def test_a_compiled_graph_follows_changing_numbers(device):
    compiled = torch.compile(
        lambda head, scale, size: cullkit.torch.detect(head, scale=scale, clip=size).boxes + 0,
        fullgraph=True,
        **{"mode": "reduce-overhead"} if device.type == "cuda" else {"backend": "aot_eager"},
    )
    head = torch.tensor(HEADS[0], device=device)
    for scale, size in [(0.5, (300, 200)), (0.25, (900, 500)), (0.75, (100, 70))] * 3:
        expected = cullkit.detect(HEADS[0], scale=scale, clip=size).boxes
        assert compiled(head, scale, size).tolist() == expected.tolist()
