"""Seeded inputs, as NumPy arrays."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Scene(NamedTuple):
    boxes: NDArray[Any]
    scores: NDArray[Any]
    classes: NDArray[Any] | None = None


class Unavailable(Exception):
    """A scene's data is not on this machine."""


def clustered(
    n: int,
    per_object: int,
    side: float,
    classes: int = 0,
    seed: int = 0,
    widths: tuple[float, float] = (16, 200),
) -> Scene:
    """Boxes jittered around objects of about those widths, as a detector gives them."""
    rng = np.random.default_rng(seed)
    objects = max(1, n // per_object)
    centres = rng.uniform(0, side, (objects, 2))
    scales = np.exp(rng.uniform(np.log(widths[0]), np.log(widths[1]), (objects, 1)))
    sizes = scales * rng.uniform(0.6, 1.4, (objects, 2))
    owner = rng.integers(objects, size=n)
    centre = centres[owner] + rng.normal(0, 0.08, (n, 2)) * sizes[owner]
    half = sizes[owner] * np.exp(rng.normal(0, 0.12, (n, 2))) / 2
    boxes = np.hstack([centre - half, centre + half]).astype("f")
    return Scene(boxes, rng.random(n, dtype="f"), owner % classes if classes else None)


def with_objects(n: int, per_object: int, side: float) -> Scene:
    """`clustered`, with each box's object as its class."""
    return clustered(n, per_object, side, classes=n)


def rotated(scene: Scene) -> NDArray[Any]:
    """Turns the boxes of each object by an angle of its own, give or take 0.1 radians."""
    rng = np.random.default_rng(1)
    low, high = np.split(scene.boxes, 2, axis=1)
    angles = rng.uniform(0, np.pi, len(low))[scene.classes] + rng.normal(0, 0.1, len(low))
    return np.column_stack([(low + high) / 2, high - low, angles]).astype("f")


def solid(scene: Scene) -> NDArray[Any]:
    """Makes boxes about as deep as they are wide, with each object's in a slab 500 deep."""
    rng = np.random.default_rng(1)
    low, high = np.split(scene.boxes, 2, axis=1)
    depths = (high - low).mean(1) * np.exp(rng.normal(0, 0.12, len(low)))
    centres = rng.uniform(0, 500, len(low))[scene.classes] + rng.normal(0, 0.08, len(low)) * depths
    return np.column_stack([low, centres - depths / 2, high, centres + depths / 2]).astype("f")


def chain(n: int) -> Scene:
    """At IoU 0.5 each box drops only the next, so every decision waits for the one before."""
    boxes = np.arange(n, dtype="f")[:, None] * np.array([2, 0, 2, 0], "f") + np.array(
        [0, 0, 8, 8], "f"
    )
    return Scene(boxes, np.linspace(1, 0.1, n, dtype="f"))


def faces(image: int | slice) -> Scene:
    """A face detector's raw output: 17,640 boxes an image, with many tied scores."""
    if "CULLKIT_DATA" not in os.environ:
        raise Unavailable("CULLKIT_DATA is not set")
    folder = Path(os.environ["CULLKIT_DATA"])
    return Scene(*(np.load(folder / f"faces_{part}.npy")[image] for part in ("boxes", "scores")))


def batch(images: int, n: int, per_object: int, side: float) -> Scene:
    scenes = [clustered(n, per_object, side, seed=seed) for seed in range(images)]
    return Scene(np.stack([s.boxes for s in scenes]), np.stack([s.scores for s in scenes]))


def class_scores(
    images: int, n: int, classes: int, side: float = 640
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Corners [B, N, 4] and scores [B, C, N]: a low floor, and 15 boxes on each of 40 objects."""
    rng = np.random.default_rng(0)
    scores = (1 / (1 + np.exp(-rng.normal(-11, 2, (images, classes, n))))).astype("f")
    scenes = [clustered(n, 15, side, classes=n, seed=seed) for seed in range(images)]
    for own, (_, _, objects) in zip(scores, scenes, strict=True):
        assert objects is not None
        seen = np.flatnonzero(objects < 40)
        own[objects[seen] % classes, seen] = rng.beta(2, 2, len(seen))
    return np.stack([scene.boxes for scene in scenes]), scores


def yolo_head(images: int) -> NDArray[Any]:
    """[B, 4 + 80, 8400], with boxes as centre and size."""
    corners, scores = class_scores(images, 8400, 80)
    low, high = np.split(corners.transpose(0, 2, 1), 2, axis=1)
    return np.ascontiguousarray(np.concatenate([(low + high) / 2, high - low, scores], axis=1))
