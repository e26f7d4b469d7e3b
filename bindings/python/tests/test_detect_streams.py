"""Levels, decodes, thresholds and peaks never wait for a GPU, and a graph keeps their numbers."""

import cullkit
import numpy as np
import pytest
import torch
from cullkit.decode import Deltas
from head_forms import FRAMES, HOST_ANCHORS, every_form, tensors_on
from results import listed
from test_plain_values import MODULES, behind_a_held_stream
from torch.utils._pytree import tree_map


def with_host_arrays(module, given):
    return [
        module.detect(
            given["head"],
            boxes=given["boxes"],
            decode=Deltas(anchors),
            score_threshold=np.linspace(0, 1, 9),
            **FRAMES,
        )
        for anchors in (
            HOST_ANCHORS,
            HOST_ANCHORS.tolist(),
            np.asfortranarray(HOST_ANCHORS),
            torch.tensor(HOST_ANCHORS),
        )
    ]


def with_anchors_for_each_image(module, given):
    anchors = Deltas([given["anchors"], given["anchors"] + 3])
    return module.detect(given["head"], boxes=given["boxes"], decode=anchors)


CALLS = pytest.mark.parametrize("call", [every_form, with_host_arrays, with_anchors_for_each_image])


@MODULES
@CALLS
def test_the_cpu_gives_the_same_in_both_modules(module, call):
    given = tensors_on("cpu")
    assert listed(call(module, given)) == listed(call(cullkit, given))


@MODULES
@CALLS
def test_nothing_waits(cuda, module, call):
    given = tensors_on(cuda)
    call(module, given)
    found, at_once = behind_a_held_stream(lambda: call(module, given))
    assert at_once and listed(found) == listed(call(cullkit, tree_map(torch.Tensor.cpu, given)))


@MODULES
@CALLS
def test_a_replayed_graph_gives_the_bits_of_the_cpu(cuda, module, call):
    given, later, graph = tensors_on(cuda), tensors_on("cpu", 1), torch.cuda.CUDAGraph()
    later["least"] += 0.125
    with torch.cuda.graph(graph):
        found = call(module, given)
    tree_map(torch.Tensor.copy_, given, later)
    graph.replay()
    assert listed(found) == listed(call(cullkit, later))
