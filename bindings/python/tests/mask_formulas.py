"""The formulas of masks and paste_masks in float64, and scenes to try them on."""

import numpy as np

MARGIN = 1e-3  # a value this close to the threshold may fall on either side


def resampling(places, length):
    """The matrix that samples an axis bilinearly at these places, whose edges are clamped."""
    return np.maximum(0, 1 - abs(np.clip(places, 0, length - 1)[:, None] - np.arange(length)))


def mixed(prototypes, coefficients, boxes, shape, network=None, scale=(1, 1), offset=(0, 0)):
    """One image's values, which are -inf outside the boxes."""
    y, x = map(np.arange, shape)
    rows, columns = (
        resampling(((at + 0.5) * scale[axis] + offset[axis]) * cells / side - 0.5, cells)
        for at, axis, cells, side in zip(
            (y, x), (1, 0), prototypes.shape[1:], network or shape, strict=True
        )
    )
    values = rows @ np.tensordot(coefficients.astype("d"), prototypes, 1) @ columns.T
    x1, y1, x2, y2 = boxes.T[..., None, None]
    inside = (x1 <= x) & (x < x2) & (y1 <= y[:, None]) & (y[:, None] < y2)
    return np.where(inside, values, -np.inf)


def pasting(low, high, growth, cells, pixels):
    """The matrix from a small mask's axis to the image's."""
    centre, half = (low + high) / 2, (high - low) / 2 * growth
    first, last = int(centre - half), int(centre + half)
    at = np.arange(pixels) - first
    length = last - first + 1
    bordered = resampling((at + 0.5) * (cells + 2) / length - 0.5, cells + 2)
    return bordered[:, 1:-1] * ((at >= 0) & (at < length))[:, None]


def pasted(masks, boxes, shape):
    """One image's values."""
    height, width = masks.shape[1:]
    growth = (width + 2) / width  # on both axes
    return np.stack(
        [
            pasting(y1, y2, growth, height, shape[0])
            @ mask
            @ pasting(x1, x2, growth, width, shape[1]).T
            for mask, (x1, y1, x2, y2) in zip(masks, boxes.tolist(), strict=True)
        ]
    )


def on_host(array):
    return array.cpu().numpy() if hasattr(array, "cpu") else np.asarray(array)


def assert_above(found, values, threshold):
    found, values = on_host(found), on_host(values)
    assert found.dtype == bool and found.shape == values.shape
    assert found.any() and not found.all()
    assert (abs(values[found != (values > threshold)] - threshold) < MARGIN).all()


def scattered_boxes(rng, shape, *count):
    """Some reach past the image."""
    size = np.array(shape[::-1])
    low = rng.uniform(-0.1, 0.7, (*count, 2)) * size
    return np.concatenate([low, low + rng.uniform(0.1, 0.6, low.shape) * size], -1).astype("f")


SHAPE = (37, 53)
_RNG = np.random.default_rng(0)
PROTOTYPES = _RNG.normal(size=(2, 5, 12, 16)).astype("f")
COEFFICIENTS = _RNG.normal(size=(2, 6, 5)).astype("f")
SMALL_MASKS = _RNG.random((2, 6, 7, 9), "f")
BOXES = scattered_boxes(_RNG, SHAPE, 2, 6)
