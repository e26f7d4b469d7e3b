"""Seeded levels, and decoders in NumPy to compare with. A decoder gives [B, N, K]."""

import cullkit
import numpy as np

STRIDES, SHAPE, CELLS = (8, 16), (32, 48), [(4, 6), (2, 3)]
SIZES = np.float32([[[6, 9], [12, 7], [9, 9]], [[15, 20], [30, 18], [22, 25]]])


def random_levels(channels, seed=0, images=2):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=(images, channels, *cells)).astype("f") for cells in CELLS]


def random_anchors(*shape):
    corners = np.random.default_rng(9).uniform(0, 40, (*shape, 2))
    return np.concatenate([corners, corners + (8, 12)], -1).astype("f")


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def rows_of(levels, anchors=1, anchors_last=False):
    """[B, N, channels], in the order in which boxes are numbered."""
    order = (0, 3, 1, 2) if anchors_last else (0, 1, 3, 2)
    grouped = [level.reshape(len(level), anchors, -1, level[0, 0].size) for level in levels]
    return np.concatenate(
        [each.transpose(order).reshape(len(each), -1, each.shape[2]) for each in grouped], 1
    )


def cells_and_strides(anchors=1):
    """[N, 2] and [N, 1]."""
    table = np.float32(
        [
            (column, row, stride)
            for stride, size in zip(STRIDES, CELLS, strict=True)
            for _, row, column in np.ndindex(anchors, *size)
        ]
    )
    return table[:, :2], table[:, 2:]


def corners(centres, sizes):
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], -1)


def from_distances(rows, bins):
    cells, strides = cells_and_strides()
    sides = softmax(rows.reshape(*rows.shape[:2], 4, bins)) @ np.arange(bins, dtype="f")
    return (np.tile(cells, 2) + 0.5 + sides * np.float32([-1, -1, 1, 1])) * strides


def from_grid(rows):
    cells, strides = cells_and_strides()
    return corners((cells + rows[..., :2]) * strides, np.exp(rows[..., 2:4]) * strides)


def from_anchors(rows):
    cells, strides = cells_and_strides(3)
    sizes = np.concatenate([SIZES[n].repeat(h * w, 0) for n, (h, w) in enumerate(CELLS)])
    doubled = 2 * sigmoid(rows[..., :4])
    return corners((cells + doubled[..., :2] - 0.5) * strides, doubled[..., 2:] ** 2 * sizes)


def from_deltas(rows, anchors, weights):
    deltas, sizes = rows / np.float32(weights), anchors[..., 2:] - anchors[..., :2]
    centres = anchors[..., :2] + sizes * (0.5 + deltas[..., :2])
    return corners(centres, sizes * np.exp(deltas[..., 2:]))


def detect_decoded(scores, boxes, **options):
    usual = {"layout": "channels_last", "box_format": "xyxy"}
    return cullkit.detect(scores, boxes=boxes, **usual | options)


def assert_alike(found, expected):
    assert min(expected.counts.tolist()) > 1
    for field in ("counts", "indices", "classes"):
        assert getattr(found, field).tolist() == getattr(expected, field).tolist()
    for field in ("boxes", "scores"):
        values = getattr(found, field).tolist(), getattr(expected, field).tolist()
        np.testing.assert_allclose(*values, rtol=1e-5, atol=1e-4)


def gathered(rows, found):
    """Each detection's row, and zeros as padding."""
    indices = np.array(found.indices.tolist())
    return rows[np.arange(len(rows))[:, None], indices] * (indices >= 0)[..., None]
