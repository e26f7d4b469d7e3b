"""The YOLO rows of docs/detect.md, beside what Ultralytics' `predict` gives."""

import functools
from typing import NamedTuple

import cullkit
import numpy as np
import pytest
import torch
from networks_support import Noise, check_row, counts, of_each_image
from ultralytics_support import ultralytics  # noqa: F401 - a fixture

SHAPE = (256, 320)
# One is padded above and below, and one at its sides. No scaled side is a whole number.
IMAGE_SHAPES = [(333, 701), (517, 301)]


class Network(NamedTuple):
    architecture: str  # the name of a YAML file, so no weights are fetched
    nms: bool = True


def cases():
    for task, suffix in (("", ""), (" pose", "-pose"), (" OBB", "-obb")):
        old, new = f"YOLOv8 or 11{task}", f"YOLO26{task}"
        for network in (Network(f"yolov8n{suffix}"), Network(f"yolo11n{suffix}")):
            yield f"{old}, exported", network, "exported"
            yield f"{old}, raw levels" if task == " OBB" else f"{old}, raw", network, "levels"
            yield f"{old}, raw and flat" if task == " OBB" else f"{old}, raw", network, "flat"
        yield f"{old}, exported", Network(f"yolo26n{suffix}"), "exported"
        for row, form in (("exported", "exported"), ("raw", "levels"), ("raw", "flat")):
            yield f"{new}, {row}", Network(f"yolo26n{suffix}", nms=False), form
    yield "YOLOv8 or 11, raw, with bins and classes joined", Network("yolov8n"), "joined"


CASES = list(cases())


def add_noise(head, nms):
    """Four classes score, so that neighbours often share one."""
    noise = Noise()
    classes = torch.where(torch.arange(head.nc) < 4, 0, -20).view(-1, 1, 1)
    branches = {
        "cv2": ("boxes", 0, 2) if head.reg_max > 1 else ("boxes", 5, 1),
        "cv3": ("scores", classes + of_each_image(-2.0, -4.0), 1.5),
        "cv4_kpts" if hasattr(head, "cv4_kpts") else "cv4": ("extras", 0, 1),
    }
    for branch, (name, mean, spread) in branches.items():
        for level in getattr(head, branch if nms else f"one2one_{branch}", []):
            noise.replace(name, level, mean, spread)
    return noise


def detections_of(result):
    rows = result.boxes if result.obb is None else result.obb
    fields = {"scores": rows.conf, "classes": rows.cls}
    fields["boxes"] = rows.xyxy if result.obb is None else rows.xywhr
    return fields if result.keypoints is None else fields | {"keypoints": result.keypoints.data}


@functools.cache
def predict(yolo, network):
    """Each form of the head's output, and the detections that Ultralytics makes of it."""
    model = yolo(f"{network.architecture}.yaml")
    images = [np.zeros((*shape, 3), "uint8") for shape in IMAGE_SHAPES]
    options = {"imgsz": SHAPE, "device": "cpu", "verbose": False}
    options |= {} if network.nms else {"nms": False}
    model.predict(images, **options)  # makes the copy of the network that later calls run
    module = model.predictor.model.model
    head = module.model[-1]
    noise = add_noise(head, network.nms)
    expected = [detections_of(result) for result in model.predict(images, **options)]

    @torch.inference_mode()
    def run(export):
        noise.restart()
        head.export = export
        return module(torch.zeros(len(images), 3, *SHAPE))

    flat, output, levels = run(export=False)[1], run(export=True), noise.outputs
    pairs = zip(levels["boxes"], levels["scores"], strict=True)
    forms = {
        "exported": {"output": output},
        "flat": flat.get("one2one", flat),
        "levels": {**levels, "kpts": levels["extras"], "angle": levels["extras"]},
        "joined": {"levels": [torch.cat(pair, 1) for pair in pairs]},
    }
    return forms, expected


@pytest.mark.parametrize(
    ("row", "network", "form"), CASES, ids=lambda value: getattr(value, "architecture", value)
)
def test_row(ultralytics, device, row, network, form):  # noqa: F811
    forms, expected = predict(ultralytics.YOLO, network)
    crowded, sparse = counts(expected)
    assert crowded == 300 and 30 < sparse < 300
    undo = cullkit.letterbox(SHAPE, IMAGE_SHAPES)
    names = forms[form] | {"strides": (8, 16, 32), "shape": SHAPE, "undo": undo}
    # Rotated boxes pass over a letterbox's clip.
    check_row(row, names, expected, device, may_be_idle=["clip"] if "OBB" in row else [])
