"""Seeded random shapes, dtypes, layouts and options beside PyTorch, to find slow corners."""

import argparse
import math
import random
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any

import cullkit
import scenes
import torch
import torch.nn.functional as F
from layers import LAYERS
from table import Row, print_table
from timing import call_us, gpu_us
from torchvision import ops

from pool import Workload

RANDOM_CASES = 300
FLOATS = (torch.float32, torch.float32, torch.float16, torch.bfloat16, torch.float64)
KEYS = (*FLOATS, torch.int64, torch.int32, torch.int16, torch.uint8)

Call = Callable[[], Any]
# A family, a description, and what makes cullkit's call and its peer's on a device.
Case = tuple[str, str, Callable[[str], tuple[Call, Call]]]


def _between(rng: random.Random, least: float, most: float) -> int:
    return round(math.exp(rng.uniform(math.log(least), math.log(max(least, most)))))


def _name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def _forward(work: Workload, device: str) -> tuple[Call, Call]:
    x = work.input(device)
    ours, theirs = (work.bound(function, work.indices) for function in (work.ours, work.pytorchs))
    return partial(ours, x), partial(theirs, x)


@torch.no_grad()
def _through_nodes(node: Any, gradient: torch.Tensor) -> torch.Tensor:
    """Autograd's own backward nodes, without the cost of its engine."""
    while node.next_functions:
        gradient, node = node(gradient), node.next_functions[0][0]
    return gradient


def _backward(work: Workload, device: str) -> tuple[Call, Call]:
    x = work.input(device)
    is_max = work.kind.endswith("max")
    found = work.bound(work.pytorchs, is_max)(x.requires_grad_())
    y, *indices = found if is_max else (found,)
    gradient = torch.ones_like(y)
    ours = getattr(cullkit, f"{work.kind}_pool_backward")
    options = () if work.kind.startswith("adaptive") else work.window
    return (
        partial(ours, gradient, *indices, x.shape, *options, channels_last=work.channels_last),
        partial(_through_nodes, y.grad_fn, gradient),
    )


def _pool_cases(name: str, work: Workload) -> tuple[Case, Case]:
    traits = [name, work.kind, list(work.shape), work.window, _name(work.dtype)]
    text = " ".join(map(str, traits)) + " cl" * work.channels_last
    return (
        ("pooling", text + " indices" * work.indices, partial(_forward, work)),
        ("pooling backward", text, partial(_backward, work)),
    )


