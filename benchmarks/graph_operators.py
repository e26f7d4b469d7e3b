"""ONNX's NMS beside torchvision on a GPU and onnxruntime on the CPU, and TVM's pair of operators."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cullkit
import numpy as np
import onnx
import onnxruntime
import scenes
import torch
from nms_oracle import greedy
from numpy.typing import NDArray
from table import Row
from timing import call_us, gpu_us
from torchvision import ops

IOU, PER_CLASS = 0.5, 100

# Images, boxes, classes and the score threshold. At 0.001 nearly every class reaches its cap.
ONNX = {
    "onnx-1x51kx90": (1, 51_150, 90, 0.001),
    "onnx-8x8400x80": (8, 8_400, 80, 0.001),
    "onnx-1x51kx90-sparse": (1, 51_150, 90, 0.25),
    "onnx-8x8400x80-sparse": (8, 8_400, 80, 0.25),
}

# Classes of one image of 8,400 boxes, and the number of scores that pass.
TRIMMED = {"onnx-trimmed-80": (80, 64), "onnx-trimmed-3": (3, 64), "onnx-trimmed-1": (1, 64)}

# The score threshold, over 122,640 rows with even scores.
TVM = {"tvm-123k": 0.01, "tvm-123k-sparse": 0.99}
TOP_K = 400


def in_onnxruntime(boxes: NDArray[Any], scores: NDArray[Any], least: float) -> Callable[[], Any]:
    text = f"""<ir_version: 8, opset_import: ["" : 11]>
        nms (float[B, N, 4] boxes, float[B, C, N] scores) => (int64[M, 3] rows)
        <int64[1] cap = {{{PER_CLASS}}}, float[1] iou = {{{IOU}}}, float[1] least = {{{least}}}>
        {{ rows = NonMaxSuppression(boxes, scores, cap, iou, least) }}"""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    model = onnx.parser.parse_model(text).SerializeToString()
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return lambda: session.run(None, {"boxes": boxes, "scores": scores})[0]


def in_torchvision(boxes: torch.Tensor, scores: torch.Tensor, least: float) -> None:
    """It is spared the cap and the order of the rows."""
    for own_boxes, own_scores in zip(boxes, scores, strict=True):
        label, box = (own_scores > least).nonzero(as_tuple=True)
        ops.batched_nms(own_boxes[box], own_scores[label, box], label, IOU)


def measure_onnx(name: str, device: str) -> Row:
    *sizes, least = ONNX[name]
    arrays = scenes.class_scores(sizes[0], sizes[1], sizes[2])
    boxes, scores = (torch.as_tensor(array, device=device) for array in arrays)
    ours = partial(cullkit.onnx.non_max_suppression_padded, boxes, scores, PER_CLASS, IOU, least)
    reference = in_onnxruntime(*arrays, least)
    selected, count = ours()
    if not np.array_equal(selected[:count].cpu(), reference()):
        raise SystemExit(f"{name}: cullkit's rows are not onnxruntime's")

    on_gpu = device == "cuda"
    peer = partial(in_torchvision, boxes, scores, least) if on_gpu else reference
    time, peer_time = call_us([ours, peer], device)
    row = {
        "kept": str(int(count)),
        "cullkit": f"{time:.0f}",
        "batched_nms" if on_gpu else "onnxruntime": f"{peer_time:.0f}",
        "speed-up": f"{peer_time / time:.1f}x",
    }
    return row | ({"kernels": f"{gpu_us(ours):.0f}"} if on_gpu else {})


def measure_trimmed(name: str, device: str) -> Row:
    """A cap that is never reached should cost no time, and the result no more than its size."""
    classes, passing = TRIMMED[name]
    arrays = scenes.class_scores(1, 8_400, classes)
    least = float(np.sort(arrays[1], axis=None)[-passing - 1])
    boxes, scores = (torch.as_tensor(array, device=device) for array in arrays)
    small, huge = (
        partial(cullkit.onnx.non_max_suppression, boxes, scores, cap, IOU, least)
        for cap in (PER_CLASS, 2**63 - 1)
    )
    reference = in_onnxruntime(*arrays, least)
    if not np.array_equal(huge().cpu(), reference()):
        raise SystemExit(f"{name}: cullkit's rows are not onnxruntime's")
    calls = {"cap of 100": small, "cap of INT64_MAX": huge}
    calls |= {} if device == "cuda" else {"onnxruntime": partial(reference)}
    times = zip(calls, call_us(list(calls.values()), device), strict=True)
    row = {"kept": str(len(huge())), "bytes held": str(huge().untyped_storage().nbytes())}
    return row | {column: f"{time:.0f}" for column, time in times}


def tvm_rows() -> NDArray[Any]:
    boxes, scores, classes = scenes.clustered(122_640, 20, 512, classes=20)
    assert classes is not None
    return np.column_stack([classes, scores, boxes]).astype("f")


def tvm_pair(data: torch.Tensor, least: float, package: Any = cullkit) -> Any:
    counts, passing, sources = package.tvm.get_valid_counts(data, least)
    return package.tvm.non_max_suppression(
        passing, counts, sources, top_k=TOP_K, return_indices=False, invalid_to_bottom=True
    )


def measure_tvm(name: str, device: str) -> Row:
    packed = tvm_rows()
    classes, scores, boxes = packed[:, 0], packed[:, 1], packed[:, 2:]
    pair = partial(tvm_pair, torch.as_tensor(packed[None], device=device), TVM[name])
    best = np.argsort(-scores, kind="stable")[:TOP_K]
    kept = best[greedy(scenes.Scene(boxes[best], scores[best], classes[best]), 0.5, None, None)]
    expected = np.full_like(packed, -1)
    expected[: len(kept)] = packed[kept]
    if not np.array_equal(pair()[0].cpu(), expected):
        raise SystemExit(f"{name}: cullkit's result is not that of sequential greedy NMS")
    row = {"kept": str(len(kept)), "cullkit": f"{call_us([pair], device)[0]:.0f}"}
    return row | ({"kernels": f"{gpu_us(pair):.0f}"} if device == "cuda" else {})


def rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    for names, measure in ((ONNX, measure_onnx), (TRIMMED, measure_trimmed), (TVM, measure_tvm)):
        for name in names:
            if name.startswith(prefixes):
                yield {"workload": name} | measure(name, device)


SUITES = (rows,)
