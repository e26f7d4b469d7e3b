"""The tensors of any library that speaks DLPack, and results that it can take back."""

import gc
import runpy
from pathlib import Path

import cullkit
import numpy as np
import pytest
import torch
from results import listed

RECORD = runpy.run_path(Path(__file__).parents[3] / "tests" / "vectors" / "record.py")
CASES = {case.title.split()[0]: list(case.inputs.values()) for case in RECORD["cases"]()}


class Foreign:
    """Has nothing but the protocol."""

    def __init__(self, tensor):
        self._tensor = tensor

    def __dlpack__(self, **options):
        return self._tensor.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._tensor.__dlpack_device__()


class Old(Foreign):
    """From before DLPack 1.0."""

    def __dlpack__(self, stream=None):
        return self._tensor.__dlpack__(stream=stream)


@pytest.fixture(params=[Foreign, Old])
def foreign(request, device):
    return lambda values: request.param(torch.as_tensor(values).to(device))


@pytest.mark.parametrize("name", CASES)
def test_every_operator(foreign, device, name):
    call = RECORD["CALLS"][name]
    found = call(*map(foreign, CASES[name]))
    taken = [torch.from_dlpack(result) for result in found]
    assert listed(taken) == listed(found) == listed(call(*CASES[name]))
    for tensor in taken:
        assert tensor.device.type == device.type
        assert tensor.is_contiguous() and tensor.data_ptr() % 64 == 0


def test_trimmed_results_and_options_in_tensors(foreign, scene):
    boxes, scores = (np.tile(array.T, 4).T for array in scene)
    for count in (2400, 2, 0):
        arrays = boxes[:count], scores[:count]
        found = cullkit.nms(*map(foreign, arrays), 0.4)
        assert torch.from_dlpack(found).tolist() == cullkit.nms(*arrays, 0.4).tolist()
    found = cullkit.onnx.non_max_suppression(*map(foreign, (*scene, [9], [0.4])))
    assert found.tolist() == cullkit.onnx.non_max_suppression(*scene, 9, 0.4).tolist()
    (head,) = CASES["detect"]
    options = {"class_filter": [2, 0], "scale": [0.5], "offset": [1, 2]}
    expected = listed(cullkit.detect(head, **options))
    assert listed(cullkit.detect(foreign(head), **options)) == expected
    in_tensors = {name: foreign(value) for name, value in options.items()}
    assert listed(cullkit.detect(foreign(head), **in_tensors)) == expected


def test_a_result_is_shared_any_number_of_times_and_outlives_its_wrapper(foreign):
    values, _ = cullkit.sort(foreign(torch.tensor([3, 1, 2], dtype=torch.bfloat16)))
    assert isinstance(values, cullkit.DLPackArray) and (len(values), values.dtype) == (
        3,
        "bfloat16",
    )
    assert cullkit.argsort(values, descending=True).tolist() == [2, 1, 0]
    first, capsule = torch.from_dlpack(values), values.__dlpack__()
    del values
    gc.collect()
    cullkit.sort(foreign(torch.zeros(3, dtype=torch.bfloat16)))
    second = torch.from_dlpack(capsule)
    assert first.data_ptr() == second.data_ptr() and second.dtype == torch.bfloat16
    assert first.tolist() == [1, 2, 3]


def test_views_out_and_workspace(device, scene):
    boxes, scores = (torch.tensor(array, device=device) for array in scene)
    turned = Foreign(boxes.T.contiguous().T), Foreign(torch.stack([scores, scores], 1)[:, 1])
    out = torch.full((5, 2), -7, device=device)
    size = cullkit.workspace_size(cullkit.nms, *turned, 0.4)
    workspace = Foreign(torch.empty(size, dtype=torch.uint8, device=device))
    kept = cullkit.nms(*turned, 0.4, out=Foreign(out[:, 1]), workspace=workspace)
    expected = cullkit.nms(*scene, 0.4)[:5].tolist()
    assert kept.tolist() == expected and out.T.tolist() == [[-7] * 5, expected]
    earlier = cullkit.argsort(Foreign(-scores))
    cullkit.argsort(turned[1], out=earlier)
    assert earlier.tolist() == cullkit.argsort(scene[1]).tolist()


def test_work_queued_by_the_producer_is_waited_for(cuda):
    with torch.cuda.stream(torch.cuda.Stream()):
        late = torch.zeros(3, device=cuda)
        torch.cuda._sleep(100_000_000)
        late -= torch.arange(3, device=cuda)
        assert cullkit.argsort(Foreign(late)).tolist() == [2, 1, 0]


def test_refusals():
    frozen = np.zeros(3, "int64")
    frozen.flags.writeable = False
    assert cullkit.argsort(Foreign(frozen)).tolist() == [0, 1, 2]
    with pytest.raises(cullkit.ArgumentError, match="out: .* read-only"):
        cullkit.argsort(Foreign(np.zeros(3)), out=Foreign(frozen))
    with pytest.raises(cullkit.ArgumentTypeError, match="x: .*complex"):
        cullkit.argsort(Foreign(np.zeros(3, "F")))
    with pytest.raises(cullkit.ArgumentTypeError, match="x: cannot read this array"):
        cullkit.argsort(Foreign(torch.zeros(3, requires_grad=True)))


def test_tvm_takes_its_results_back(device, scene):
    tvm_ffi = pytest.importorskip("tvm_ffi")

    def strictly(array):
        return tvm_ffi.from_dlpack(array, require_alignment=64, require_contiguous=True)

    kept = cullkit.nms(*(strictly(torch.tensor(array, device=device)) for array in scene), 0.4)
    assert torch.from_dlpack(strictly(kept)).tolist() == cullkit.nms(*scene, 0.4).tolist()
