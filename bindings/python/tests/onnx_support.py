"""Exports a module to ONNX with either exporter, and runs it in onnxruntime."""

import io

import pytest
import torch
from torch.export import Dim
from torch.utils._pytree import tree_leaves

EXPORTERS = pytest.mark.parametrize("dynamo", [False, True], ids=["torchscript", "dynamo"])


def to_onnx(module, example, dynamo, variable_axes=None, **options):
    """A function that runs the exported graph, which is its `model`."""
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    names = [f"input_{number}" for number in range(len(tree_leaves(example)))]
    if dynamo:
        pytest.importorskip("onnxscript")
        if variable_axes:
            options["dynamic_shapes"] = [dict.fromkeys(axes, Dim.DYNAMIC) for axes in variable_axes]
        program = torch.onnx.export(
            module.eval(), example, input_names=names, dynamo=True, verbose=False, **options
        )
        model = program.model_proto
    else:
        if not hasattr(torch.jit, "script"):
            pytest.skip("this PyTorch has no TorchScript")
        if variable_axes:
            options["dynamic_axes"] = dict(zip(names, variable_axes, strict=True))
        file = io.BytesIO()
        torch.onnx.export(module, example, file, input_names=names, dynamo=False, **options)
        model = onnx.load_from_string(file.getvalue())
    onnx.checker.check_model(model)
    assert {node.domain for node in model.graph.node} == {""}
    settings = runtime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = 1, 3
    session = runtime.InferenceSession(model.SerializeToString(), settings)

    def run(*given):
        arrays = dict(zip(names, (each.cpu().numpy() for each in tree_leaves(given)), strict=True))
        used = {each.name: arrays[each.name] for each in session.get_inputs()}
        return [
            torch.tensor(each, device=tree_leaves(given)[0].device)
            for each in session.run(None, used)
        ]

    run.model = model
    return run
