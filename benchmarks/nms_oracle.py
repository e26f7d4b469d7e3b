"""Sequential NMS in NumPy, which checks the benchmarks' results."""

from typing import Any

import cullkit
import numpy as np
from numpy.typing import NDArray
from scenes import Scene


def greedy(
    scene: Scene, threshold: float, score_threshold: float | None, most: int | None
) -> list[int]:
    """For finite boxes with ordered corners."""
    # With the boxes in order of x1, all that a box can touch is in one slice.
    by_x = np.argsort(scene.boxes[:, 0])
    x1, y1, x2, y2 = scene.boxes[by_x].T.copy()
    starts = np.asarray(np.searchsorted(np.maximum.accumulate(x2), x1))
    ends = np.asarray(np.searchsorted(x1, x2))
    classes = np.zeros(len(by_x)) if scene.classes is None else scene.classes[by_x]
    areas = (x2 - x1) * (y2 - y1)
    place = np.argsort(by_x)
    alive = (
        np.full(len(by_x), True)
        if score_threshold is None
        else scene.scores[by_x] > score_threshold
    )

    kept: list[int] = []
    for index in np.argsort(-scene.scores, kind="stable").tolist():
        i = place[index]
        if len(kept) == most:
            break
        if not alive[i]:
            continue
        kept.append(index)
        span = slice(starts[i], ends[i])
        near = starts[i] + np.flatnonzero((y1[span] < y2[i]) & (y2[span] > y1[i]))
        width = (np.minimum(x2[near], x2[i]) - np.maximum(x1[near], x1[i])).clip(0)
        inter = width * (np.minimum(y2[near], y2[i]) - np.maximum(y1[near], y1[i]))
        iou = inter / ((areas[near] + areas[i]) - inter)
        alive[near[(iou > threshold) & (classes[near] == classes[i])]] = False
    return kept


def greedy_by_overlaps(
    boxes: NDArray[Any],
    upright: Scene,
    threshold: float,
    suppression: str = "greedy",
    **measure: Any,
) -> list[int]:
    """Checks the search and the order. It trusts cullkit's overlaps, which the tests check.

    Each box lies within the circle around its upright twin.
    """
    by_x = np.argsort(upright.boxes[:, ::2].sum(1))
    low, high = np.split(upright.boxes[by_x], 2, axis=1)
    (x, y), radii = (low + high).T / 2, np.hypot(*(high - low).T) / 2 + 1
    starts, ends = (np.asarray(np.searchsorted(x, x + 2 * side * radii.max())) for side in (-1, 1))
    alive = np.full(len(boxes), True)
    place = np.argsort(by_x)
    kept = []
    for index in np.argsort(-upright.scores, kind="stable").tolist():
        if alive[index]:
            kept.append(index)
        if alive[index] or suppression == "fast":
            i = place[index]
            span = slice(starts[i], ends[i])
            near = by_x[span][np.abs(y[span] - y[i]) < radii[span] + radii[i]]
            overlaps = cullkit.box_overlap(boxes[index, None], boxes[near], **measure)[0]
            alive[near[overlaps > threshold]] = False
    return kept


def soft(boxes: NDArray[Any], scores: NDArray[Any], decay: str, count: int) -> list[float]:
    """The first scores that Soft-NMS keeps, with cullkit's default options."""
    x1, y1, x2, y2 = boxes.T.copy()
    areas, scores = (x2 - x1) * (y2 - y1), scores.copy()
    kept = []
    for _ in range(count):
        i = scores.argmax()
        kept.append(float(scores[i]))
        scores[i] = 0
        near = np.flatnonzero((x1 < x2[i]) & (x2 > x1[i]) & (y1 < y2[i]) & (y2 > y1[i]))
        width = np.minimum(x2[near], x2[i]) - np.maximum(x1[near], x1[i])
        inter = width * (np.minimum(y2[near], y2[i]) - np.maximum(y1[near], y1[i]))
        iou = inter / ((areas[near] + areas[i]) - inter)
        scores[near] *= np.exp(-iou * iou / 0.5) if decay == "gaussian" else 1 - iou * (iou > 0.3)
    return kept
