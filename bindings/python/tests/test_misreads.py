"""Input that can be read in two ways names its cause, and no call changes a later one."""

import gc
import tracemalloc
import warnings

import cullkit
import cullkit.torch
import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode

pytestmark = pytest.mark.filterwarnings("error::cullkit.InputWarning")

# Three boxes apart, each of its own class.
HEAD = np.float32([[[10, 30, 50], [9] * 3, [4] * 3, [4] * 3, *np.diag([0.9, 0.8, 0.7])]])


@pytest.fixture(autouse=True)
def no_plans():
    """A warning comes only when a plan is made."""
    cullkit._call.forget_plans()


def classes_of(found):
    return found.classes[0, : int(found.counts[0])].tolist()


def zeros(put, *shape):
    return put(np.zeros(shape, "f"))


@pytest.mark.parametrize("dtype", ["uint8", "int64"])
def test_a_mask_of_integers_is_not_read_as_ids(put, dtype):
    mask = np.array([0, 0, 1], dtype)
    for given in (put(mask), mask, mask.tolist()):
        with pytest.raises(cullkit.ArgumentError, match=r"as ids .* \[0, 1\], and as a mask \[2\]"):
            cullkit.detect(put(HEAD), class_filter=given)


def test_ids_that_only_look_like_a_mask(put):
    assert classes_of(cullkit.detect(put(HEAD), class_filter=put([1, 0]))) == [0, 1]
    assert classes_of(cullkit.detect(put(HEAD), class_filter=[2, 2, 0])) == [0, 2]
    assert classes_of(cullkit.detect(put(HEAD[:, :6]), class_filter=[0, 1])) == [0, 1]
    with pytest.warns(cullkit.InputWarning, match="as a mask"):
        found = cullkit.detect(put(HEAD[:, :6]), class_filter=put(np.uint8([0, 1])))
    assert classes_of(found) == [0, 1]


@pytest.mark.parametrize("mask", [[True], [True, False, False, False]])
def test_a_mask_has_a_flag_for_each_class(put, mask):
    for given in (mask, put(mask), np.array(mask)):
        with pytest.raises(cullkit.ArgumentError, match="class_filter: expected .*3"):
            cullkit.detect(put(HEAD), class_filter=given)
    with pytest.raises(cullkit.ArgumentError, match="class_filter: expected a flag for each of 3"):
        cullkit.torch.detect(torch.as_tensor(put(HEAD)), class_filter=mask)


@pytest.mark.parametrize(
    ("shape", "options", "layout"),
    [
        ((1, 8400, 84), {}, "channels_last"),
        ((8400, 84), {}, "channels_last"),
        ((1, 8400, 6), {}, "channels_last"),
        ((2, 300, 84), {}, "channels_last"),
        ((1, 8400, 116), {"num_classes": 80}, "channels_last"),
        ((1, 2100, 85), {"has_objectness": True}, "channels_last"),
        ((1, 84, 8400), {"layout": "channels_last"}, "channels_first"),
    ],
)
def test_a_turned_head_gets_one_warning(put, shape, options, layout):
    with pytest.warns(cullkit.InputWarning, match=f'give layout="{layout}"') as caught:
        cullkit.detect(zeros(put, *shape), **options)
    cullkit.detect(zeros(put, *shape), **options)  # a second warning would be an error
    assert [warning.filename for warning in caught] == [__file__]
    cullkit.detect(zeros(put, *shape), **options | {"layout": layout})


def test_the_torch_operator_warns_too():
    with pytest.warns(cullkit.InputWarning, match="layout"):
        cullkit.torch.detect(torch.zeros(1, 8400, 84))


