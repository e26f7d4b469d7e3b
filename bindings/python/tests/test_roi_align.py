"""roi_align and its backward pass, against their formula, and with input as people have it."""

from functools import partial

import cullkit
import numpy as np
import pytest
import torch
from mask_formulas import on_host
from roi_formulas import (
    BOXES,
    BY_IMAGE,
    CANONICAL,
    GRADIENT,
    IMAGES,
    LEVELS,
    ROIS,
    SCALES,
    SIZE,
    X,
    averaged,
    highest_term,
    spread,
)

SAMPLING = pytest.mark.parametrize(
    ("ratio", "aligned"), [(-1, False), (0, True), (1, True), (2, False), (3, True)]
)
SHAPES = [level.shape for level in LEVELS]


def assert_close(found, expected, tolerance=2e-5):
    np.testing.assert_allclose(on_host(found), expected, rtol=0, atol=tolerance)


def assert_equal(found, expected):
    np.testing.assert_array_equal(on_host(found), on_host(expected), strict=True)


def both_passes(put, rois, **options):
    return (
        cullkit.roi_align(put(X), rois, SIZE, 0.25, **options),
        cullkit.roi_align_backward(put(GRADIENT), rois, X.shape, 0.25, **options),
    )


@SAMPLING
@pytest.mark.parametrize(("dtype", "tolerance"), [("f", 2e-5), ("d", 1e-12)])
def test_both_passes_follow_the_formula(put, dtype, tolerance, ratio, aligned):
    x, grad, options = X.astype(dtype), GRADIENT.astype(dtype), (0.25, ratio, aligned)
    found = cullkit.roi_align(put(x), put(ROIS), SIZE, *options)
    back = cullkit.roi_align_backward(put(grad), put(ROIS), x.shape, *options)
    assert found.dtype == back.dtype == put(x).dtype
    assert_close(found, averaged(x, ROIS, SIZE, *options), tolerance)
    assert_close(back, spread(grad, ROIS, x.shape, *options), tolerance)


@SAMPLING
def test_a_maximum_is_the_highest_weighted_corner(put, ratio, aligned):
    found = cullkit.roi_align(put(abs(X)), put(ROIS), SIZE, 0.25, ratio, aligned, mode="max")
    assert_close(found, highest_term(abs(X), ROIS, SIZE, 0.25, ratio, aligned))


def test_a_small_aligned_region_is_not_widened(put):
    x = np.float32(10 * np.arange(4)[:, None] + np.arange(4))[None, None]
    found = cullkit.roi_align(put(x), [[0, 1, 1, 1.5, 1.5]], 1, 1.0, 2, True)
    assert found.tolist() == [[[[8.25]]]]


def test_each_region_is_read_on_its_level(put):
    sides = np.sqrt(np.prod(BOXES[:, 2:] - BOXES[:, :2], 1))
    chosen = np.clip(np.floor(3 + np.log2(sides / 40)), 2, 4) - 2
    assert set(chosen) == {0, 1, 2}
    found = cullkit.roi_align(list(map(put, LEVELS)), put(ROIS), SIZE, SCALES, **CANONICAL)
    back = cullkit.roi_align_backward(put(GRADIENT), put(ROIS), SHAPES, SCALES, **CANONICAL)
    for level, (x, scale, gradient) in enumerate(zip(LEVELS, SCALES, back, strict=True)):
        own = chosen == level
        assert_close(on_host(found)[own], averaged(x, ROIS[own], SIZE, scale))
        assert_close(gradient, spread(GRADIENT[own], ROIS[own], x.shape, scale))


def test_levels_and_scales_take_any_form():
    run = partial(cullkit.roi_align, rois=ROIS, output_size=SIZE, **CANONICAL)
    expected, named = run(LEVELS, spatial_scale=SCALES), dict(enumerate(LEVELS))
    for x, scales in (
        (tuple(LEVELS), tuple(SCALES)),
        (named, np.float32(SCALES)),
        (named.values(), list(np.float32(SCALES))),
    ):
        assert_equal(run(x, spatial_scale=scales), expected)
    for x, scale in (([X], 0.25), (X, [0.25]), (X, np.float32(0.25)), (X, torch.tensor(0.25))):
        assert_equal(run(x, spatial_scale=scale), run(X, spatial_scale=0.25))


def test_sizes_take_any_form():
    expected = both_passes(np.asarray, ROIS)
    for form in (list, torch.Size, np.array, lambda sizes: tuple(np.int32(sizes))):
        assert_equal(cullkit.roi_align(X, ROIS, form(SIZE), 0.25), expected[0])
        assert_equal(cullkit.roi_align_backward(GRADIENT, ROIS, form(X.shape), 0.25), expected[1])
        (only,) = cullkit.roi_align_backward(GRADIENT, ROIS, [form(X.shape)], 0.25)
        assert_equal(only, expected[1])


