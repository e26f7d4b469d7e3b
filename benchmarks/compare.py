"""Times this build beside another of cullkit, in one process, on the suites' workloads.

Usage: compare.py PACKAGES LIBRARY [--device cpu] [prefix ...], with the other build's
bindings/python folder and its libcullkit.so.1. Results must have the same bits.
"""

import argparse
import importlib.util
import os
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import cullkit
import graph_operators as graphs
import numpy as np
import scenes
import shapes
import torch
import worst
from table import Row, print_table
from timing import call_us, gpu_us

import detect
import masks
import nms
import pool
import roi_align
import sort

# Takes a cullkit package, and makes one call of it.
Call = Callable[[Any], Any]
Workloads = Iterator[tuple[str, Callable[[], Call]]]
ROUNDS = 5


def load(packages: Path, library: str) -> Any:
    os.environ["CULLKIT_LIBRARY"] = library
    spec = importlib.util.spec_from_file_location("other", packages / "cullkit" / "__init__.py")
    assert spec is not None and spec.loader is not None
    sys.modules["other"] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def call(function: str, *arguments: Any, **options: Any) -> Call:
    """Arrays go to the default device."""

    def put(value: Any) -> Any:
        return torch.as_tensor(value) if isinstance(value, np.ndarray) else value

    find, given = attrgetter(function), [put(value) for value in arguments]
    options = {name: put(value) for name, value in options.items()}
    return lambda package: find(package)(*given, **options)


def of_nms(work: nms.Workload) -> Call:
    boxes, scores, classes = work.make()
    options = {"classes": classes, "score_threshold": work.score, "max_output": work.most}
    return call("nms_padded", boxes, scores, work.iou, **options)


def of_worst(scene: Callable[[int], worst.Known], n: int) -> Call:
    rank = np.random.default_rng(1).permutation(n)
    return call("nms_padded", scene(n)[0][rank].astype("f"), (n - rank).astype("f"), worst.IOU)


def of_form(form: str, size: str) -> Call:
    scene = scenes.with_objects(*shapes.SIZES[size])
    boxes = shapes.boxes_in(form, scene)
    return call("nms_padded", boxes, scene.scores, shapes.IOU, **shapes.FORMS[form])


def of_soft(size: str, decay: str, most: int | None) -> Call:
    boxes, scores, _ = scenes.clustered(*shapes.SIZES[size])
    return call("soft_nms", boxes.round(), scores, decay=decay, max_output=most)


def of_pairs(box_format: str) -> Call:
    scene = scenes.with_objects(*shapes.SIZES["5k"])
    boxes = scene.boxes if box_format == "xyxy" else scenes.rotated(scene)
    return call("box_overlap", boxes, boxes, box_format=box_format)


def of_detect(work: detect.Workload) -> Call:
    return call("detect", work.head(torch.get_default_device().type), **work.options)


def of_onnx(images: int, n: int, classes: int, least: float) -> Call:
    arrays = scenes.class_scores(images, n, classes)
    return call("onnx.non_max_suppression_padded", *arrays, graphs.PER_CLASS, graphs.IOU, least)


def of_tvm(least: float) -> Call:
    return partial(graphs.tvm_pair, torch.as_tensor(graphs.tvm_rows()[None]), least)


def of_sort(function: str, shape: tuple[int, ...], number: int, **options: Any) -> Call:
    return call(function, sort.uniform(shape, torch.get_default_device().type), number, **options)


def of_pool(work: pool.Workload) -> Call:
    options = {"return_indices": True} if work.indices else {}
    x = work.input(torch.get_default_device().type)
    return call(f"{work.kind}_pool", x, *work.window, **options)


def of_backward(work: pool.Workload) -> Call:
    x = work.input(torch.get_default_device().type)
    return call(
        f"{work.kind}_pool_backward", *pool.backward_calls(work, x)[1], x.shape, *work.window
    )


def of_unpool(shape: tuple[int, ...]) -> Call:
    return call("max_unpool", *cullkit.max_pool(torch.randn(shape), 2, return_indices=True), shape)


def of_built(build: Callable[..., partial[torch.Tensor]], work: object) -> Call:
    """For the suites that build a call of this package, inputs and all."""
    device = torch.get_default_device().type
    with torch.device("cpu"):
        built = build(work, device)
    return call(built.func.__name__, *built.args, **built.keywords)


