"""What Python adds to a small call, and to the first call with a new number of boxes."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cullkit
import cullkit.torch
import numpy as np
import scenes
import torch
from cullkit import _call
from table import Row
from timing import call_us


class Bare:
    """The C call that a Python call makes, through ctypes with every argument ready."""

    def __init__(self, call: Callable[..., object], device: str) -> None:
        _call.forget_plans()
        results = call()
        if not _call._PLANS:  # nms of NumPy arrays needs none, unless it has such an option
            results = partial(call, index_dtype="int64")()
        # Out of the package's hands, so that later calls leave these addresses alone.
        _, plan = _call._PLANS.popitem()
        count = plan.operator.context.take_count()
        scratch = torch.empty(plan.workspace_size, dtype=torch.uint8, device=device)
        arguments = plan.idle_frames[0].address, scratch.data_ptr(), plan.workspace_size, None
        self.run = partial(plan.operator.run, plan.operator.handle, *arguments)
        self._held = results, plan, count, scratch


def calls(put: Callable[[Any], Any]) -> dict[str, Callable[[], object]]:
    boxes, scores = (put(array) for array in scenes.clustered(20, 10, 640)[:2])
    rng = np.random.default_rng(0)
    head, planes = (put(rng.random(shape, "f")) for shape in ((1, 6, 20), (1, 2, 8, 8)))
    found: dict[str, Callable[[], object]] = {
        "nms": partial(cullkit.nms, boxes, scores, 0.5),
        "nms_padded": partial(cullkit.nms_padded, boxes, scores, 0.5),
        "detect": partial(cullkit.detect, head, max_detections=20),
        "topk": partial(cullkit.topk, scores, 5),
        "max_pool": partial(cullkit.max_pool, planes, 3, 2, 1),
    }
    if isinstance(boxes, torch.Tensor):
        found["torch.nms"] = partial(cullkit.torch.nms, boxes, scores, 0.5)
        found["torch.max_pool2d"] = partial(cullkit.torch.max_pool2d, planes, 3, 2, 1)
        found["torch.topk"] = partial(cullkit.torch.topk, scores, 5)
    return found


def unplanned(call: Callable[[], object]) -> object:
    _call.forget_plans()
    return call()


def rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    frameworks: dict[str, Callable[[Any], Any]] = {
        "PyTorch": partial(torch.as_tensor, device=device)
    }
    if device == "cpu":
        frameworks = {"NumPy": np.asarray, **frameworks}
    if not "overhead".startswith(prefixes):
        return
    named = (
        ((framework, *each) for each in calls(put).items()) for framework, put in frameworks.items()
    )
    for framework, name, call in itertools.chain.from_iterable(named):
        bare = Bare(call, device)
        whole, in_c, first = call_us([call, bare.run, partial(unplanned, call)], device)
        yield {
            "arrays": framework,
            "function": name,
            "C call": f"{in_c:.1f}",
            "Python adds": f"{whole - in_c:.1f}",
            "for a new shape": f"{first - in_c:.0f}",
        }


SUITES = (rows,)