def test_every_way_to_name_the_images_agrees(put):
    expected = both_passes(np.asarray, ROIS)
    first, _, last = map(put, BY_IMAGE)
    for rois, options in (
        (ROIS.tolist(), {}),
        (put(ROIS.astype("d")), {}),
        (put(BOXES), {"batch_indices": put(IMAGES)}),
        (put(BOXES), {"batch_indices": IMAGES.tolist()}),
        (put(BOXES), {"image_ends": put([5, 5, 12])}),
        (put(BOXES), {"image_ends": [5, 5, 12]}),
        (list(map(put, BY_IMAGE)), {}),
        ((first, [], last), {}),
        ([put(ROIS[:5])[:, 1:], put(np.zeros(0)), put(BY_IMAGE[2].astype("d"))], {}),
        ([each.tolist() for each in BY_IMAGE], {}),
    ):
        for found, own in zip(both_passes(put, rois, **options), expected, strict=True):
            assert_equal(found, own)


def test_padded_regions_give_zeros_from_their_count_on(put):
    rois = np.hstack([np.repeat(np.arange(3), 4)[:, None], BOXES])
    for counts in (None, 2, [4, 0, 1], put([1, 9, -1]), np.int32([3, 2, 1])):
        used = np.arange(4) < on_host(4 if counts is None else counts)[..., None]
        rois[:, 0] = np.where(used, np.arange(3)[:, None], -1).ravel()
        found = both_passes(put, put(BOXES.reshape(3, 4, 4)), counts=counts)
        for own, expected in zip(found, both_passes(np.asarray, rois), strict=True):
            assert_equal(own, expected)


def test_one_image_needs_no_index(put):
    expected = cullkit.roi_align(X, ROIS[:5], SIZE, 0.25)
    for rois in (put(BY_IMAGE[0]), [put(BY_IMAGE[0])], BY_IMAGE[0].tolist()):
        assert_equal(cullkit.roi_align(put(X[:1]), rois, SIZE, 0.25), expected)


def test_a_region_without_an_image_or_a_place_gives_zeros(put):
    rois = ROIS.copy()
    rois[:4, 0], rois[4, 1], rois[5, 4] = (-1, 3, 1e9, np.nan), np.nan, np.inf
    found, back = both_passes(put, put(rois))
    assert not found[:6].any()
    assert_equal(found[6:], cullkit.roi_align(X, ROIS[6:], SIZE, 0.25))
    assert_equal(back, cullkit.roi_align_backward(GRADIENT[6:], ROIS[6:], X.shape, 0.25))


def test_no_regions_and_no_images(put):
    for rois in (put(ROIS[:0]), [], [put(BOXES[:0])] * 3, [[], [], []]):
        assert cullkit.roi_align(put(X), rois, SIZE).shape == (0, 5, *SIZE)
        assert_equal(cullkit.roi_align_backward(put(GRADIENT[:0]), rois, X.shape), 0 * abs(X))
    assert cullkit.roi_align(put(X[:0]), [], SIZE).shape == (0, 5, *SIZE)


def test_layouts_give_the_same_bits(device):
    x, grad, rois = (torch.tensor(each, device=device) for each in (X, GRADIENT, ROIS))
    forward, backward = both_passes(np.asarray, ROIS)
    last = partial(torch.Tensor.contiguous, memory_format=torch.channels_last)
    for given in (last(x), x.repeat_interleave(2, 3)[..., ::2]):
        found = cullkit.roi_align(given, rois, SIZE, 0.25)
        assert found.is_contiguous()
        assert_equal(found, forward)
    assert_equal(cullkit.roi_align(x, rois, SIZE, 0.25, out=last(grad * 0)), forward)
    for given, wanted, like in (
        (last(grad), None, last(x)),
        (last(grad), False, x),
        (grad, True, last(x)),
    ):
        found = cullkit.roi_align_backward(given, rois, x.shape, 0.25, channels_last=wanted)
        assert found.stride() == like.stride()
        assert_equal(found, backward)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_floats_are_rounded_once(device, dtype):
    x, grad = (torch.tensor(each).to(device, dtype) for each in (X, GRADIENT))
    rois = torch.tensor(ROIS, device=device)
    for run, given in (
        (lambda x: cullkit.roi_align(x, rois, SIZE, 0.25), x),
        (lambda grad: cullkit.roi_align_backward(grad, rois, X.shape, 0.25), grad),
    ):
        torch.testing.assert_close(run(given), run(given.float()).to(dtype), rtol=0, atol=0)


