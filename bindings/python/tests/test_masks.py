"""masks and paste_masks, against their formulas, and with input as people have it."""

from functools import partial

import cullkit
import numpy as np
import pytest
import torch
from mask_formulas import (
    BOXES,
    COEFFICIENTS,
    PROTOTYPES,
    SHAPE,
    SMALL_MASKS,
    assert_above,
    mixed,
    on_host,
    pasted,
)

MIX, SMALL = (PROTOTYPES, COEFFICIENTS, BOXES), (SMALL_MASKS, BOXES)
BOTH = pytest.mark.parametrize(
    ("function", "arrays"),
    [(cullkit.masks, MIX), (cullkit.paste_masks, SMALL)],
    ids=["mix", "paste"],
)
FORMATS = pytest.mark.parametrize("form", ["dense", "bits", "labels"])


def assert_equal(found, expected):
    np.testing.assert_array_equal(on_host(found), on_host(expected), strict=True)


@pytest.mark.parametrize("threshold", [0.0, -0.8, 1.5])
@pytest.mark.parametrize("shape", [SHAPE, (9, 11)])
def test_masks_are_the_mix_inside_each_box(put, shape, threshold):
    found = cullkit.masks(*map(put, MIX), shape, threshold=threshold)
    values = np.stack([mixed(*image, shape) for image in zip(*MIX, strict=True)])
    assert_above(found, values, threshold)


def test_each_image_leaves_its_own_letterbox(put):
    network, sizes = (48, 64), [(37, 30), (20, 53)]
    undo = cullkit.letterbox(network, sizes)
    found = on_host(cullkit.masks(*map(put, MIX), SHAPE, network_shape=network, **undo))
    for image, (height, width) in enumerate(sizes):
        arrays, frame = [each[image] for each in MIX], (undo["scale"][image], undo["offset"][image])
        values = mixed(*arrays, SHAPE, network, *frame)
        values[:, height:] = values[:, :, width:] = -np.inf
        assert_above(found[image], values, 0)
        alone = cullkit.masks(
            *map(put, arrays),
            sizes[image],
            network_shape=network,
            **cullkit.letterbox(network, sizes[image]),
        )
        assert_equal(alone, found[image, :, :height, :width])


def test_a_box_past_the_edge_keeps_its_mask(put):
    arrays = np.full((1, 4, 4), 2, "f"), np.float32([[1]]), np.float32([[-1, -1, 2, 2]])
    found = cullkit.masks(*map(put, arrays), (4, 4), threshold=-0.8)
    assert found.tolist() == [[[True, True, False, False]] * 2 + [[False] * 4] * 2]


@pytest.mark.parametrize("threshold", [0.5, 0.125])
def test_pasting_resizes_each_mask_into_its_box(put, threshold):
    found = cullkit.paste_masks(*map(put, SMALL), SHAPE, threshold=threshold)
    assert_above(found, np.stack(list(map(partial(pasted, shape=SHAPE), *SMALL))), threshold)


def test_small_masks_may_have_a_channel(put):
    expected = cullkit.paste_masks(*SMALL, SHAPE)
    assert_equal(cullkit.paste_masks(put(SMALL_MASKS[:, :, None]), put(BOXES), SHAPE), expected)
    one = cullkit.paste_masks(put(SMALL_MASKS[0, :, None]), put(BOXES[0]), SHAPE)
    assert_equal(one, expected[0])


@BOTH
def test_the_formats_hold_the_same_pixels(put, function, arrays):
    dense, given = function(*arrays, SHAPE), list(map(put, arrays))
    assert_equal(function(*given, SHAPE, format="bits"), np.packbits(dense, -1))
    first = np.where(dense.any(1), dense.argmax(1), -1).astype("i")
    assert_equal(function(*given, SHAPE, format="labels"), first)


@BOTH
@FORMATS
def test_one_image_needs_no_batch_axis(put, function, arrays, form):
    expected = function(*arrays, SHAPE, counts=4, format=form)[1]
    for counts in (4, [4], put(4), put([4])):
        one = function(*[put(each[1]) for each in arrays], SHAPE, counts=counts, format=form)
        assert_equal(one, expected)


@BOTH
def test_masks_from_the_count_on_are_empty(put, function, arrays):
    dense, given = function(*arrays, SHAPE), list(map(put, arrays))
    for counts in (3, np.int8(3), [2, 5], (0, 99), np.int32([-1, 4]), put([6, 1]), put(2)):
        used = np.arange(6) < on_host(counts)[..., None]
        assert_equal(function(*given, SHAPE, counts=counts), dense & used[..., None, None])


@BOTH
def test_a_box_that_is_not_finite_or_outside_sets_nothing(put, function, arrays):
    boxes = BOXES.copy()
    boxes[0, :4] = [np.nan, 0, 9, 9], [30, 30, 5, 5], [-90, -90, -40, -40], [1e9, 0, 2e9, 9]
    expected = function(*arrays, SHAPE)
    expected[0, :4] = False
    assert_equal(function(*map(put, arrays[:-1]), put(boxes), SHAPE), expected)


def test_the_results_of_detect_go_in_as_they_are(put):
    head = np.concatenate([BOXES, np.full((2, 6, 1), 0.5, "f"), COEFFICIENTS], 2)
    head[1, 3:, 4] = 0
    undo = cullkit.letterbox(SHAPE, (30, 60))
    found = cullkit.detect(
        put(head.mT), num_classes=1, box_format="xyxy", max_detections=8, return_extras=True, **undo
    )
    masks = cullkit.masks(
        put(PROTOTYPES), found.extras, found.boxes, (30, 60),
        network_shape=SHAPE, counts=found.counts, threshold=-0.5, **undo,
    )  # fmt: skip
    for prototypes, image, own in zip(PROTOTYPES, found, masks, strict=True):
        arrays = prototypes, on_host(image.extras), on_host(image.boxes)
        values = mixed(*arrays, (30, 60), SHAPE, undo["scale"], undo["offset"])
        assert_above(own[: len(image)], values, -0.5)
        assert not own[len(image) :].any()


