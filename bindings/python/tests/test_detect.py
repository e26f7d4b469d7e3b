"""detect from Python. The C tests compare every option with the oracle."""

from concurrent.futures import ThreadPoolExecutor

import cullkit
import numpy as np
import pytest
import torch

FIELDS = ("boxes", "scores", "classes", "indices", "counts")

# Centre, size, three classes and one extra channel of three boxes, the first two of which overlap.
HEAD = np.float32(
    [
        [10, 10, 8, 8, 0.75, 0.5, 0, 100],
        [11, 10, 8, 8, 0.5, 0.125, 0.375, 101],
        [50, 30, 4, 20, 0, 0.875, 0.875, 102],
    ]
).T[None]


def pairs(found):
    """The first image's boxes and classes."""
    both = zip(found.indices[0].tolist(), found.classes[0].tolist(), strict=True)
    return list(both)[: int(found.counts[0])]


def listed(found):
    return [getattr(found, field).tolist() for field in FIELDS]


def random_head(images, boxes, classes):
    rng = np.random.default_rng(boxes)
    corners = rng.uniform([0, 0, 20, 20], [300, 300, 80, 80], (images, boxes, 4))
    logits = rng.normal(-4, 3, (images, boxes, classes))
    return np.concatenate([corners, logits], 2).astype("f").transpose(0, 2, 1).copy()


def test_every_output(put):
    found = cullkit.detect(put(HEAD), num_classes=3, max_detections=3, return_extras=True)
    assert found.boxes.tolist() == [[[48, 20, 52, 40], [6, 6, 14, 14], [0] * 4]]
    assert listed(found)[1:] == [[[0.875, 0.75, 0]], [[1, 0, -1]], [[2, 0, -1]], [2]]
    assert found.extras.tolist() == [[[102], [100], [0]]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"multi_label": True}, [(2, 1), (2, 2), (0, 0), (0, 1), (1, 2)]),
        ({"multi_label": True, "class_agnostic": True}, [(2, 1), (0, 0)]),
        ({"multi_label": True, "max_candidates": 2}, [(2, 1), (2, 2)]),
        ({"iou_threshold": 0.8, "max_detections": None}, [(2, 1), (0, 0), (1, 0)]),
        ({"score_threshold": 0.75}, [(2, 1)]),
        ({"score_threshold": 0.75, "score_inclusive": True}, [(2, 1), (0, 0)]),
        ({"background_class": 0}, [(2, 1), (0, 1), (1, 2)]),
        ({"class_filter": [0, 2]}, [(0, 0)]),
        ({"class_filter": []}, []),
        ({"class_filter": [True, False, True]}, [(0, 0)]),
        ({"class_filter": list(np.array([False, True, False]))}, [(2, 1)]),
        ({"max_detections": 0}, []),
    ],
)
def test_options(put, options, expected):
    assert pairs(cullkit.detect(put(HEAD), num_classes=3, **options)) == expected


def test_a_class_filter_in_an_array(put):
    for wanted in ([False, True, False], [1]):
        assert pairs(cullkit.detect(put(HEAD), num_classes=3, class_filter=put(wanted))) == [(2, 1)]


def test_objectness_multiplies(put):
    found = cullkit.detect(put(HEAD), num_classes=2, has_objectness=True, score_threshold=0.1)
    assert pairs(found) == [(0, 0), (1, 1)] and found.scores[0, :2].tolist() == [0.375, 0.1875]


def test_letterboxing_is_undone(put):
    expected = [[[92, 32, 95, 60], [8, 4, 24, 20]]]
    for scale, offset, clip in (
        (0.5, (2, 4), (95, 60)),
        map(put, ([0.5], [[2.0, 4]], [[95.0, 60]])),
    ):
        found = cullkit.detect(put(HEAD[:, :7]), scale=scale, offset=offset, clip=clip)
        assert found.boxes[:, :2].tolist() == expected


@pytest.mark.parametrize("images", [1, 2, 3])
def test_flat_lists_and_arrays_mean_the_same_at_every_batch_size(put, images):
    head = put(np.repeat(HEAD[:, :7], images, axis=0))
    scales = [0.5, 0.25, 1.0][:images]
    expected = [[92, 32, 95, 60], [95, 60, 95, 60], [46, 16, 50, 36]][:images]
    for form in (list, put):
        found = cullkit.detect(
            head, scale=form(scales), offset=form([2.0, 4]), clip=form([95.0, 60])
        )
        assert found.boxes[:, 0].tolist() == expected
    found = cullkit.detect(head, scale=(0.5, 2), offset=(2, 4))
    assert found.boxes[:, 0].tolist() == [[92, 8, 100, 18]] * images


