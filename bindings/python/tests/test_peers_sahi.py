"""What docs/coming-from.md says of SAHI."""

import inspect

import cullkit
import numpy as np
import pytest


@pytest.fixture(params=["numpy", "torchvision"])
def backend(request):
    pytest.importorskip("sahi", minversion="0.12")
    from sahi.postprocess import backends

    before = backends.get_postprocess_backend()
    backends.set_postprocess_backend(request.param)
    yield request.param
    backends.set_postprocess_backend(before)


@pytest.fixture
def combine(backend):
    return pytest.importorskip("sahi.postprocess.combine")


@pytest.fixture
def rows(scene):
    """Corners, a score with no ties, and a class."""
    scores = np.random.default_rng(1).permutation(600) / 600
    return np.column_stack([scene[0], scores, np.arange(600) % 3]).astype("f")


def ours(rows, metric="IOU", threshold=0.5, **options):
    boxes, scores = rows[:, :4], rows[:, 4]
    return cullkit.nms(
        boxes, scores, threshold, metric=metric.lower(), iou_inclusive=True, **options
    )


@pytest.mark.parametrize("metric", ["IOU", "IOS"])
def test_nms(combine, rows, metric):
    assert combine.nms(rows, metric, 0.5) == ours(rows, metric).tolist()
    assert combine.batched_nms(rows, metric, 0.5) == ours(rows, metric, classes=rows[:, 5]).tolist()


@pytest.mark.parametrize("metric", ["IOU", "IOS"])
@pytest.mark.parametrize("name", ["greedy_nmm", "batched_greedy_nmm"])
def test_greedy_nmm(combine, rows, metric, name):
    classes = rows[:, 5] if name.startswith("batched") else None
    kept, suppressors = ours(rows, metric, classes=classes, return_suppressors=True)
    groups = getattr(combine, name)(rows, metric, 0.5)
    assert {best: sorted([best, *others]) for best, others in groups.items()} == {
        best: np.flatnonzero(suppressors == best).tolist() for best in kept
    }


def test_sliced_prediction_merges_by_ios_within_a_class():
    predict = pytest.importorskip("sahi.predict")
    parameters = inspect.signature(predict.get_sliced_prediction).parameters
    names = ["type", "match_metric", "match_threshold", "class_agnostic"]
    defaults = [parameters[f"postprocess_{name}"].default for name in names]
    assert defaults == ["GREEDYNMM", "IOS", 0.5, False]


def test_nmm_follows_chains(combine):
    chain = np.float32([[x, 0, x + 10, 10, 0.9 - x / 100, 0] for x in (0, 2, 4)])
    assert combine.nmm(chain, "IOU", 0.5) == {0: [1, 2]} and ours(chain).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("pair", "by_backend", "own"),
    [
        pytest.param([[0, 0, 2, 1, 0.9], [0, 0, 1, 1, 0.8]], ([0], [0, 1]), [0], id="equal IoU"),
        pytest.param([[1, 0, 9, 9, 0.9], [0, 0, 8, 9, 0.9]], ([1], [0]), [0], id="tie"),
        pytest.param([[2, 2, 0, 0, 0.9], [2, 2, 0, 0, 0.8]], ([0, 1], [0, 1]), [0], id="flipped"),
    ],
)
def test_differences(combine, backend, pair, by_backend, own):
    rows = np.float32([[*row, 0] for row in pair])
    assert combine.nms(rows, "IOU", 0.5) == by_backend[backend == "torchvision"]
    assert ours(rows).tolist() == own


def test_a_threshold_of_zero(combine):
    apart = np.float32([[0, 0, 1, 1, 0.9, 0], [5, 5, 6, 6, 0.8, 0]])
    assert combine.nms(apart, "IOU", 0.0) == [0] and ours(apart, threshold=0).tolist() == [0, 1]


def test_a_nan_score(combine):
    apart = np.float32([[0, 0, 1, 1, 0.9, 0], [5, 5, 6, 6, np.nan, 0]])
    assert sorted(combine.nms(apart, "IOU", 0.5)) == [0, 1] and ours(apart).tolist() == [0]
