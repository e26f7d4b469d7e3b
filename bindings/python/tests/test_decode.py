"""Each decode and each arrangement of levels, against decoding in NumPy and then detect."""

import gc
import weakref

import cullkit
import heads
import numpy as np
import pytest
import torch
from cullkit.decode import Anchors, Deltas, Distances, Grid, Rows
from heads import (
    SHAPE,
    SIZES,
    STRIDES,
    assert_alike,
    detect_decoded,
    gathered,
    random_anchors,
    random_levels,
    rows_of,
    sigmoid,
)
from results import listed

pytestmark = pytest.mark.filterwarnings("error::cullkit.InputWarning")

# The filter and the extras are sized in Python, so every form has them.
SIZED = {"sigmoid": True, "class_filter": [0, 2], "return_extras": True}
FORMS = ["levels", "flat levels", "one array", "channels last"]


def arranged(put, levels, form, anchors=1):
    """The head, and the keywords that say how to read it."""
    if form == "channels last":
        return [put(level.transpose(0, 2, 3, 1)) for level in levels], {"layout": "channels_last"}
    if form == "one array":
        return put(rows_of(levels, anchors).mT), {}
    if form == "flat levels":
        levels = [level.reshape(*level.shape[:2], -1) for level in levels]
    if form == "anchor axis":
        levels = [level.reshape(2, anchors, -1, *level.shape[2:]) for level in levels]
    return tuple(map(put, levels)), {}


def check(found, scores, boxes, extras):
    assert_alike(found, detect_decoded(scores, boxes, class_filter=[0, 2]))
    assert found.extras.tolist() == gathered(extras, found).tolist()


@pytest.mark.parametrize("form", FORMS)
def test_distances(put, form):
    levels = random_levels(4 * 5 + 3 + 2)
    (head, layout), rows = arranged(put, levels, form), rows_of(levels)
    decode = Distances(STRIDES, 5, shape=SHAPE)
    found = cullkit.detect(head, decode=decode, num_classes=3, **SIZED, **layout)
    check(found, sigmoid(rows[..., 20:23]), heads.from_distances(rows[..., :20], 5), rows[..., 23:])


@pytest.mark.parametrize("form", FORMS)
def test_grid_with_every_part_on_its_own(put, form):
    names = ("head", "boxes", "objectness", "extras")
    parts = [random_levels(channels, channels) for channels in (3, 4, 1, 2)]
    given = {name: arranged(put, part, form)[0] for name, part in zip(names, parts, strict=True)}
    scores, boxes, objectness, extras = map(rows_of, parts)
    if form == "flat levels":
        given["boxes"] = [level.swapaxes(1, 2) for level in given["boxes"]]
        given["objectness"] = [level[:, 0] for level in given["objectness"]]
    layout = arranged(put, parts[0], form)[1]
    found = cullkit.detect(**given, decode=Grid(STRIDES, shape=SHAPE), **SIZED, **layout)
    check(found, sigmoid(scores) * sigmoid(objectness), heads.from_grid(boxes), extras)


@pytest.mark.parametrize("form", [*FORMS, "anchor axis"])
@pytest.mark.parametrize("extras", [0, 2])
def test_anchors(put, form, extras):
    levels = random_levels(3 * (4 + 1 + 3 + extras))
    (head, layout), rows = arranged(put, levels, form, 3), rows_of(levels, 3)
    options = {"has_objectness": True, "num_classes": 3 if extras else None, **SIZED, **layout}
    found = cullkit.detect(head, decode=Anchors(STRIDES, put(SIZES), shape=SHAPE), **options)
    scores = sigmoid(rows[..., 5:8]) * sigmoid(rows[..., 4:5])
    check(found, scores, heads.from_anchors(rows), rows[..., 8:])


@pytest.mark.parametrize("cells", [3 * 5 + 1 * 2, 4 * 6 + 2 * 3], ids=["down", "up"])
@pytest.mark.parametrize("groups", [1, 3])
def test_anchors_of_a_flat_head_whose_sides_are_rounded(cells, groups):
    head = np.zeros((1, groups * 9, 3 * cells // groups), "f")
    options = {"num_classes": 3, "max_detections": None, **SIZED}
    found = cullkit.detect(head, decode=Anchors(STRIDES, SIZES, shape=(30, 45)), **options)
    assert found.extras.shape == (1, 3 * cells, 2)


def test_every_form_of_anchor_sizes(put):
    head = list(map(put, random_levels(3 * 6)))
    expected = listed(cullkit.detect(head, decode=Anchors(STRIDES, put(SIZES))))
    flat, strided = SIZES.reshape(2, 6), np.asfortranarray(SIZES)
    for sizes in (SIZES.tolist(), flat.astype(int).tolist(), flat, put(flat), SIZES, strided):
        assert listed(cullkit.detect(head, decode=Anchors(STRIDES, sizes))) == expected
    one = [cullkit.detect(head[0], decode=Anchors(8, own)) for own in (SIZES[0], SIZES[:1])]
    assert listed(one[0]) == listed(one[1])


@pytest.mark.parametrize("anchors_last", [False, True])
def test_deltas(put, anchors_last):
    parts = [random_levels(2 * channels, channels) for channels in (3, 4, 2)]
    head, boxes, extras = ([put(level) for level in part] for part in parts)
    anchors, weights = random_anchors(60), (10, 8, 5, 4)
    decode = Deltas(put(anchors), weights, anchors_last=anchors_last)
    found = cullkit.detect(head, boxes=boxes, extras=extras, decode=decode, **SIZED)
    scores, deltas, extras = (rows_of(part, 2, anchors_last) for part in parts)
    check(found, sigmoid(scores), heads.from_deltas(deltas, anchors, weights), extras)


def test_deltas_of_each_class_with_the_images_in_a_row(put):
    rng = np.random.default_rng(0)
    logits, deltas = (rng.normal(size=(2 * 30, channels)).astype("f") for channels in (3, 12))
    proposals, options = random_anchors(2, 30), {"class_filter": [0, 2], "scale": [0.5, 2]}
    found = cullkit.detect(
        put(logits),
        boxes=put(deltas),
        decode=Deltas(put(proposals)),
        layout="channels_last",
        softmax=True,
        **options,
    )
    boxes = heads.from_deltas(deltas.reshape(2, 30, 3, 4), proposals[:, :, None], 1)
    assert_alike(found, detect_decoded(heads.softmax(logits).reshape(2, 30, 3), boxes, **options))


# x1, y1, x2, y2, score, class and an extra.
ROWS = np.float32([[[0, 0, 9, 9, 0.5, 7, 10], [0, 0, 9, 8, 0.75, 7, 11], [5, 5, 9, 9, 1, 2, 12]]])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [2, 1]),
        ({"iou_threshold": None}, [2, 1, 0]),
        ({"class_filter": [2]}, [2]),
        ({"class_filter": [7, 90]}, [1]),
        ({"class_filter": []}, []),
        ({"class_filter": [False, False, True]}, [2]),
        ({"class_filter": [7], "num_classes": 80}, [1]),
        ({"class_filter": [2], "score_threshold": [0.5] * 9}, [2]),
        ({"score_threshold": [0.5] * 7 + [0.875]}, [2]),
    ],
)
def test_finished_rows(put, options, expected):
    (found,) = cullkit.detect(put(ROWS), decode=Rows(), return_extras=True, **options)
    columns = found.boxes, found.scores, found.classes, found.extras
    assert np.column_stack(listed(columns)).tolist() == ROWS[0, expected].tolist()


