"""The torchvision rows of docs/detect.md, beside what its models give for a padded batch."""

import functools

import pytest
import torch
from networks_support import Noise, check_row, counts, of_each_image
from torchvision.models import detection

SIZES = [(401, 233), (190, 333)]  # width and height
UNTRAINED = {"weights": None, "weights_backbone": None, "num_classes": 4}
SMALL = {"min_size": 160, "max_size": 288}


@torch.no_grad()
def run(model, anchor_generator):
    """The table's names for the anchors and the images' sizes, and the model's detections."""
    names = {}
    anchor_generator.register_forward_hook(lambda _, _in, out: names.update(anchors=out[0]))
    model.transform.register_forward_hook(lambda _, _in, out: names.update(batch=out[0]))
    results = model.eval()([torch.zeros(3, height, width) for width, height in SIZES])
    resized = [(width, height) for height, width in names["batch"].image_sizes]
    ratios = [
        (w / width, h / height) for (w, h), (width, height) in zip(resized, SIZES, strict=True)
    ]
    names |= {"sizes": SIZES, "resized": resized, "ratios": ratios}
    return names, [
        {"scores": each["scores"], "classes": each["labels"], "boxes": each["boxes"]}
        for each in results
    ]


@functools.cache
def retinanet():
    model, noise = detection.retinanet_resnet50_fpn(**UNTRAINED, **SMALL), Noise()
    noise.replace(
        "scores", model.head.classification_head.cls_logits, of_each_image(-3.0, -6.5), 1.5
    )
    # Large boxes drop each other so often that a level's last candidates can still be kept.
    growth = torch.tensor([0, 0, 1.6, 1.6] * 9).view(-1, 1, 1)
    noise.replace("boxes", model.head.regression_head.bbox_reg, growth, 0.2)
    names, expected = run(model, model.anchor_generator)
    return names | noise.outputs, expected


@functools.cache
def ssd():
    model, noise = detection.ssd300_vgg16(**UNTRAINED), Noise()
    logits = torch.tensor([[[0, 0, -6, -8]], [[0, -9, -9, -9]]])
    noise.replace("cls_logits", model.head.classification_head, logits, 1)
    noise.replace("bbox_regression", model.head.regression_head, torch.tensor([0, 0, 5, 5]), 1)
    names, expected = run(model, model.anchor_generator)
    return names | {name: output for name, (output,) in noise.outputs.items()}, expected


@functools.cache
def faster_rcnn():
    model, noise = detection.fasterrcnn_resnet50_fpn(**UNTRAINED, **SMALL), Noise()
    noise.replace("objectness", model.rpn.head.cls_logits, of_each_image(0.0, -4.0), 1)
    noise.replace("deltas", model.rpn.head.bbox_pred, 0, 0.3)
    predictor = model.roi_heads.box_predictor
    per_image = model.eval().rpn.post_nms_top_n()
    logits = torch.tensor([[0, -2, -2, -2], [0, -6, -6, -6]]).repeat_interleave(per_image, 0)
    noise.replace("class_logits", predictor.cls_score, logits, 1)
    noise.replace("box_regression", predictor.bbox_pred, 0, 3)
    filter_proposals, filtered = model.rpn.filter_proposals, []

    def keep_scores_too(*arguments):
        filtered.extend(filter_proposals(*arguments))
        return filtered

    model.rpn.filter_proposals = keep_scores_too
    names, expected = run(model, model.rpn.anchor_generator)
    names["proposals"], names["proposal_scores"] = filtered
    return names | noise.outputs, expected


def rpn():
    names, _ = faster_rcnn()
    pairs = zip(names["proposal_scores"], names["proposals"], strict=True)
    return names, [{"scores": scores, "boxes": boxes} for scores, boxes in pairs]


def box_head():
    names, expected = faster_rcnn()
    outputs = {name: names[name][0] for name in ("class_logits", "box_regression")}
    return names | outputs, expected


SCENES = {
    "torchvision's RetinaNet": retinanet,
    "torchvision's SSD": ssd,
    "torchvision's RPN": rpn,
    "torchvision's R-CNN box head": box_head,
}


@pytest.mark.parametrize("row", SCENES)
def test_row(device, row):
    names, expected = SCENES[row]()
    assert min(counts(expected)) >= 20
    check_row(row, names, expected, device)
