"""What docs/coming-from.md says of onnxruntime. test_onnx_nms.py has NMS of whole scenes."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import cullkit
import numpy as np
import onnxruntime
import pytest
from cullkit import onnx as ours
from onnx import helper
from onnxruntime.capi import onnxruntime_pybind11_state as errors
from roi_formulas import BOXES, IMAGES, X

VERSION = tuple(map(int, onnxruntime.__version__.split(".")[:2]))
POOLS = {"MaxPool": ours.max_pool, "AveragePool": ours.average_pool}
APART = np.float32([[[0, 0, 1, 1], [5, 5, 6, 6]]])
SCORES, CAP, HALF = np.float32([[[0.9, 0.5]]]), np.int64([9]), np.float32([0.5])


def theirs(operator, *inputs, outputs=1, opset=19, **attributes):
    feeds = {f"in{i}": array for i, array in enumerate(inputs)}
    names = [f"out{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(operator, list(feeds), names, **attributes)],
        operator,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), None)
            for name, array in feeds.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in names],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", opset)])
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), None, ["CPUExecutionProvider"]
    )
    return session.run(None, feeds)


def either(in_1_24, in_1_32):
    """The results to accept. A version between the two that were run may give either."""
    return [in_1_24] * (VERSION < (1, 32)) + [in_1_32] * (VERSION > (1, 24))


def kept_by_both(*inputs, **attributes):
    (rows,) = theirs("NonMaxSuppression", *inputs, **attributes)
    return rows[:, 2].tolist(), ours.non_max_suppression(*inputs, **attributes)[:, 2].tolist()


def ramp(size):
    return np.arange(size, dtype="f").reshape(1, 1, size)


def flat(array):
    return array.ravel().tolist()


def test_an_equal_iou_is_kept_and_an_equal_score_fails():
    halves = np.float32([[[0, 0, 2, 1], [0, 0, 1, 1]]])
    assert kept_by_both(halves, SCORES, CAP, HALF) == ([0, 1], [0, 1])
    assert kept_by_both(APART, SCORES, CAP, HALF, HALF) == ([0], [0])


@pytest.mark.parametrize(("cap", "kept"), [([], []), ([0], []), ([-1], []), ([2**63 - 1], [0, 1])])
def test_caps(cap, kept):
    assert kept_by_both(APART, SCORES, *[np.int64([each]) for each in cap]) == (kept, kept)


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_nms_of_other_types(dtype):
    inputs = APART.astype(dtype), SCORES.astype(dtype), CAP, HALF
    with pytest.raises(errors.InvalidGraph, match="Type Error"):
        theirs("NonMaxSuppression", *inputs)
    assert len(ours.non_max_suppression(*inputs)) == 2


def test_an_invalid_threshold():
    with pytest.raises(errors.Fail, match="iou_threshold"):
        theirs("NonMaxSuppression", APART, SCORES, CAP, np.float32([1.5]))
    with pytest.raises(cullkit.ArgumentError, match="iou_threshold"):
        ours.non_max_suppression(APART, SCORES, CAP, 1.5)
    assert len(ours.non_max_suppression(APART, SCORES, CAP, np.float32([1.5]))) == 0


def test_a_nan_score_with_no_threshold():
    peer, own = kept_by_both(APART, np.float32([[[np.nan, 0.5]]]), CAP, HALF)
    assert sorted(peer) == [0, 1] and own == [1]


def test_a_negative_size():
    twins = np.float32([[[0, 0, -2, 2]] * 2])
    assert kept_by_both(twins, SCORES, CAP, HALF, center_point_box=1) == ([0, 1], [0])


def test_top_k():
    inputs = np.float32([3, 9, 1, 7, 5, 8, 2, 7, 0, 4]), np.int64([6])
    values, indices = map(flat, ours.top_k(*inputs, sorted=0))
    assert [values, indices] == list(map(flat, theirs("TopK", *inputs, outputs=2)))
    assert sorted(flat(theirs("TopK", *inputs, outputs=2, sorted=0)[1])) == sorted(indices)


@pytest.mark.parametrize("operator", POOLS)
@pytest.mark.parametrize(
    "attributes",
    [
        {"pads": [1, 0, 2, 1], "ceil_mode": 1},
        {"dilations": [2, 1]},
        {"auto_pad": "SAME_UPPER"},
        {"auto_pad": "SAME_LOWER"},
        {"auto_pad": "VALID"},
    ],
)
def test_pooling(operator, attributes):
    x = np.random.default_rng(0).random((2, 3, 10, 11), "f")
    attributes = attributes | {"kernel_shape": [3, 2], "strides": [2, 2]}
    (expected,) = theirs(operator, x, **attributes)
    np.testing.assert_allclose(POOLS[operator](x, **attributes), expected, 1e-6, strict=True)


@pytest.mark.parametrize(("operator", "y"), [("MaxPool", [1, 3]), ("AveragePool", [0.5, 2.5])])
def test_valid_with_ceil_mode(operator, y):
    attributes = {"kernel_shape": [2], "strides": [2], "auto_pad": "VALID", "ceil_mode": 1}
    assert flat(theirs(operator, ramp(5), **attributes)[0]) == [*y, 4]
    assert flat(POOLS[operator](ramp(5), **attributes)) == y


@pytest.mark.parametrize("auto_pad", ["SAME_UPPER", "SAME_LOWER"])
def test_same_with_a_stride_above_the_kernel(auto_pad):
    x, attributes = ramp(8), {"kernel_shape": [1], "strides": [4], "auto_pad": auto_pad}
    assert [flat(pool(x, **attributes)) for pool in POOLS.values()] == [[0, 4]] * 2
    assert flat(theirs("AveragePool", x, **attributes)[0]) == [1, 5]
    assert flat(theirs("MaxPool", x, outputs=2, **attributes)[0]) == [1, 5]
    try:
        without_indices = flat(theirs("MaxPool", x, **attributes)[0])
    except errors.RuntimeException:
        without_indices = "an error"
    assert without_indices in either([1, 5], "an error")


@pytest.mark.parametrize("operator", POOLS)
def test_same_with_dilation(operator):
    attributes = {"kernel_shape": [3], "dilations": [2], "auto_pad": "SAME_UPPER"}
    assert theirs(operator, ramp(7), **attributes)[0].size == 5
    assert POOLS[operator](ramp(7), **attributes).size == 7


@pytest.mark.parametrize("outputs", [1, 2])
def test_nan_in_a_maximum(outputs):
    x = np.float32([[[1, np.nan]]])
    assert theirs("MaxPool", x, outputs=outputs, kernel_shape=[2])[0].item() == 1
    assert np.isnan(ours.max_pool(x, kernel_shape=[2]).item())


@pytest.mark.parametrize(("opset", "divisors"), [(18, either(3, 2)), (19, [2])])
def test_overhang_in_an_average(opset, divisors):
    """The last window holds one element, one of padding and one of overhang."""
    x = np.full((1, 1, 6), 6, "f")
    attributes = {"kernel_shape": [3], "strides": [2], "pads": [1, 1]}
    attributes |= {"ceil_mode": 1, "count_include_pad": 1}
    assert 6 / flat(theirs("AveragePool", x, opset=opset, **attributes)[0])[-1] in divisors
    assert 6 / flat(ours.average_pool(x, **attributes))[-1] == 2


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("coordinates", ["half_pixel", "output_half_pixel"])
@pytest.mark.parametrize("ratio", [0, 1, 2])
def test_roi_align(put, mode, coordinates, ratio):
    attributes = {"mode": mode, "coordinate_transformation_mode": coordinates}
    attributes |= {"output_height": 3, "output_width": 4, "spatial_scale": 0.25}
    for x in (X, -abs(X)):
        (expected,) = theirs("RoiAlign", x, BOXES, IMAGES, sampling_ratio=ratio, **attributes)
        found = ours.roi_align(*map(put, (x, BOXES, IMAGES)), sampling_ratio=ratio, **attributes)
        np.testing.assert_allclose(found.tolist(), expected, rtol=0, atol=2e-5)


def test_the_defaults_of_roi_align():
    (expected,) = theirs("RoiAlign", X, BOXES / 4, IMAGES)
    np.testing.assert_allclose(ours.roi_align(X, BOXES / 4, IMAGES), expected, rtol=0, atol=2e-5)


def test_a_bad_batch_index_is_refused_there_and_gives_zeros_here():
    inputs = X, BOXES[:1], np.int64([3])
    with pytest.raises((errors.Fail, errors.InvalidArgument), match="batch_ind"):
        theirs("RoiAlign", *inputs)
    assert not ours.roi_align(*inputs).any()
