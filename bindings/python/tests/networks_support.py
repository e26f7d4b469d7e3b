"""Runs the calls of the table that opens docs/detect.md, and compares them with a network's own."""

import contextlib
import re
import warnings
from collections import defaultdict
from pathlib import Path

import cullkit
import cullkit.decode
import torch

PAGE = Path(__file__).parents[3] / "docs/detect.md"
PIXELS, SCORE = 5e-3, 1e-5  # float32's rounding, with room for another exp


def read_table():
    """Each network's call, as text."""
    table = re.search(r"(^\|.*\n)+", PAGE.read_text(), re.MULTILINE)[0]
    rows = [re.fullmatch(r"\| (.*) \| `(.*)` \|", row).groups() for row in table.splitlines()[2:]]
    assert len(dict(rows)) == len(rows), "two rows have one name"
    return dict(rows)


def moved(value, device):
    if isinstance(value, list):
        return [moved(each, device) for each in value]
    return value.to(device) if isinstance(value, torch.Tensor) else value


def evaluate(row, names, device, detect=cullkit.detect):
    known = {name: getattr(cullkit.decode, name) for name in cullkit.decode.__all__}
    known |= {"detect": detect, "peaks": cullkit.peaks}
    return eval(read_table()[row], known | {name: moved(names[name], device) for name in names})


def difference_in_image(own, theirs):
    """Scores an ulp apart may change places, so detections are paired by value."""
    count = len(theirs["boxes"])
    if len(own) != count:
        return f"{len(own)} detections in place of {count}"
    alike = torch.ones(count, count, dtype=torch.bool)
    for field, expected in theirs.items():
        if getattr(own, field) is None:
            return f"no {field}"
        a, b = (each.cpu().double().reshape(count, -1) for each in (getattr(own, field), expected))
        if a.shape != b.shape:
            return f"{field} of another shape"
        distances = torch.cdist(b, a, p=torch.inf)
        alike &= distances <= (SCORE if field == "scores" else PIXELS)
        if not alike.any(1).all():
            first = alike.any(1).int().argmin()
            return f"{field} {expected[first]} are missing; in their place is {a[first]}"
    if not alike.any(0).all():
        return "a detection too many"
    return "not best first" if (own.scores.diff() > 0).any() else None


def difference(found, expected):
    pairs = zip(found, expected, strict=True)
    return next(filter(None, (difference_in_image(own, theirs) for own, theirs in pairs)), None)


def idle_keywords(head, keywords, expected):
    """Those without which the result is still right, and which the scene therefore does not test."""
    variants = {name: {k: v for k, v in keywords.items() if k != name} for name in keywords}
    if keywords.get("iou_threshold", "default") is not None:
        variants["any suppression"] = keywords | {"iou_threshold": 1.0}
    idle = set()
    for name, variant in variants.items():
        with contextlib.suppress(cullkit.Error), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if difference(cullkit.detect(head, **variant), expected) is None:
                idle.add(name)
    return idle


def check_row(row, names, expected, device, may_be_idle=()):
    """`expected` has a dict for each image, whose keys are fields of `Detections`."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fault = difference(evaluate(row, names, device), expected)
    assert fault is None, fault
    head, keywords = evaluate(row, names, device, lambda head, **keywords: (head, keywords))
    idle = idle_keywords(head, keywords, expected) - set(may_be_idle)
    assert not idle, f"the scene does not test {idle}"


def counts(expected):
    return [len(image["boxes"]) for image in expected]


class Noise:
    """Puts seeded noise in place of the outputs of a network's last layers, and keeps them.

    Untrained layers give nearly the same numbers everywhere, and other bits on each processor.
    """

    def __init__(self):
        self.generator = torch.Generator().manual_seed(0)
        self.outputs = defaultdict(list)

    def draw(self, shape, mean, spread):
        return mean + spread * torch.randn(shape, generator=self.generator)

    def replace(self, name, layer, mean, spread):
        """`mean` is a number, or a tensor that broadcasts to the output."""

        def hook(_layer, _inputs, output):
            self.outputs[name].append(self.draw(output.shape, mean, spread))
            return self.outputs[name][-1].clone()

        layer.register_forward_hook(hook)

    def restart(self):
        self.generator.manual_seed(0)
        self.outputs.clear()


def of_each_image(*values):
    """A mean for each image of a level, so that one image can fill a cap and another not."""
    return torch.tensor(values).view(-1, 1, 1, 1)