@pytest.mark.parametrize("options", [{}, {"layout": "channels_last", "box_format": "xyxy"}])
def test_finished_rows_get_a_warning(put, options):
    with pytest.warns(cullkit.InputWarning, match="finished rows .* num_classes"):
        cullkit.detect(zeros(put, 1, 300, 6), **options)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((1, 84, 8400), {}),
        ((1, 6, 300), {}),
        ((1, 84, 20), {}),
        ((1, 1207, 300), {"num_classes": 1203}),
        ((1, 1207, 300), {"layout": "channels_first"}),
        ((1, 300, 1207), {"layout": "channels_last"}),
        ((1, 300, 6), {"layout": "channels_last", "num_classes": 2}),
        ((1, 300, 6), {"layout": "channels_last", "has_objectness": True}),
        ((1, 8400, 6), {"layout": "channels_last"}),
    ],
)
def test_a_sound_head_gets_no_warning(put, shape, options):
    with warnings.catch_warnings(record=True) as caught:
        cullkit.detect(zeros(put, *shape), **options)
    assert not caught


def test_scores_in_the_wrong_layout_name_it(put):
    with pytest.raises(cullkit.ArgumentError, match=r"layout reads the scores as \[B, C, N\]"):
        cullkit.detect(zeros(put, 1, 900, 80), boxes=zeros(put, 1, 900, 4))


def test_a_background_of_minus_1_is_none_with_a_warning(put):
    with pytest.warns(cullkit.InputWarning, match="background_class: -1 means no background"):
        assert classes_of(cullkit.detect(put(HEAD), background_class=-1)) == [0, 1, 2]


def test_text_as_a_flag_gets_a_warning():
    with pytest.warns(cullkit.InputWarning, match="descending: .* 'false', which is True"):
        assert cullkit.argsort([1, 2], descending="false").tolist() == [1, 0]


def test_slices_of_one_array_say_that_their_ranges_meet(put):
    both = zeros(put, 2, 4, 3)
    with pytest.raises(cullkit.ArgumentError, match="address ranges meet, even if their elements"):
        cullkit.max_pool(both[:, :2], 1, out=both[:, 2:4])


@pytest.mark.parametrize(
    "call",
    [
        lambda: cullkit.detect(HEAD, layout="nchw"),
        lambda: cullkit.detect(HEAD, iou_threshold=2),
        lambda: cullkit.detect(HEAD, iou_threshold=[0.5]),
        lambda: cullkit.detect(HEAD, multi_label=HEAD),
        lambda: cullkit.detect(HEAD, scale="big"),
        lambda: cullkit.detect(HEAD, class_filter=["cat"]),
        lambda: cullkit.max_pool(HEAD, [2.5]),
        lambda: cullkit.sort(torch.zeros(2, device="meta")),
        lambda: cullkit.sort([[1], []]),
    ],
)
def test_an_error_shows_no_other_before_it(call):
    with pytest.raises(cullkit.Error) as caught:
        call()
    error = caught.value
    assert error.__cause__ is None and (error.__context__ is None or error.__suppress_context__)


def test_many_class_filters_leave_nothing_behind(put):
    head = zeros(put, 1, 4 + 200, 200)

    def held_after(filters):
        for number in filters:
            cullkit.detect(head, class_filter=divmod(number, 100), max_detections=1)
        gc.collect()
        return tracemalloc.get_traced_memory()[0] + torch.cuda.memory_allocated()

    tracemalloc.start()
    before, after = held_after(range(1)), held_after(range(2000))
    tracemalloc.stop()
    assert after - before < 20_000


def test_a_fake_call_leaves_later_ones_alone(device):
    head = torch.tensor(HEAD, device=device)
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        fake = mode.from_tensor(head)
        for given in (fake, fake[:, 1:]):
            with pytest.raises(cullkit.ArgumentTypeError, match="no memory: use cullkit.torch"):
                cullkit.detect(given, class_filter=[1])
        assert cullkit.torch.detect(fake, class_filter=[1], scale=2).boxes.shape == (1, 300, 4)
        cullkit.detect(head, class_filter=[1], scale=2)
    assert classes_of(cullkit.detect(head, class_filter=[1], scale=2)) == [1]