def _pool(rng: random.Random) -> Case:
    kind = rng.choice(("max", "max", "avg", "avg", "adaptive_max", "adaptive_avg"))
    axes = rng.choice((1, 2, 2, 2, 3))
    sizes = [_between(rng, 2, (20_000, 500, 64)[axes - 1]) for _ in range(axes)]
    planes = max(_between(rng, 1e5, 8e6) // math.prod(sizes), 1)
    batch = _between(rng, 1, min(planes, 64))
    kernel = _between(rng, 1.5, min(*sizes, 15))
    window = (kernel, _between(rng, 1, kernel), rng.choice((0, kernel // 2)))
    # PyTorch's CPU averages no 16-bit volumes.
    dtype = rng.choice(FLOATS if axes < 3 or kind != "avg" else FLOATS[:1])
    work = Workload(
        kind,
        (batch, planes // batch, *sizes),
        (_between(rng, 0.6, min(sizes)),) if kind.startswith("adaptive") else window,
        dtype,
        channels_last=axes > 1 and rng.random() < 0.5,
        indices=kind.endswith("max") and rng.random() < 0.5,
    )
    return rng.choice(_pool_cases("random", work))


def _sort(rng: random.Random) -> Case:
    length = _between(rng, 2, 2e6)
    rows = max(_between(rng, 2e4, 2e6) // length, 1)
    axis, dtype = rng.choice((0, 1, 1)), rng.choice(KEYS)
    k = rng.choice((0, _between(rng, 1, length)))
    shape = (rows, length) if axis else (length, rows)

    def make(device: str) -> tuple[Call, Call]:
        x = (torch.randn(shape, device=device) * 1000).abs().to(dtype)
        if k:
            return partial(cullkit.topk, x, k, axis=axis), partial(torch.topk, x, k, axis)
        return partial(cullkit.sort, x, axis=axis), partial(torch.sort, x, dim=axis, stable=True)

    text = f"{list(shape)} axis {axis} {_name(dtype)}" + f" k {k}" * bool(k)
    return "top-k" if k else "sort", text, make


def _nms(rng: random.Random) -> Case:
    n, per_object = _between(rng, 50, 10_000), _between(rng, 1, 100)
    classes, iou = rng.choice((0, 0, 3, 80)), rng.choice((0.1, 0.45, 0.7, 0.9))

    def make(device: str) -> tuple[Call, Call]:
        scene = scenes.clustered(n, per_object, 1000, classes)
        boxes, scores, *labels = (torch.as_tensor(a, device=device) for a in scene if a is not None)
        theirs = ops.batched_nms if labels else ops.nms
        ours = partial(cullkit.nms, boxes, scores, iou, classes=labels[0] if labels else None)
        return ours, partial(theirs, boxes, scores, *labels, iou)

    return "NMS", f"{n} boxes, {per_object} an object, {classes} classes, IoU {iou}", make


def _roi_align(rng: random.Random) -> Case:
    channels, side, bins = _between(rng, 1, 512), _between(rng, 16, 200), _between(rng, 2, 28)
    regions = _between(rng, 1, 1e6 / (channels * bins * bins))
    samples, last = rng.choice((-1, 1, 2)), rng.random() < 0.5

    def make(device: str) -> tuple[Call, Call]:
        x = Workload("", (1, channels, side, side), (), channels_last=last).input(device)
        boxes = torch.as_tensor(scenes.clustered(regions, 1, 800).boxes, device=device)
        arguments = x, F.pad(boxes, (1, 0)), bins, side / 800, samples
        return partial(cullkit.roi_align, *arguments), partial(ops.roi_align, *arguments)

    text = f"{regions} of {bins} bins, {samples} samples, in {[channels, side, side]}"
    return "RoIAlign", text + " cl" * last, make


def cases(seed: int) -> Iterator[Case]:
    for name, (kind, shape, window) in LAYERS.items():
        for batch in 1, 16:
            for last in False, True:
                work = Workload(kind, (batch, *shape), window, channels_last=last)
                yield from _pool_cases(name, work)
    rng = random.Random(seed)
    for maker in rng.choices((_pool, _sort, _nms, _roi_align), (5, 3, 1, 1), k=RANDOM_CASES):
        yield maker(rng)


def measure(case: Case, device: str) -> tuple[float, float]:
    """GPU time, unless a call has to wait for its count."""
    family, text, make = case
    ours, theirs = make(device)
    found, expected = ours(), theirs()
    if family == "top-k":  # PyTorch breaks ties in any way
        found, expected = found[0], expected[0]
    if family == "NMS":  # torchvision's order of equal scores is unspecified
        found, expected = found.sort()[0], expected.sort()[0]
    # PyTorch adds 16-bit gradients in 16 bits, so its sums may stop growing.
    if not (family == "pooling backward" and found.element_size() == 2):
        first = found[0] if isinstance(found, tuple) else found
        loose: dict[str, Any] = {"atol": 1e-4 if first.element_size() > 2 else 0.03, "rtol": 1e-4}
        torch.testing.assert_close(
            found, expected, **loose, check_stride=False, msg=lambda why: f"{text}: {why}"
        )
    if device == "cuda" and family != "NMS":
        return gpu_us(ours), gpu_us(theirs, capturable=False)
    # PyTorch's threads keep their cores for some milliseconds after a call, so bursts are longer.
    own, peer = call_us([ours, theirs], device, burst_seconds=0.04, turns=2)
    return own, peer


def tables(device: str, seed: int, words: list[str], worst: int) -> Iterator[list[Row]]:
    torch.manual_seed(seed)
    chosen = [
        case for case in cases(seed) if all(word in f"{case[0]}: {case[1]}" for word in words)
    ]
    timed = [(*case[:2], *measure(case, device)) for case in chosen]
    leads: dict[str, list[float]] = {}
    for family, _, own, peer in timed:
        leads.setdefault(family, []).append(peer / own)
    yield [
        {
            "family": family,
            "cases": str(len(own)),
            "mean speed-up": f"{geometric_mean(own):.2f}x",
            "least": f"{min(own):.2f}x",
            "over 10% behind": str(sum(lead < 1 / 1.1 for lead in own)),
        }
        for family, own in leads.items()
    ]
    yield [
        {"case": f"{family}: {text}", "cullkit": f"{own:.0f}", "PyTorch": f"{peer:.0f}"}
        | {"speed-up": f"{peer / own:.2f}x"}
        for family, text, own, peer in sorted(timed, key=lambda row: row[3] / row[2])[:worst]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    best = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=("cuda", "cpu"), default=best)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--worst", type=int, default=10, help="how many cases to print")
    parser.add_argument("words", nargs="*", help="run only the cases that have all of these")
    arguments = parser.parse_args()
    for rows in tables(arguments.device, arguments.seed, arguments.words, arguments.worst):
        print_table(rows)


if __name__ == "__main__":
    main()
