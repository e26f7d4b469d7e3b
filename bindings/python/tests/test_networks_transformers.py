"""The DETR rows of docs/detect.md, beside transformers' `post_process_object_detection`."""

import functools
import importlib.util
import os
from pathlib import Path

import pytest
import torch
from networks_support import Noise, check_row, counts
from PIL import Image

DETR = "facebook/detr-resnet-50"


def scene_of(processor, outputs, sizes):
    shapes = [(height, width) for width, height in sizes]
    names = {"logits": outputs.logits, "pred_boxes": outputs.pred_boxes, "sizes": sizes}
    return names, [
        {"scores": each["scores"], "classes": each["labels"], "boxes": each["boxes"]}
        for each in processor.post_process_object_detection(outputs, target_sizes=shapes)
    ]


def photos():
    """A street and a football match."""
    package = importlib.util.find_spec("ultralytics") or pytest.skip(
        "no ultralytics, for its photos"
    )
    return [
        Image.open(Path(package.origin).parent / "assets" / name)
        for name in ("bus.jpg", "zidane.jpg")
    ]


@functools.cache
@torch.no_grad()
def detr(transformers):
    pytest.importorskip("timm")
    images = photos()
    try:
        processor = transformers.DetrImageProcessor.from_pretrained(DETR)
        model = transformers.DetrForObjectDetection.from_pretrained(DETR)
    except OSError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"cannot download {DETR}: {error}")
    inputs = processor(
        images, size={"shortest_edge": 320, "longest_edge": 480}, return_tensors="pt"
    )
    names, expected = scene_of(processor, model(**inputs), [image.size for image in images])
    assert {"bus", "person"} <= {model.config.id2label[i] for i in expected[0]["classes"].tolist()}
    return names, expected


@functools.cache
@torch.no_grad()
def rt_detr(transformers):
    widths = [16, 32, 64, 128]
    backbone = transformers.RTDetrResNetConfig(
        embedding_size=16, hidden_sizes=widths, depths=[1] * 4, out_indices=[2, 3, 4]
    )
    config = transformers.RTDetrConfig(
        backbone_config=backbone, encoder_in_channels=widths[1:], decoder_layers=1, num_labels=5
    )
    outputs = transformers.RTDetrForObjectDetection(config).eval()(torch.rand(2, 3, 160, 160))
    noise = Noise()
    # The first image has more scores above the threshold than there are queries, which caps them.
    outputs.logits = noise.draw(outputs.logits.shape, torch.tensor([[[0]], [[-1.5]]]), 1)
    outputs.pred_boxes = noise.draw(outputs.pred_boxes.shape, 0, 1).sigmoid()
    names, expected = scene_of(
        transformers.RTDetrImageProcessor(), outputs, [(401, 233), (190, 333)]
    )
    assert counts(expected)[0] == config.num_queries > counts(expected)[1] > 50
    return names, expected


SCENES = {"transformers' DETR": detr, "transformers' RT-DETR": rt_detr}


@pytest.mark.parametrize("row", SCENES)
def test_row(device, row):
    names, expected = SCENES[row](pytest.importorskip("transformers", minversion="5"))
    assert min(counts(expected)) >= 3
    check_row(row, names, expected, device)
