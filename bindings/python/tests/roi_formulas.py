"""RoIAlign's formula in float64, sample by sample, and a scene to try it on."""

import math

import numpy as np
from mask_formulas import resampling, scattered_boxes


def sample_weights(low, high, bins, cells, ratio, aligned):
    """[bins, samples, cells] for one axis of a region, whose ends are in cells."""
    size = high - low if aligned else max(high - low, 1)
    samples = ratio if ratio > 0 else max(math.ceil(size / bins), 0)
    steps = (np.arange(bins * samples) + 0.5) / max(bins * samples, 1)
    places = low - 0.5 * aligned + size * steps
    weights = resampling(places, cells) * ((places >= -1) & (places <= cells))[:, None]
    return weights.reshape(bins, samples, cells)


def region_weights(box, size, cells, scale, ratio, aligned):
    x1, y1, x2, y2 = np.float64(box) * scale
    return [
        sample_weights(*ends, bins, length, ratio, aligned)
        for ends, bins, length in zip(((y1, y2), (x1, x2)), size, cells, strict=True)
    ]


def mean(weights):
    return weights.sum(1) / max(weights.shape[1], 1)


def averaged(x, rois, size, scale=1, ratio=-1, aligned=False):
    results = []
    for image, *box in rois:
        rows, columns = map(mean, region_weights(box, size, x.shape[2:], scale, ratio, aligned))
        results.append(rows @ x[int(image)] @ columns.T)
    return np.stack(results)


def spread(grad, rois, shape, scale=1, ratio=-1, aligned=False):
    result = np.zeros(shape)
    for own, (image, *box) in zip(grad, rois, strict=True):
        weights = region_weights(box, grad.shape[2:], shape[2:], scale, ratio, aligned)
        result[int(image)] += mean(weights[0]).T @ own @ mean(weights[1])
    return result


def highest_term(x, rois, size, scale=1, ratio=-1, aligned=False):
    """Counts cells without weight too, so it holds only for a map with no negative value."""
    results = []
    for image, *box in rois:
        weights = region_weights(box, size, x.shape[2:], scale, ratio, aligned)
        rows, columns = (each.max(1, initial=0) for each in weights)
        results.append(np.einsum("iy,jx,cyx->cijyx", rows, columns, x[int(image)]).max((3, 4)))
    return np.stack(results)


_RNG = np.random.default_rng(0)
SCALES = [1 / 4, 1 / 8, 1 / 16]
LEVELS = [_RNG.normal(size=(3, 5, 48 >> level, 64 >> level)).astype("f") for level in (1, 2, 3)]
X = LEVELS[0]
IMAGE_SHAPE = (96, 128)
IMAGES = np.repeat([0, 2], [5, 7])  # the second image has no region
BOXES = scattered_boxes(_RNG, IMAGE_SHAPE, 12)
BOXES[0], BOXES[7] = (40, 30, 41.5, 32), (-30, -20, 150, 111)
ROIS = np.hstack([IMAGES[:, None].astype("f"), BOXES])
BY_IMAGE = [BOXES[image == IMAGES] for image in range(3)]
GRADIENT = _RNG.normal(size=(12, 5, 3, 4)).astype("f")
SIZE = GRADIENT.shape[2:]
CANONICAL = {"canonical_size": 40, "canonical_level": 3}
