"""The node tests of the onnx package, and what they leave out."""

import importlib

import cullkit
import numpy as np
import pytest
from onnx.backend.test.case import node as node_cases
from onnx.helper import get_attribute_value

FUNCTIONS = {
    "AveragePool": cullkit.onnx.average_pool,
    "MaxPool": cullkit.onnx.max_pool,
    "MaxUnpool": cullkit.onnx.max_unpool,
    "NonMaxSuppression": cullkit.onnx.non_max_suppression,
    "RoiAlign": cullkit.onnx.roi_align,
    "TopK": cullkit.onnx.top_k,
}


def node_tests():
    """Importing an operator's module registers its cases. collect_testcases would make them all."""
    for operator in FUNCTIONS:
        importlib.import_module(f"{node_cases.__name__}.{operator.lower()}")
    return node_cases._NodeTestCases


def test_the_node_tests_were_found():
    assert len(node_tests()) >= 60
    assert {case.model.graph.node[0].op_type for case in node_tests()} == set(FUNCTIONS)


@pytest.mark.filterwarnings("ignore:output_shape:cullkit.InputWarning")
@pytest.mark.parametrize("case", node_tests(), ids=lambda case: case.name)
def test_node(put, case):
    (node,) = case.model.graph.node
    attributes = {a.name: get_attribute_value(a) for a in node.attribute}
    ((inputs, expected),) = case.data_sets
    if node.op_type == "MaxPool" and len(expected) == 2:
        attributes["return_indices"] = True
    found = FUNCTIONS[node.op_type](*map(put, inputs), **attributes)
    for ours, theirs in zip(found if len(expected) == 2 else [found], expected, strict=True):
        assert ours.dtype == put(theirs).dtype and ours.shape == theirs.shape
        np.testing.assert_allclose(ours.tolist(), theirs, rtol=case.rtol, atol=1e-6)


@pytest.mark.parametrize("storage_order", [0, 1])
def test_indices_cover_the_whole_tensor(put, storage_order):
    x = np.random.default_rng(0).random((2, 3, 4, 5, 6))
    values, indices = cullkit.onnx.max_pool(
        put(x), kernel_shape=[2, 3, 2], storage_order=storage_order, return_indices=True
    )
    stored = x.transpose(0, 1, 4, 3, 2) if storage_order else x
    assert stored.ravel()[np.array(indices.tolist())].tolist() == values.tolist()


def test_unpooling_takes_the_indices_of_pooling(put):
    planes, window = (
        put(np.float32([[[[1, 2], [3, 4]], [[8, 7], [6, 5]]]])),
        {"kernel_shape": [2, 2]},
    )
    pooled = cullkit.onnx.max_pool(planes, **window, return_indices=True)
    found = cullkit.onnx.max_unpool(*pooled, **window)
    assert found.reshape(2, 4).tolist() == [[0, 0, 0, 4], [8, 0, 0, 0]]


@pytest.mark.filterwarnings("error::cullkit.InputWarning")
def test_unpooling_to_an_odd_size(put):
    x = np.random.default_rng(0).random((2, 3, 5, 7), "f")
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    values, indices = cullkit.onnx.max_pool(put(x), **window, return_indices=True)
    found = cullkit.onnx.max_unpool(values, indices, x.shape, **window, indices_in_output=True)
    assert found.tolist() == np.where(np.isin(x, values.tolist()), x, 0).tolist()
    with pytest.warns(cullkit.InputWarning, match="indices_in_output"):
        by_onnx = cullkit.onnx.max_unpool(values, indices, put(x.shape), **window)
    padded = np.pad(
        cullkit.onnx.max_unpool(values, indices, **window).tolist(), [(0, 0)] * 2 + [(0, 1)] * 2
    )
    assert by_onnx.tolist() == padded.tolist()


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"auto_pad": "SAME"}, "auto_pad: expected 'NOTSET'"),
        ({"auto_pad": "VALID", "pads": [1, 0, 0, 0]}, "auto_pad: expected no explicit padding"),
        ({"pads": [1, 1]}, "pads"),
        ({"strides": [0, 1]}, "strides"),
        ({"storage_order": 2}, "storage_order"),
    ],
)
def test_bad_attributes(attributes, words):
    with pytest.raises(cullkit.ArgumentError, match=words):
        cullkit.onnx.max_pool(np.zeros((1, 1, 4, 4)), kernel_shape=[2, 2], **attributes)
