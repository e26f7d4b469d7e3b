"""peaks, against max pooling and a stable sort in PyTorch."""

import cullkit
import numpy as np
import pytest
import torch
from results import listed

HEAT = (np.random.default_rng(0).integers(64, size=(2, 3, 9, 11)) / 64).astype("f")


def pooled_and_sorted(k, kernel, threshold):
    heat = torch.tensor(HEAT)
    is_peak = heat == torch.nn.functional.max_pool2d(heat, kernel, 1, kernel // 2)
    marked = torch.where(is_peak & (heat > threshold), heat, -1).flatten(1)
    scores, indices = torch.nn.functional.pad(marked, (0, k), value=-1).sort(
        descending=True, stable=True
    )
    used = scores[:, :k] >= 0
    return scores[:, :k] * used, torch.where(used, indices[:, :k], -1), used.sum(1)


@pytest.mark.parametrize("kernel", [1, 3, 5])
@pytest.mark.parametrize(("k", "threshold"), [(0, None), (7, None), (400, None), (40, 0.9375)])
def test_peaks_equal_their_windows_maximum(put, k, kernel, threshold):
    found = cullkit.peaks(put(HEAT), k, kernel, score_threshold=threshold)
    assert listed(found) == listed(pooled_and_sorted(k, kernel, threshold or -1))


def test_types_and_no_cap():
    scores, indices, counts = cullkit.peaks(HEAT.astype("e"), None, index_dtype="int32")
    assert (scores.dtype, indices.dtype, counts.dtype) == ("f", "i", "i")
    assert scores.shape == (2, 297) and cullkit.peaks(HEAT.astype("d"), 1)[0].dtype == "d"


@pytest.mark.parametrize(
    "change", [{"heat": HEAT[0]}, {"k": -1}, {"kernel": 2}, {"score_threshold": np.nan}]
)
def test_bad_input(change):
    with pytest.raises(cullkit.ArgumentError, match=f"^{next(iter(change))}: expected"):
        cullkit.peaks(**{"heat": HEAT, "k": 5} | change)