def test_rotated_rows(put):
    rows = put(np.float32([[[9, 8, 4, 2, 0.5, 3, 77, 0.25]]]))
    frame = cullkit.letterbox((16, 16), (32, 32))
    (found,) = cullkit.detect(rows, decode=Rows(rotated=True), return_extras=True, **frame)
    assert listed([found.boxes, found.classes, found.extras]) == [
        [[18, 16, 8, 4, 0.25]],
        [3],
        [[77]],
    ]


def test_an_angle_among_the_extras(put):
    boxes, scores, extras = (random_levels(channels, channels) for channels in (4, 3, 2))
    found = cullkit.detect(
        [put(np.concatenate(level, 1)) for level in zip(boxes, scores, strict=True)],
        extras=list(map(put, extras)),
        decode=Distances(STRIDES, angle="yolov8"),
        box_format="cxcywhr",
        **SIZED,
    )
    angles = gathered((sigmoid(rows_of(extras)[..., 1:]) - 0.25) * np.pi, found)
    np.testing.assert_allclose(found.boxes[..., 4:].tolist(), angles, atol=1e-5)
    assert found.extras.tolist() == gathered(rows_of(extras)[..., :1], found).tolist()


@pytest.mark.parametrize(("coding", "gain", "shift"), [("yolov8", 2, 0), ("yolo26", 1, 0.5)])
def test_coded_keypoints(put, coding, gain, shift):
    levels = random_levels(4 + 3 + 2 * 3)
    decode = Distances(STRIDES, keypoints=coding)
    found = cullkit.detect(list(map(put, levels)), decode=decode, keypoints=[2, 3], **SIZED)
    raw, (cells, strides) = rows_of(levels)[..., 7:].reshape(2, -1, 2, 3), heads.cells_and_strides()
    places = (cells[:, None] + shift + gain * raw[..., :2]) * strides[:, None]
    points = np.concatenate([places, sigmoid(raw[..., 2:])], 3).reshape(2, -1, 6)
    expected = gathered(points, found).reshape(2, 300, 2, 3)
    np.testing.assert_allclose(found.keypoints.tolist(), expected, atol=1e-4)


def test_a_quantised_distribution_does_not_overflow(put):
    level = np.full((1, 17, 2, 3), -128, "int8")
    level[0, :, 1, 2] = [127, 127, -128, -128, -128, 127, -128, -128, -128, -128, 127, -128, 0, 0, 0, 0, -127]  # fmt: skip
    (found,) = cullkit.detect(put(level), decode=Distances(8, 4), quantization=(0.5, -128))
    assert found.boxes.tolist() == [[16, 4, 36, 24]]


def test_strides_and_shapes_of_any_kind():
    expected = Distances((8, 16), shape=(32, 48))
    for kind in (list, torch.Size, torch.tensor, np.array):
        assert Distances(kind([8, 16]), shape=kind([32, 48])) == expected
    assert Grid(8) == Grid(torch.tensor(8.0)) == Grid(np.float32(8)) == Grid([8])
    assert Deltas([], np.float32([1, 2, 3, 4])).weights == (1, 2, 3, 4)


def test_equal_decodes_share_a_plan_that_holds_no_array(put):
    head, alive = list(map(put, random_levels(3 * 6))), []
    cullkit._call.forget_plans()
    for gain in (1, 2, 3):
        sizes = put(gain * SIZES)
        options = {"score_threshold": [0.5, gain / 8], "class_filter": [1]}
        found = cullkit.detect(head, decode=Anchors([8, 16], sizes), **options)
        alive.append((weakref.ref(sizes), found.boxes.tolist()))
    del sizes
    gc.collect()
    assert len(cullkit._call._PLANS) == 1 and alive[0][1] != alive[1][1]
    assert all(reference() is None for reference, _ in alive)


def test_a_list_of_images_is_still_one_head():
    head = rows_of(random_levels(7)).mT
    assert listed(cullkit.detect(list(head))) == listed(cullkit.detect(head))
