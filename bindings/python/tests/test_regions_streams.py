"""Masks and RoIAlign in every framework. They never wait for a GPU, and a graph keeps their numbers."""

import cullkit
import cullkit.torch
import mask_formulas as masks
import numpy as np
import pytest
import roi_formulas as regions
import torch
from results import listed
from test_dlpack import foreign  # noqa: F401 - a fixture
from test_frameworks import into, on_gpu  # noqa: F401 - a fixture
from test_plain_values import MODULES, behind_a_held_stream
from torch.utils._pytree import tree_map

GIVEN = {
    "mix": [masks.PROTOTYPES, masks.COEFFICIENTS, masks.BOXES],
    "small": [masks.SMALL_MASKS, masks.BOXES],
    "levels": regions.LEVELS,
    "rois": regions.BY_IMAGE,
    "padded": regions.BOXES.reshape(3, 4, 4),
    "grad": regions.GRADIENT,
}
LATER = tree_map(lambda array: array * 0.75, GIVEN)
UNDO = cullkit.letterbox((48, 64), [(37, 30), (20, 53)])
PYRAMID = {"spatial_scale": regions.SCALES, **regions.CANONICAL}


def every_call(module, given):
    shapes = [level.shape for level in regions.LEVELS]
    return [
        module.masks(*given["mix"], masks.SHAPE, network_shape=(48, 64), counts=[5, 2], **UNDO),
        module.masks(*given["mix"], masks.SHAPE, scale=0.5, counts=np.int32([1, 4]), format="bits"),
        module.paste_masks(*given["small"], masks.SHAPE, counts=3, format="labels"),
        module.roi_align(given["levels"], given["rois"], regions.SIZE, **PYRAMID),
        module.roi_align(given["levels"][0], given["padded"], 2, 0.25, counts=[4, 0, 1]),
        *cullkit.roi_align_backward(given["grad"], given["rois"], shapes, **PYRAMID),
    ]


def check(found, given):
    assert listed(found) == listed(every_call(cullkit, given))


def tensors_on(device):
    return tree_map(lambda array: torch.tensor(array, device=device), GIVEN)


def test_every_framework(into):  # noqa: F811
    found = every_call(cullkit, tree_map(into, GIVEN))
    check(found, GIVEN)
    assert found[0].dtype == into(np.ones(1, bool)).dtype


def test_any_other_library(foreign):  # noqa: F811
    check(every_call(cullkit, tree_map(foreign, GIVEN)), GIVEN)


@MODULES
def test_nothing_waits(cuda, module):
    given = tensors_on(cuda)
    every_call(module, given)
    found, at_once = behind_a_held_stream(lambda: every_call(module, given))
    assert at_once
    check(found, GIVEN)


@MODULES
def test_a_replayed_graph_gives_the_bits_of_the_cpu(cuda, module):
    given, graph = tensors_on(cuda), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = every_call(module, given)
    tree_map(lambda own, later: own.copy_(torch.tensor(later)), given, LATER)
    graph.replay()
    check(found, LATER)


def test_a_cupy_graph_owns_its_joined_regions(request):
    cupy = on_gpu(request, "cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        given = tree_map(cupy.asarray, GIVEN)
        stream.begin_capture()
        found = every_call(cullkit, given)
        graph = stream.end_capture()
        later = [cupy.zeros(regions.BOXES.shape, "f") for _ in range(16)]
        graph.launch(stream)
        check(found, GIVEN)
        assert not any(array.any() for array in later)


def test_regions_on_another_device_are_refused(cuda):
    x, (first, _, last) = torch.tensor(regions.X, device=cuda), tensors_on("cpu")["rois"]
    with pytest.raises(cullkit.ArgumentError, match="rois: .* on cuda:0, got one on the CPU"):
        cullkit.roi_align(x, [first, last, last], 2)
    with pytest.raises(cullkit.ArgumentTypeError, match="rois: cannot join"):
        cullkit.roi_align(x, [first.to(cuda), last, last], 2)
