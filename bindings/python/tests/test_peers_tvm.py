"""What docs/coming-from.md says of TVM, whose operators are compiled for the CPU."""

import numpy as np
import pytest
from cullkit import tvm as ours

APART = [[0, 0, 1, 1], [5, 5, 6, 6]]
HALVES = [[0, 0, 2, 1], [0, 0, 1, 1]]
UNWRITTEN = 77
NMS, ALL_CLASS = "non_max_suppression", "all_class_non_max_suppression"


@pytest.fixture(scope="module")
def theirs():
    tvm = pytest.importorskip("tvm", minversion="0.27")
    vision = pytest.importorskip("tvm.topi.vision")

    def run(name, *arrays, **options):
        inputs = [tvm.te.placeholder(array.shape, str(array.dtype)) for array in arrays]
        outputs = listed(getattr(vision, name)(*inputs, **options))
        compiled = tvm.compile(tvm.te.create_prim_func(inputs + outputs), target="llvm")
        blanks = [np.full([*map(int, out.shape)], UNWRITTEN, str(out.dtype)) for out in outputs]
        tensors = [tvm.runtime.tensor(array) for array in (*arrays, *blanks)]
        compiled(*tensors)
        return [tensor.numpy() for tensor in tensors[len(arrays) :]]

    return run


@pytest.fixture
def both(theirs):
    return lambda name, *arrays, **options: (
        theirs(name, *arrays, **options),
        listed(getattr(ours, name)(*arrays, **options)),
    )


@pytest.fixture
def table(scene):
    """Two images of rows with an id from -1 to 2, a score of either sign, and corners."""
    boxes, scores = scene
    rows = np.column_stack([np.arange(600) % 4 - 1, scores - 0.125, boxes])
    return rows.astype("f").reshape(2, 300, 6)


def listed(result):
    return list(result) if isinstance(result, (list, tuple)) else [result]


def all_valid(rows):
    images, count, _ = rows.shape
    return rows, np.full(images, count, "i"), np.tile(np.arange(count, dtype="i"), (images, 1))


def pair(boxes):
    return all_valid(np.float32([[[0, 0.9, *boxes[0]], [0, 0.2, *boxes[1]]]]))


def per_class(cap, iou=0.5, least=0.0, **others):
    options = {"max_output_boxes_per_class": cap, "iou_threshold": iou, "score_threshold": least}
    return options | others


def assert_same(peer, own):
    for expected, found in zip(peer, own, strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)


def test_get_valid_counts_and_then_nms(both, table):
    peer, own = both("get_valid_counts", table, score_threshold=0.25)
    assert_same(peer, own)
    counts, rows, sources = own
    assert_same(*both(NMS, rows, counts, sources))


@pytest.mark.parametrize(
    "options",
    [
        {"max_output_size": 0, "top_k": 150, "force_suppress": True},
        {"return_indices": False, "max_output_size": 50},
        {"return_indices": False, "invalid_to_bottom": True},
    ],
)
def test_nms_with_negative_ids_and_scores(both, table, options):
    assert_same(*both(NMS, *all_valid(table), **options))


def test_an_equal_iou_is_dropped(both):
    assert [kept.tolist() for kept, _ in both(NMS, *pair(HALVES))] == [[[0, -1]]] * 2


def test_an_iou_threshold_of_zero(both):
    peer, own = both(NMS, *pair(APART), iou_threshold=0.0)
    assert peer[0].tolist() == [[0, -1]] and own[0].tolist() == [[0, 1]]


def test_score_threshold_is_for_soft_nms_only(theirs):
    assert theirs(NMS, *pair(APART), score_threshold=0.5)[0].tolist() == [[0, 1]]
    _, kept, _ = theirs(NMS, *pair(APART), score_threshold=0.5, soft_nms_sigma=0.5)
    assert kept.tolist() == [[0, -1]]


@pytest.mark.parametrize(
    "options",
    [{}, {"top_k": 150, "max_output_size": 60, "force_suppress": True}, {"score_threshold": 0.3}],
)
def test_soft_nms(both, table, options):
    table[..., 1] = np.random.default_rng(2).uniform(-0.1, 1, (2, 300))  # without ties
    peer, own = both(NMS, *all_valid(table), soft_nms_sigma=0.5, **options)
    np.testing.assert_allclose(own[0], peer[0], rtol=1e-5)
    assert_same(peer[1:], own[1:])


def test_its_tensors_go_in_and_come_back(table):
    tvm = pytest.importorskip("tvm", minversion="0.27")
    found = ours.get_valid_counts(tvm.runtime.tensor(table), 0.25)
    taken = [tvm.runtime.from_dlpack(array).numpy() for array in found]
    assert_same(taken, ours.get_valid_counts(table, 0.25))


def test_soft_nms_reorders_ties_and_takes_a_negative_floor(theirs):
    """Row 0 lowers rows 1 and 2 alike, so that row 3 passes them."""
    spans = [(0.9, 2, 6), (0.8, 0, 4), (0.8, 4, 8), (0.79, 20, 21), (-0.5, 30, 31)]
    rows = np.float32([[[0, score, left, 0, right, 1] for score, left, right in spans]])
    _, kept, _ = theirs(NMS, *all_valid(rows), soft_nms_sigma=0.5, score_threshold=-1.0)
    assert kept.tolist() == [[0, 3, 2, 1, 4]]


@pytest.fixture
def batch(scene):
    scores = np.random.default_rng(1).integers(64, size=(2, 3, 300)) / 64
    return scene[0].reshape(2, 300, 4), scores.astype("f")


def test_all_class_is_sized_by_the_cap(both, batch):
    (peer, count), (own, own_count) = both(ALL_CLASS, *batch, **per_class(100, least=0.25))
    assert (len(peer), len(own)) == (2 * 3 * 100, 2 * 3 * 300)
    used = count.item()
    assert_same([peer[:used], count], [own[:used], own_count])
    assert set(peer[used:].flat) == {0} and set(own[used:].flat) == {-1}


def test_output_shape(both, batch):
    peer, own = both(ALL_CLASS, *batch, **per_class(5, output_shape=(32, 3)))
    assert set(peer[0][30:].flat) == {UNWRITTEN}
    peer[0][30:] = -1
    assert_same(peer, own)


def test_all_class_for_tensorflow(both, batch):
    peer, own = both(ALL_CLASS, *batch, **per_class(100, output_format="tensorflow"))
    unused = np.arange(3 * 300) >= peer[2][:, None]
    for array in peer[:2]:
        assert set(array[unused].flat) == {0}
        array[unused] = -1
    assert_same(peer, own)


@pytest.mark.parametrize(
    ("scores", "options", "counts"),
    [
        ([0.9, 0.8], per_class(2), [1, 1]),
        ([0.9, 0.8], per_class(2, iou=0.0), [0, 0]),
        ([0.9, 0.8], per_class(0), [0, 1]),
        ([-0.25, -0.5], per_class(2, least=-9.0), [2, 1]),
        ([-1, -2], per_class(2, least=-9.0), [0, 1]),
    ],
)
def test_all_class_at_the_edges(both, scores, options, counts):
    results = both(ALL_CLASS, np.float32([HALVES]), np.float32([[scores]]), **options)
    assert [count.item() for _, count in results] == counts