def test_lengths_that_change_share_a_plan_if_their_sum_stays():
    cullkit.roi_align(X, BY_IMAGE, SIZE)
    plans = len(cullkit._call._PLANS)
    for cut in range(1, 11):
        found = cullkit.roi_align(X, np.split(BOXES, [cut, 11]), SIZE)
        images = np.repeat([0, 1, 2], [cut, 11 - cut, 1])
        assert_close(found, averaged(X, np.column_stack([images, BOXES]), SIZE), 1e-4)
    assert len(cullkit._call._PLANS) == plans


SHARED_FAULTS = [
    ({"rois": BY_IMAGE[:2]}, "rois: expected a list with an array for each of 3 images, got 2"),
    ({"rois": [BOXES]}, "rois: expected a list with an array for each of 3 images, got 1"),
    ({"rois": [BOXES, ROIS, BOXES]}, r"rois\[1\]: expected shape \[K, 4\], got \[12, 5\]"),
    ({"rois": [BOXES, torch.tensor(BOXES), BOXES]}, "rois: expected a list of one framework"),
    ({"rois": BY_IMAGE, "counts": 1}, "counts: expected None, as rois has an array for each"),
    ({"rois": BY_IMAGE, "batch_indices": IMAGES}, "batch_indices: expected None"),
    ({"rois": BOXES}, "rois: expected"),
    ({"rois": ROIS[:, :3]}, "rois: expected"),
    ({"rois": None}, "rois: expected"),
    ({"rois": BOXES, "batch_indices": IMAGES[1:]}, "batch_indices: expected"),
    ({"rois": BOXES, "image_ends": [5, 12]}, "image_ends: expected"),
    ({"spatial_scale": SCALES}, "spatial_scale: expected 1, one for each level, got 3"),
    ({"spatial_scale": [0.25, 0]}, "spatial_scale: expected 1, one for each level, got 2"),
    ({"spatial_scale": 0}, "spatial_scale.*: expected"),
    ({"spatial_scale": np.nan}, "spatial_scale.*: expected"),
    ({"spatial_scale": None}, "spatial_scale: expected a number"),
    ({"spatial_scale": "1"}, "spatial_scale: expected a number"),
    ({"sampling_ratio": 2.0}, "sampling_ratio: expected an integer"),
    ({"sampling_ratio": 2**20}, "sampling_ratio: expected"),
]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        *SHARED_FAULTS,
        ({"x": X[0, 0]}, "x: expected"),
        ({"x": X.astype("i")}, "x: expected"),
        ({"x": [X] * 9}, "x: expected at most 8 levels, got 9"),
        ({"x": LEVELS}, "spatial_scale: expected 3, one for each level, got 1"),
        ({"x": LEVELS, "spatial_scale": SCALES[::-1]}, "spatial_scale.*: expected"),
        ({"x": [X, X[:, :2]], "spatial_scale": SCALES[:2]}, r"x\[1\]: expected"),
        ({"output_size": 0}, "output_size: expected"),
        ({"output_size": (1, 2, 3)}, "output_size: expected"),
        ({"output_size": (3, 2**16)}, "output_size: width: expected"),
        ({"output_size": 2}, "out: expected"),
        ({"mode": "mean"}, "mode: expected 'avg' or 'max'"),
    ],
)
def test_bad_input(change, words):
    out = np.full_like(GRADIENT, 7)
    with pytest.raises(cullkit.Error, match=f"^{words}"):
        cullkit.roi_align(**{"x": X, "rois": ROIS, "output_size": SIZE, "out": out} | change)
    assert (out == 7).all()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        *SHARED_FAULTS,
        ({"grad_output": GRADIENT[0]}, "grad_output: expected"),
        ({"grad_output": GRADIENT[1:]}, "(grad_output|rois): expected"),
        ({"input_shape": X.shape[2:]}, r"input_shape: expected \(B, C, H, W\)"),
        ({"input_shape": None}, r"input_shape: expected \(B, C, H, W\)"),
        ({"input_shape": (3, 5, -1, 8)}, "input_shape: expected"),
        ({"input_shape": (3, 4, 8, 8)}, "(grad_output|input_shape): expected"),
        ({"input_shape": [X.shape] * 9}, "input_shape: expected at most 8 levels"),
        ({"out": np.zeros((3, 5, 8, 8), "f")}, "out: expected"),
    ],
)
def test_bad_input_of_the_backward_pass(change, words):
    usual = {"grad_output": GRADIENT, "rois": ROIS, "input_shape": X.shape}
    with pytest.raises(cullkit.Error, match=f"^{words}"):
        cullkit.roi_align_backward(**usual | change)