@pytest.mark.parametrize(
    ("name", "plain", "spread"),
    [
        ("scale", 0.5, [[0.5, 0.5]] * 2),
        ("scale", [0.5, 2], [[0.5, 0.5], [2, 2]]),
        ("scale", (0.5, 2), [[0.5, 2]] * 2),
        ("offset", 3, [[3, 3]] * 2),
        ("offset", [1, 8], [[1, 8]] * 2),
        ("clip", np.int32([30, 20]), [[30, 20]] * 2),
    ],
)
def test_scale_offset_and_clip_take_the_forms_of_detect(put, name, plain, spread):
    expected = cullkit.masks(*MIX, SHAPE, **{name: np.float32(spread)})
    assert (expected != cullkit.masks(*MIX, SHAPE)).any()
    for value in (plain, spread, put(spread)):
        assert_equal(cullkit.masks(*map(put, MIX), SHAPE, **{name: value}), expected)


@BOTH
def test_a_shape_takes_any_form(function, arrays):
    expected = function(*arrays, SHAPE)
    for shape in (list(SHAPE), torch.Size(SHAPE), np.array(SHAPE), torch.tensor(SHAPE)):
        assert_equal(function(*arrays, shape), expected)
    assert_equal(function(*arrays, tuple(np.int32(SHAPE))), expected)


@BOTH
def test_views_lists_and_integer_boxes(put, function, arrays):
    *values, boxes = arrays
    whole = boxes.astype("i")
    expected = function(*values, whole.astype("f"), SHAPE)
    turned = [put(np.moveaxis(each, 1, -1).copy()) for each in values]
    views = [each.swapaxes(-1, -2).swapaxes(1, -2) for each in turned]
    assert_equal(function(*views, put(np.tile(whole, 2))[..., 4:], SHAPE), expected)
    assert_equal(
        function(put(values[0]), *[a.tolist() for a in (*values[1:], whole)], SHAPE), expected
    )


@BOTH
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_any_float_gives_the_pixels_of_its_values(device, function, arrays, dtype):
    given = [torch.tensor(each).to(device, dtype) for each in arrays]
    assert_equal(function(*given, SHAPE), function(*[each.cpu().float() for each in given], SHAPE))


@BOTH
@FORMATS
def test_no_detections_and_no_images(put, function, arrays, form):
    full = function(*arrays, SHAPE, format=form)
    none = [each if each is PROTOTYPES else each[:, :0] for each in arrays]
    expected = np.full_like(full, -1) if form == "labels" else full[:, :0]
    assert_equal(function(*map(put, none), SHAPE, format=form), expected)
    assert_equal(function(*[put(each[:0]) for each in arrays], SHAPE, format=form), full[:0])


@BOTH
def test_out_may_be_bytes_in_any_layout(put, function, arrays):
    canvas = put(np.full((2, 6, 60, 40), 7, "B"))
    function(*map(put, arrays), SHAPE, out=canvas.swapaxes(2, 3)[..., :37, :53])
    expected = np.full((2, 6, 40, 60), 7, "B")
    expected[..., :37, :53] = function(*arrays, SHAPE)
    assert_equal(canvas.swapaxes(2, 3), expected)


SHARED_FAULTS = [
    ({"shape": (37, 53, 3)}, r"shape: expected \(height, width\).* got \(37, 53, 3\)"),
    ({"shape": 37}, r"shape: expected \(height, width\)"),
    ({"shape": None}, r"shape: expected \(height, width\)"),
    ({"shape": (37.0, 53)}, "shape: expected an integer"),
    ({"shape": (-1, 53)}, "shape: expected"),
    ({"shape": (37, 2**21)}, "shape: width: expected"),
    ({"format": "rle"}, "format: expected 'dense' or 'bits' or 'labels'"),
    ({"threshold": np.nan}, "threshold: expected"),
    ({"boxes": np.zeros((2, 6, 5))}, "boxes: expected"),
    ({"counts": [1, 2, 3]}, "counts: expected"),
    ({"counts": 1.5}, "counts: expected"),
    ({"out": np.zeros((2, 6, 37, 53), "f")}, "out: expected"),
]
USUAL = {
    "masks": {"prototypes": PROTOTYPES, "coefficients": COEFFICIENTS},
    "paste_masks": {"masks": SMALL_MASKS},
}


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        *((name, *fault) for name in USUAL for fault in SHARED_FAULTS),
        ("masks", {"network_shape": (0, 0)}, "network_shape: expected"),
        ("masks", {"prototypes": PROTOTYPES.astype("i")}, "prototypes: expected"),
        ("masks", {"coefficients": COEFFICIENTS[..., :4]}, "coefficients: expected"),
        ("masks", {"coefficients": None}, "coefficients: expected an array"),
        ("masks", {"scale": [1, 2, 3]}, "scale: expected a number, one for each image"),
        ("paste_masks", {"masks": SMALL_MASKS[:, :5]}, "(masks|boxes): expected"),
        ("paste_masks", {"masks": np.stack([SMALL_MASKS] * 3, 2)}, "masks: expected"),
    ],
)
def test_bad_input(name, change, words):
    out = np.full((2, 6, *SHAPE), 7, "B")
    with pytest.raises(cullkit.Error, match=f"^{words}"):
        getattr(cullkit, name)(
            **USUAL[name] | {"boxes": BOXES, "shape": SHAPE, "out": out} | change
        )
    assert (out == 7).all()
