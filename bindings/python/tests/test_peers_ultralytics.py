"""What docs/coming-from.md says of Ultralytics, which is only called: its licence is the AGPL."""

import inspect

import cullkit
import numpy as np
import pytest
import torch
from cullkit.decode import Rows
from ultralytics_support import ultralytics  # noqa: F401 - a fixture

KEYWORDS = {
    "conf_thres": "score_threshold",
    "iou_thres": "iou_threshold",
    "agnostic": "class_agnostic",
    "max_det": "max_detections",
    "max_nms": "max_candidates",
    "classes": "class_filter",
    "multi_label": "multi_label",
    "nc": "num_classes",
}


@pytest.fixture
def theirs(ultralytics):  # noqa: F811
    from ultralytics.utils.nms import non_max_suppression

    return non_max_suppression


@pytest.fixture
def head(scene):
    """[2, 4 + 5, 300] with no tied scores. Whole corners stay exact when shifted by class."""
    corners = scene[0].round().reshape(2, 300, 2, 2)
    scores = np.random.default_rng(1).permutation(3000).reshape(2, 300, 5) / 3000
    columns = [corners.mean(2), corners[:, :, 1] - corners[:, :, 0], scores]
    return torch.from_numpy(np.concatenate(columns, 2)).float().mT.contiguous()


def head_of(*boxes):
    return torch.tensor([boxes], dtype=torch.float32).mT.contiguous()


def rows_of(found):
    columns = [found.boxes, found.scores[..., None], found.classes[..., None], found.extras]
    return [rows[:count] for rows, count in zip(torch.cat(columns, 2), found.counts, strict=True)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"conf_thres": 0.9, "iou_thres": 0.7},
        {"agnostic": True},
        {"max_det": 10},
        {"max_nms": 50},
        {"classes": [1, 3]},
        {"multi_label": True},
        {"nc": 2},
    ],
)
def test_keywords(theirs, head, options):
    rows, indices = theirs(head, return_idxs=True, max_time_img=1e6, **options)
    renamed = {KEYWORDS[name]: value for name, value in options.items()}
    found = cullkit.detect(head, return_extras=True, **renamed)
    assert found.counts.min() > 0
    assert [each.tolist() for each in rows_of(found)] == [each.tolist() for each in rows]
    for own, count, peer in zip(found.indices, found.counts, indices, strict=True):
        assert own[:count].tolist() == peer.tolist()


def test_the_input_is_untouched(theirs, head):
    before = head.clone()
    theirs(head)
    cullkit.detect(head)
    assert torch.equal(head, before)


def test_defaults(theirs):
    peer, own = (inspect.signature(function).parameters for function in (theirs, cullkit.detect))
    for name in ("conf_thres", "iou_thres", "max_det"):
        assert peer[name].default == own[KEYWORDS[name]].default
    assert (peer["max_nms"].default, own["max_candidates"].default) == (30000, None)
    assert "labels" not in peer


def test_predict_uses_another_iou(ultralytics):  # noqa: F811
    model = ultralytics.YOLO("yolo11n.yaml")  # an architecture, so no weights are fetched
    model.predict(torch.zeros(1, 3, 32, 32), device="cpu", verbose=False)
    assert (model.predictor.args.conf, model.predictor.args.iou) == (0.25, 0.7)


def test_no_classes_means_all(theirs, head):
    assert torch.equal(theirs(head, nc=0)[0], theirs(head, nc=5)[0])
    with pytest.raises(cullkit.ArgumentError, match="num_classes"):
        cullkit.detect(head, num_classes=0)


@pytest.mark.parametrize(
    ("boxes", "options", "counts"),
    [
        pytest.param([[7685, 7685, 2, 2, 0.9, 0], [5, 5, 2, 2, 0, 0.8]], {}, (1, 2), id="max_wh"),
        pytest.param([[0, 0, 1e-4, 1e-4, 0, 0.9]] * 2, {}, (2, 1), id="rounding"),
        pytest.param([[5, 5, -2, 2, 0.9]] * 2, {}, (2, 1), id="negative size"),
        pytest.param([[5, 5, 2, 2, 0.9, np.nan]], {}, (0, 1), id="NaN beside a score"),
        pytest.param([[5, 1, 10, 2, 0.9], [2, 1, 3, 2, 0.8]], {"iou_thres": 0.3}, (1, 2), id="0.3"),
    ],
)
def test_counts_that_differ(theirs, boxes, options, counts):
    renamed = {KEYWORDS[name]: value for name, value in options.items()}
    own = cullkit.detect(head_of(*boxes), **renamed).counts.item()
    assert (len(theirs(head_of(*boxes), **options)[0]), own) == counts


def test_ties_at_the_cap_on_candidates(theirs):
    tied = head_of(*([5 * i, 5, 2, 2, 0.9] for i in range(100)))
    _, (kept,) = theirs(tied, max_nms=5, return_idxs=True)
    assert len(kept) == 5 and kept.tolist() != [0, 1, 2, 3, 4]
    assert cullkit.detect(tied, max_candidates=5).indices[0, :6].tolist() == [0, 1, 2, 3, 4, -1]


def test_the_time_limit(theirs, head):
    first, second = theirs(head, max_time_img=-1e6)  # a limit that has passed, on any machine
    assert len(first) > 0 and len(second) == 0


def test_finished_rows(theirs):
    rows = torch.tensor([[[0, 0, 2, 2, 0.9, 1]] * 3])
    assert torch.equal(theirs(rows)[0], rows[0])
    longer = torch.cat([rows, rows[..., :1]], 2)
    found = cullkit.detect(longer, decode=Rows(), iou_threshold=None, return_extras=True)
    assert torch.equal(theirs(longer, end2end=True)[0], longer[0])
    assert torch.equal(rows_of(found)[0], longer[0])
    assert cullkit.detect(head_of(*[[5, 5, 2, 2, 0.9]] * 6), num_classes=1).counts.item() == 1


def test_rotated(theirs, head):
    angles = torch.linspace(-1, 2, head.shape[2]).expand(2, 1, -1)
    head = torch.cat([head, angles], 1)
    _, indices = theirs(head, nc=5, rotated=True, return_idxs=True, max_time_img=1e6)
    found = cullkit.detect(head, box_format="cxcywhr", metric="probiou", suppression="fast")
    assert [image.indices.tolist() for image in found] == [each.tolist() for each in indices]
    assert found.counts.min() > 40 and found.counts.max() < 200


def test_rotated_boxes_are_polygons_by_default(theirs):
    def counts(threshold, *boxes):
        head = head_of(*boxes)
        own = cullkit.detect(head, box_format="cxcywhr", iou_threshold=threshold)
        return len(theirs(head, iou_thres=threshold, nc=1, rotated=True)[0]), own.counts.item()

    # The third square overlaps only the second, which the first drops.
    chain = [[x, 0, 10, 10, 0.9 - x / 100, 0] for x in (0, 2, 4)]
    assert counts(0.6, *chain[::2]) == (2, 2) and counts(0.6, *chain) == (1, 2)
    # A square has the same Gaussian at any angle, but these two have an IoU of 0.71.
    assert counts(0.9, [0, 0, 10, 10, 0.9, 0], [0, 0, 10, 10, 0.8, np.pi / 4]) == (1, 2)