def test_every_form_of_input_gives_the_same(put):
    head = random_head(3, 500, 7)
    last = head.transpose(0, 2, 1).copy()
    expected = listed(cullkit.detect(head))
    assert min(expected[-1]) > 50
    assert listed(cullkit.detect(put(last), layout="channels_last")) == expected
    assert listed(cullkit.detect(put(last).swapaxes(1, 2), index_dtype="int32")) == expected
    assert listed(cullkit.detect(put(head)[:, 4:], boxes=put(last)[..., :4])) == expected
    of_each_class = np.repeat(last[:, :, None, :4], 7, axis=2)
    assert listed(cullkit.detect(put(head[:, 4:]), boxes=put(of_each_class))) == expected
    assert listed(cullkit.detect(put(head.astype("d"))))[1:] == expected[1:]


def test_results_do_not_share_memory_between_calls(put):
    first = cullkit.detect(put(HEAD), num_classes=3)
    before = listed(first)
    assert cullkit.detect(put(HEAD * 0), num_classes=3).counts.tolist() == [0]
    assert listed(first) == before


def test_arguments_are_read_at_every_call():
    least = torch.tensor(0.8)
    assert pairs(cullkit.detect(HEAD, num_classes=3, score_threshold=least)) == [(2, 1)]
    least -= 0.5
    assert pairs(cullkit.detect(HEAD, num_classes=3, score_threshold=least)) == [(2, 1), (0, 0)]
    assert cullkit.detect(HEAD, max_detections=2).scores.shape == (1, 2)
    with pytest.raises(cullkit.ArgumentTypeError, match="max_detections"):
        cullkit.detect(HEAD, max_detections=2.0)


@pytest.mark.parametrize("shape", [(0, 6, 9), (2, 6, 0)])
def test_empty_heads(put, shape):
    found = cullkit.detect(put(np.zeros(shape, "f")))
    assert found.boxes.shape == (shape[0], 300, 4) and found.counts.tolist() == [0] * shape[0]
    assert (found.indices == -1).all()


def test_threads_and_later_calls_leave_a_result_alone(put):
    heads = [put(image[None]) for image in random_head(4, 2000, 5)]
    expected = [listed(cullkit.detect(head)) for head in heads]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(cullkit.detect, heads * 10))
    assert expected[0] != expected[1] and list(map(listed, found)) == expected * 10


@pytest.mark.parametrize(("dtype", "reach"), [("f", 80), ("d", 700)])
def test_the_sigmoid_is_within_a_few_last_places(put, dtype, reach):
    logits = np.concatenate([np.linspace(-reach, 20, 2000), np.linspace(-9, 9, 2000)]).astype(dtype)
    head = np.zeros((1, 5, len(logits)), dtype)
    head[0, 4] = logits
    found = cullkit.detect(put(head), sigmoid=True, score_threshold=None, max_detections=None)
    assert found.counts.tolist() == [len(logits)]
    exact = 1 / (1 + np.exp(-logits[found.indices[0].tolist()].astype(np.longdouble)))
    assert np.abs(found.scores[0].tolist() / exact - 1).max() < 3 * np.finfo(dtype).eps


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("multi_label", [False, True])
def test_a_replayed_graph_gives_the_bits_of_the_cpu(cuda, dtype, multi_label):
    head = torch.tensor(random_head(4, 9000, 21)).to(dtype)
    options = {"sigmoid": True, "has_objectness": True, "score_threshold": 0.001}
    on_gpu = torch.zeros_like(head, device=cuda)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = cullkit.detect(on_gpu, multi_label=multi_label, **options)
    graph.replay()
    on_gpu.copy_(head)
    graph.replay()
    assert listed(found) == listed(cullkit.detect(head, multi_label=multi_label, **options))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"head": HEAD[0, 0]}, r"head: expected shape \[B, channels, N\]"),
        ({"head": HEAD.astype("i")}, "head: expected"),
        ({"head": HEAD[:, :4]}, "4 channels before 1 of classes"),
        ({"num_classes": 5}, "4 channels before 5 of classes"),
        ({"iou_threshold": 2}, "iou_threshold"),
        ({"layout": "nchw"}, "layout"),
        ({"class_filter": [4]}, "class_filter: expected ids under 4"),
        ({"class_filter": 1}, "class_filter: expected a list"),
        ({"class_filter": np.array(1)}, "class_filter: expected a list"),
        ({"scale": [None]}, "scale"),
        ({"scale": (1, 2, 3)}, "scale"),
        ({"max_detections": -1}, "max_detections"),
        ({"max_detections": 2**40}, "max_detections"),
    ],
)
def test_bad_input(options, words):
    with pytest.raises(cullkit.Error, match=words):
        cullkit.detect(**{"head": HEAD} | options)