class Dial:
    """A number that can be turned."""

    def __init__(self, value):
        self.value = value

    def __float__(self):
        return self.value

    def __index__(self):
        return self.value


def test_a_mutable_option_is_read_at_every_call(put):
    least, kernel, row = Dial(0.75), Dial(1), put(np.float32([[[1, 2]]]))
    assert classes_of(cullkit.detect(put(HEAD), score_threshold=least)) == [0, 1]
    assert cullkit.max_pool(row, (kernel,)).tolist() == [[[1, 2]]]
    least.value, kernel.value = 0.85, 2
    assert classes_of(cullkit.detect(put(HEAD), score_threshold=least)) == [0]
    assert cullkit.max_pool(row, (kernel,)).tolist() == [[[2]]]


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ({"kernel": (2, 2)}, {"kernel": (2.0, 2)}),
        ({"kernel": [2, 2]}, {"kernel": [np.float32(2), 2]}),
        ({"kernel": (np.int64(2), 2)}, {"kernel": (2.0, 2)}),
        ({"kernel": 2, "padding": ((1, 0), 0)}, {"kernel": 2, "padding": ((1.0, 0), 0)}),
    ],
)
def test_a_float_is_refused_even_after_its_integer(put, good, bad):
    cullkit.max_pool(zeros(put, 1, 1, 4, 4), **good)
    with pytest.raises(cullkit.ArgumentTypeError, match="expected an integer"):
        cullkit.max_pool(zeros(put, 1, 1, 4, 4), **bad)


def bytes_held(array):
    if isinstance(array, torch.Tensor):
        return array.untyped_storage().nbytes()
    return (array if array.base is None else array.base).nbytes


def test_a_trimmed_result_holds_about_its_size(put):
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 600, (1, 8400, 2))
    boxes, scores = np.concatenate([corners, corners + 30], 2), rng.random((1, 80, 8400))
    arrays = put(boxes), put(scores)
    rows = cullkit.onnx.non_max_suppression(*arrays, 2**63 - 1, 0.5, 0.9999)
    assert rows.tolist() == cullkit.onnx.non_max_suppression(*arrays, 9, 0.5, 0.9999).tolist()
    kept = cullkit.nms(arrays[0][0], arrays[1][0, 0], 0.5, score_threshold=0.99)
    assert kept.tolist() == cullkit.nms(arrays[0][0], arrays[1][0, 0], 0.5)[: len(kept)].tolist()
    for result in (rows, kept):
        assert 50 < len(result) < 100 and bytes_held(result) == result.nbytes


@pytest.mark.parametrize("name", ["nms", "onnx"])
def test_a_short_result_does_not_cap_a_later_one(put, name):
    corners = np.arange(6000).repeat(2).reshape(-1, 2)
    boxes = put(np.concatenate([corners, corners + 1], 1))
    for count in (0, 0, 5, 169, 170, 171, 511, 512, 513, 3, 2500, 6000, 3, 6000):
        scores = put(np.arange(6000) < count) * 1.0
        if name == "nms":
            kept, suppressors = cullkit.nms(
                boxes, scores, 0.5, score_threshold=0, return_suppressors=True
            )
            assert suppressors.tolist() == [*range(count)] + [-1] * (6000 - count)
        else:
            kept = cullkit.onnx.non_max_suppression(boxes, scores, 2**63 - 1, 0.5, 0)
        assert (kept if name == "nms" else kept[:, 2]).tolist() == [*range(count)]
        assert bytes_held(kept) <= 2 * kept.nbytes + 4096


def test_rows_of_the_callers_are_still_padded(put):
    out = put(np.full((2, 3), 7))
    rows = cullkit.onnx.non_max_suppression(put([[0, 0, 1, 1]] * 2), [2, 1], 2, 0.5, out=out)
    assert rows.tolist() == [[0, 0, 0]] and out.tolist() == [[0, 0, 0], [-1] * 3]
