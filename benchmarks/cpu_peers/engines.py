"""One ONNX operator in onnxruntime and in OpenVINO, each set up for its best speed."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
import openvino
from numpy.typing import NDArray

CORES = len(os.sched_getaffinity(0))

Call = Callable[[], Any]


def _model(
    operator: str,
    inputs: Sequence[NDArray[Any]],
    constants: Sequence[NDArray[Any]],
    results: int,
    attributes: dict[str, Any],
) -> bytes:
    names = [f"x{i}" for i in range(len(inputs) + len(constants))]
    outputs = [f"y{i}" for i in range(results)]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(operator, names, outputs, **attributes)],
        operator,
        [
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, array.shape)
            for name, array in zip(names, inputs, strict=False)
        ],
        list(map(onnx.helper.make_empty_tensor_value_info, outputs)),
        list(map(onnx.numpy_helper.from_array, constants, names[len(inputs) :])),
    )
    opsets = [onnx.helper.make_opsetid("", 17)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
    return bytes(onnx.shape_inference.infer_shapes(model).SerializeToString())


def _in_onnxruntime(model: bytes, inputs: Sequence[NDArray[Any]]) -> Call:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    # Its threads would otherwise hold the cores during the next library's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    feed = {f"x{i}": array for i, array in enumerate(inputs)}
    return lambda: session.run(None, feed)[0]


def _in_openvino(model: bytes, inputs: Sequence[NDArray[Any]]) -> Call:
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": CORES,
        "ENABLE_HYPER_THREADING": True,
        "ENABLE_CPU_PINNING": False,
    }
    core = openvino.Core()
    request = core.compile_model(core.read_model(model), "CPU", settings).create_infer_request()
    for number, array in enumerate(inputs):
        request.set_input_tensor(number, openvino.Tensor(array, shared_memory=True))

    def call(_borrowed: object = inputs) -> Any:
        request.infer(share_outputs=True)
        return request.get_output_tensor(0).data

    return call


def engines(
    operator: str,
    inputs: Sequence[NDArray[Any]],
    constants: Sequence[Any] = (),
    results: int = 1,
    **attributes: Any,
) -> dict[str, Call]:
    """Each call gives the operator's first result. Constants are ints or floats."""
    arrays = [np.array([c], "q" if isinstance(c, int) else "f") for c in constants]
    model = _model(operator, inputs, arrays, results, attributes)
    return {"onnxruntime": _in_onnxruntime(model, inputs), "OpenVINO": _in_openvino(model, inputs)}
