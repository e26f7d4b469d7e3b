"""The cases of sweep.py that time an option or form of NMS beside plain NMS of its candidates.

Plain NMS is `nms_padded` of one image of upright float32 boxes, with no cap. Where a form keeps
images or classes apart, plain NMS gets each pair of them as a class.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cullkit
import numpy as np
import scenes
import torch
from sweep_case import Call, Calls, Case, between
from torch import Tensor

FAMILY = "NMS option"
MOST_CANDIDATES = 200_000
MOST_SCORES = 2_000_000  # of a head, so that reading it is not the whole cost
NO_CAP = 2**63 - 1


@dataclass(frozen=True)
class Setting:
    """A scene whose scores are even between 0 and 1, and the threshold of overlap."""

    boxes: int
    per_object: int = 10
    iou: float = 0.5
    spacing: int = 100  # between objects
    widths: tuple[int, int] = (16, 200)
    images: int = 1

    def __str__(self) -> str:
        count = f"{self.images} x " * (self.images > 1) + str(self.boxes)
        objects = f"{self.widths[0]} to {self.widths[1]} wide and {self.spacing} apart"
        return f"{count} boxes, {self.per_object} an object, {objects}, IoU {self.iou}"

    def scene(self, image: int = 0) -> scenes.Scene:
        """Each box has its object as its class."""
        side = self.spacing * math.sqrt(max(self.boxes // self.per_object, 1))
        return scenes.clustered(self.boxes, self.per_object, side, self.boxes, image, self.widths)

    def tensors(self, device: str) -> list[Tensor]:
        """Boxes, scores and objects, each with a batch axis."""
        parts = zip(*map(self.scene, range(self.images)), strict=True)
        return [torch.as_tensor(np.stack(part), device=device) for part in parts]

    def plain(self, boxes: Tensor, scores: Tensor, classes: Tensor | None = None) -> Call:
        return partial(cullkit.nms_padded, boxes, scores, self.iou, classes=classes)


@dataclass(frozen=True)
class Head:
    """A setting with a score for each box and class, of which a share passes."""

    setting: Setting
    classes: int
    share: float

    def __str__(self) -> str:
        return f"{self.classes} classes, {self.share:.2%} of scores pass, {self.setting}"

    @property
    def threshold(self) -> float:
        return 1 - self.share

    def tensors(self, device: str) -> tuple[Tensor, Tensor]:
        """Boxes [B, N, 4] and scores [B, C, N]."""
        shape = self.setting.images, self.classes, self.setting.boxes
        generator = torch.Generator(device).manual_seed(0)
        scores = torch.rand(shape, device=device, generator=generator)
        return self.setting.tensors(device)[0], scores

    def plain(self, boxes: Tensor, scores: Tensor, by_class: bool = True) -> Call:
        image, label, box = (scores > self.threshold).nonzero(as_tuple=True)
        groups = image * self.classes + label * by_class
        apart = self.setting.images > 1 or (by_class and self.classes > 1)
        return self.setting.plain(
            boxes[image, box], scores[image, label, box], groups if apart else None
        )


def _setting(rng: random.Random, boxes: int = 0, images: int = 1) -> Setting:
    return Setting(
        boxes or between(rng, 300, MOST_CANDIDATES),
        between(rng, 1, rng.choice((30, 1000))),
        rng.choice((0.01, 0.1, 0.3, 0.45, 0.5, 0.7, 0.9)),
        between(rng, 30, 300),
        rng.choice(((16, 200), (16, 200), (2, 2000))),
        images,
    )


def _head(rng: random.Random) -> Head:
    images, classes = rng.choice((1, 1, 1, 2, 8)), rng.choice((1, 2, 5, 20, 80, 80, 365))
    boxes = between(rng, 300, min(MOST_SCORES / (images * classes), MOST_CANDIDATES))
    scores = images * classes * boxes
    candidates = between(rng, 300, min(scores, MOST_CANDIDATES))
    return Head(_setting(rng, boxes, images), classes, candidates / scores)


def _described(options: dict[str, Any]) -> str:
    return " ".join(name if value is True else f"{name}={value}" for name, value in options.items())


def _chosen(rng: random.Random, *flags: str) -> dict[str, Any]:
    return {flag: True for flag in flags if rng.random() < 0.5}


def _with_keywords(kind: str, setting: Setting, **options: Any) -> Case:
    def make(device: str) -> Calls:
        boxes, scores, _ = (each[0] for each in setting.tensors(device))
        passing = scores > options.get("score_threshold", -1)
        ours = partial(cullkit.nms_padded, boxes, scores, setting.iou, **options)
        return ours, setting.plain(boxes[passing], scores[passing])

    return f"{FAMILY} {kind}", f"{_described(options)}, {setting}", make


def _caps(rng: random.Random) -> Case:
    setting = _setting(rng)
    caps = [("max_output",), ("max_candidates",), ("max_output", "max_candidates")]
    options: dict[str, Any] = {
        cap: rng.choice((setting.boxes, between(rng, 100, setting.boxes)))
        for cap in rng.choice(caps)
    }
    if rng.random() < 0.3:
        options["score_threshold"] = rng.choice((0.05, 0.5, 0.9))
    return _with_keywords("caps", setting, **options)


def _suppressors(rng: random.Random) -> Case:
    return _with_keywords("suppressors", _setting(rng), return_suppressors=True)


def _fast(rng: random.Random) -> Case:
    return _with_keywords("fast", _setting(rng), suppression="fast")


def _classes(rng: random.Random) -> Case:
    setting, count, by_object = _setting(rng), between(rng, 2, 2000), rng.random() < 0.5

    def make(device: str) -> Calls:
        boxes, scores, objects = (each[0] for each in setting.tensors(device))
        classes = (objects if by_object else torch.arange(len(boxes), device=device)) % count
        return setting.plain(boxes, scores, classes), setting.plain(boxes, scores)

    return f"{FAMILY} classes", f"{count} by {'object' if by_object else 'box'}, {setting}", make


def _batch(rng: random.Random) -> Case:
    images = between(rng, 2, 200)
    setting = _setting(rng, between(rng, 100, MOST_CANDIDATES / images), images)
    valid = rng.choice(("all", "counts", "a mask"))

    def make(device: str) -> Calls:
        boxes, scores, _ = setting.tensors(device)
        counts = (scores[:, 0] * setting.boxes).int() + 1
        leading = torch.arange(setting.boxes, device=device) < counts[:, None]
        mask = {"all": scores >= 0, "counts": leading, "a mask": scores.flip(1) > 0.5}[valid]
        given = {"all": None, "counts": counts, "a mask": mask}[valid]
        ours = partial(cullkit.nms_padded, boxes, scores, setting.iou, valid=given)
        return ours, setting.plain(boxes[mask], scores[mask], mask.nonzero()[:, 0])

    return f"{FAMILY} batches", f"{valid} valid, {setting}", make


def _in_dtype(setting: Setting, form: str) -> Case:
    def make(device: str) -> Calls:
        boxes, scores, _ = (each[0] for each in setting.tensors(device))
        place = torch.tensor([139.7, 35.7] * 2, dtype=torch.float64, device=device)
        given = {
            "float64": (boxes.double(), scores.double()),
            "float64 in degrees": (boxes.double() * 4e-7 + place, scores),
            "float64 at 1e12": (boxes.double() + 1e12, scores),
            "int32": ((boxes * 16).int(), scores),
            "float16 scores": (boxes, scores.half()),
        }
        return setting.plain(*given[form]), setting.plain(boxes, scores)

    return f"{FAMILY} dtypes", f"{form}, {setting}", make


def _dtypes(rng: random.Random) -> Case:
    forms = "float64", "float64 in degrees", "float64 at 1e12", "int32", "float16 scores"
    return _in_dtype(_setting(rng), rng.choice(forms))


def _shapes(rng: random.Random) -> Case:
    setting, box_format = _setting(rng), rng.choice(("xywh", "cxcywh", "cxcywhr", "xyzxyz"))
    metric = rng.choice(("iou", "ios", "probiou" if box_format == "cxcywhr" else "diou"))
    options: dict[str, Any] = {"box_format": box_format, "metric": metric}

    def make(device: str) -> Calls:
        scene = setting.scene()
        low, high = np.split(scene.boxes, 2, axis=1)
        if box_format in ("cxcywhr", "xyzxyz"):
            rows = (scenes.rotated if box_format == "cxcywhr" else scenes.solid)(scene)
        else:
            rows = np.hstack([low if box_format == "xywh" else (low + high) / 2, high - low])
        given, boxes, scores = (torch.as_tensor(a, device=device) for a in (rows, *scene[:2]))
        ours = partial(cullkit.nms_padded, given, scores, setting.iou, **options)
        return ours, setting.plain(boxes, scores)

    return f"{FAMILY} shapes", f"{box_format} {metric}, {setting}", make


def _text_lines(count: int, per_line: int, aspect: int, angle: float, iou: float) -> Case:
    """Columns of long boxes side by side. Plain NMS gets the page before it is turned."""

    def make(device: str) -> Calls:
        rng = np.random.default_rng(0)
        lines = max(count // per_line, 1)
        places = np.divmod(rng.integers(lines, size=count), math.isqrt(lines * aspect) + 1)
        size = np.array([10.0 * aspect, 10])
        centres = (np.stack(places, 1) * 1.3 + rng.normal(0, 0.05, (count, 2))) * size
        sizes = size * np.exp(rng.normal(0, 0.05, (count, 2)))
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        turned, boxes, scores = (
            torch.as_tensor(array.astype("f"), device=device)
            for array in (
                np.column_stack([centres @ turn, sizes, np.full(count, angle)]),
                np.hstack([centres - sizes / 2, centres + sizes / 2]),
                rng.random(count),
            )
        )
        ours = partial(cullkit.nms_padded, turned, scores, iou, box_format="cxcywhr")
        return ours, partial(cullkit.nms_padded, boxes, scores, iou)

    text = f"{count} boxes of {aspect}:1 at {angle:.2f} radians, {per_line} a line, IoU {iou}"
    return f"{FAMILY} slanted", text, make


def _slanted(rng: random.Random) -> Case:
    setting = _setting(rng)
    aspect, angle = between(rng, 3, 100), rng.uniform(0, math.pi)
    return _text_lines(setting.boxes, between(rng, 1, 20), aspect, angle, setting.iou)


def _in_detect(head: Head, **options: Any) -> Case:
    def make(device: str) -> Calls:
        boxes, scores = head.tensors(device)
        ours = partial(
            cullkit.detect,
            torch.cat([boxes.mT, scores], 1),
            num_classes=head.classes,
            box_format="xyxy",
            score_threshold=head.threshold,
            iou_threshold=head.setting.iou,
            **options,
        )
        if not options.get("multi_label"):
            scores = scores * (scores == scores.amax(1, keepdim=True))
        return ours, head.plain(boxes, scores, by_class=not options.get("class_agnostic"))

    return f"{FAMILY} detect", f"{_described(options)}, {head}", make


def _detect(rng: random.Random) -> Case:
    options = _chosen(rng, "multi_label", "class_agnostic")
    options["max_detections"] = rng.choice((300, between(rng, 300, 100_000), None))
    if rng.random() < 0.3:
        options["max_candidates"] = between(rng, 1000, 100_000)
    return _in_detect(_head(rng), **options)


def _numbers(device: str, in_tensors: bool, *values: float) -> list[Any]:
    return [torch.tensor([value], device=device) if in_tensors else value for value in values]


def _in_onnx(head: Head, cap: int, **options: bool) -> Case:
    def make(device: str) -> Calls:
        boxes, scores = head.tensors(device)
        thresholds = head.setting.iou, head.threshold
        ours = partial(
            cullkit.onnx.non_max_suppression_padded,
            boxes,
            scores,
            *_numbers(device, "tensor_cap" in options, cap),
            *_numbers(device, "tensor_thresholds" in options, *thresholds),
        )
        return ours, head.plain(boxes, scores)

    shown = {"cap": "none" if cap == NO_CAP else cap} | options
    return f"{FAMILY} ONNX", f"{_described(shown)}, {head}", make


def _onnx(rng: random.Random) -> Case:
    cap = rng.choice((100, between(rng, 100, 100_000), NO_CAP))
    return _in_onnx(_head(rng), cap, **_chosen(rng, "tensor_cap", "tensor_thresholds"))


def _tvm(rng: random.Random) -> Case:
    images = rng.choice((1, 1, 2, 8))
    setting = _setting(rng, between(rng, 300, MOST_CANDIDATES / images), images)
    head = Head(setting, rng.choice((1, 20, 80)), rng.choice((1, 0.99, 0.5, 0.1)))
    options = _chosen(rng, "force_suppress", "invalid_to_bottom")
    options["return_indices"] = rng.random() < 0.5
    options["top_k"] = rng.choice((-1, -1, between(rng, 100, setting.boxes)))
    cap, in_tensors = rng.choice((-1, between(rng, 100, setting.boxes))), rng.random() < 0.5

    def make(device: str) -> Calls:
        boxes, scores, objects = setting.tensors(device)
        labels = objects % head.classes
        data = torch.cat([labels[..., None], scores[..., None], boxes], 2)
        counts, rows, sources = cullkit.tvm.get_valid_counts(data, head.threshold)
        numbers = _numbers(device, in_tensors, cap, setting.iou)
        ours = partial(cullkit.tvm.non_max_suppression, rows, counts, sources, *numbers, **options)
        own_class = labels[:, None] == torch.arange(head.classes, device=device)[:, None]
        return ours, head.plain(boxes, scores[:, None] * own_class, "force_suppress" not in options)

    shown = {"cap": cap} | options | ({"tensors": True} if in_tensors else {})
    return f"{FAMILY} TVM", f"{_described(shown)}, {head}", make


# How often each is drawn.
MAKERS = {
    _caps: 1,
    _suppressors: 1,
    _fast: 1,
    _classes: 1,
    _batch: 1,
    _dtypes: 1,
    _shapes: 2,
    _slanted: 1,
    _detect: 3,
    _onnx: 3,
    _tvm: 2,
}


def hard_cases() -> Iterator[Case]:
    """Long lists of candidates, and scenes that are hard to search, which every seed has."""
    yolo, large, largest = Setting(8400, 15, 0.7, 27), Setting(100_000), Setting(200_000)
    yield _in_detect(Head(yolo, 80, 0.3), multi_label=True, max_detections=None)
    few_objects = Head(replace(yolo, per_object=420, iou=0.45, spacing=140), 80, 0.999)
    yield _in_detect(few_objects, multi_label=True, class_agnostic=True, max_detections=300)
    yield _in_onnx(Head(large, 5, 1), NO_CAP)
    yield _in_onnx(Head(large, 1, 1), NO_CAP, tensor_thresholds=True)
    mixed = replace(largest, iou=0.01, widths=(2, 2000))
    yield _with_keywords("suppressors", mixed, return_suppressors=True)
    yield _in_dtype(largest, "float64 in degrees")
    yield _text_lines(200_000, 4, 40, math.pi / 4, 0.5)