def workloads() -> Workloads:
    yield from ((name, partial(of_nms, work)) for name, work in nms.WORKLOADS.items())
    for scene in worst.SCENES:
        for size, n in worst.SIZES.items():
            yield f"worst-{scene.__name__}-{size}", partial(of_worst, scene, n)
    for form in shapes.FORMS:
        yield from ((f"{form}-{size}", partial(of_form, form, size)) for size in shapes.SIZES)
    yield from ((name, partial(of_soft, *work)) for name, work in shapes.SOFT.items())
    yield "pairs-5k", partial(of_pairs, "xyxy")
    yield "pairs-5k-rotated", partial(of_pairs, "cxcywhr")
    yield from ((name, partial(of_detect, work)) for name, work in detect.WORKLOADS.items())
    yield from ((name, partial(of_onnx, *work)) for name, work in graphs.ONNX.items())
    yield from ((name, partial(of_tvm, least)) for name, least in graphs.TVM.items())
    for name, (shape, axis) in sort.SORT.items():
        yield name, partial(of_sort, "sort", shape, axis, descending=True)
    yield from ((name, partial(of_sort, "topk", *work)) for name, work in sort.TOPK.items())
    for length in sort.SWEEP_LENGTHS:
        rows = (sort.SWEEP_ELEMENTS // length, length)
        yield f"sweep-{length}", partial(of_sort, "sort", rows, 1, descending=True)
    pools = pool.MAIN | pool.ODD
    yield from ((f"pool-{name}", partial(of_pool, work)) for name, work in pools.items())
    for name in pool.BACKWARD:
        yield f"pool-backward-{name}", partial(of_backward, pools[name])
    yield from ((f"pool-{name}", partial(of_unpool, shape)) for name, shape in pool.UNPOOL.items())
    for prefix, build, works in (
        ("", masks.mixed_call, masks.MIXED),
        ("", masks.pasted_call, masks.PASTED),
        ("", roi_align.forward_call, roi_align.WORKLOADS),
        ("backward-", roi_align.backward_call, roi_align.WORKLOADS),
    ):
        yield from ((prefix + name, partial(of_built, build, work)) for name, work in works.items())


def bits_of(result: Any) -> list[torch.Tensor]:
    parts = vars(result).values() if hasattr(result, "counts") else result
    arrays = [result] if isinstance(result, torch.Tensor) else parts
    return [array.flatten().view(torch.uint8) for array in arrays if array is not None]


def measure(name: str, make_call: Call, other: Any, device: str) -> Row:
    calls = [partial(make_call, package) for package in (other, cullkit)]
    try:
        calls[0]()
    except (other.Error, TypeError, AttributeError) as error:
        return {"workload": name, "call": f"skipped, as the other build says: {error}"}
    if not all(map(torch.equal, *(bits_of(each()) for each in calls))):
        raise SystemExit(f"{name}: the two builds' results differ")
    clocks = {"call": call_us(calls, device, burst_seconds=0.02)}
    if device == "cuda":
        rounds = [[gpu_us(each) for each in calls] for _ in range(ROUNDS)]
        clocks["kernels"] = [statistics.median(own) for own in zip(*rounds, strict=True)]
    row = {"workload": name}
    for clock, (theirs, ours) in clocks.items():
        row |= {f"other's {clock}": f"{theirs:.1f}", clock: f"{ours:.1f}"}
        row[f"{clock} change"] = f"{ours / theirs - 1:+.1%}"
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", type=Path)
    parser.add_argument("library")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("prefixes", nargs="*", default=[""], help="starts of workload names")
    arguments = parser.parse_intermixed_args()
    other = load(arguments.packages, arguments.library)
    rows = []
    for name, make in workloads():
        if name.startswith(tuple(arguments.prefixes)):
            try:
                with torch.device(arguments.device):
                    make_call = make()
            except scenes.Unavailable as reason:
                rows.append({"workload": name, "call": f"skipped: {reason}"})
            else:
                rows.append(measure(name, make_call, other, arguments.device))
    print_table(rows)


if __name__ == "__main__":
    main()
