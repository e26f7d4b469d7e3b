"""Sequential greedy NMS in NumPy, which checks the benchmarks' results."""

import numpy as np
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
