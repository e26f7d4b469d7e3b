"""What detect and its decodes refuse, in the words of the Python arguments."""

import cullkit
import numpy as np
import pytest
from cullkit.decode import Anchors, Deltas, Distances, Grid, Rows
from heads import SIZES, STRIDES, random_levels

HEAD, BOXES = random_levels(6), random_levels(4)
BYTES = [level.astype("int8") for level in HEAD]
FLAT = np.zeros((2, 6, 30), "f")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"head": HEAD * 5}, "head: expected at most 8 levels, got 10"),
        ({"head": [HEAD[0], BOXES[1]]}, r"head\[1\]: expected 6 channels"),
        ({"head": [HEAD[0], HEAD[1][:1]]}, r"head\[1\]: expected 2 images like head\[0\]"),
        ({"head": [HEAD[0], "text"]}, r"head\[1\]: expected an array"),
        ({"head": BYTES}, r"head\[0\]: .* without a quantization"),
        ({"boxes": BOXES[:1]}, "boxes: expected 2 levels like head"),
        ({"boxes": BOXES[::-1]}, r"boxes\[0\]: expected 4 x 6 cells like head"),
        ({"objectness": HEAD}, r"objectness\[0\]: expected one channel"),
        ({"extras": FLAT[..., 1:]}, "extras: expected 2 levels"),
        ({"decode": "dfl"}, "decode: expected an object"),
        ({"decode": 8}, "decode: expected an object"),
        ({"decode": Rows}, "decode: expected an object"),
        ({"decode": Grid(8)}, "decode: strides: .* 2 levels of head"),
        ({"decode": Grid((16, 8))}, "decode: strides: .* levels of head, .* reverse"),
        ({"decode": Grid((8, np.inf))}, "decode: strides: expected positive"),
        ({"decode": Grid(STRIDES), "head": FLAT}, "decode: shape: expected the network's shape"),
        ({"decode": Grid(STRIDES, shape=(64, 64))}, "decode: strides: .* do not fit head"),
        ({"decode": Distances(STRIDES, 2**40)}, "decode: bins: expected a smaller"),
        ({"decode": Distances(STRIDES, angle="yolov8")}, "decode: angle: expected a rotated"),
        ({"decode": Distances(STRIDES, keypoints="yolov8")}, "decode: keypoints: expected a count"),
        ({"decode": Anchors(STRIDES, SIZES[:1])}, r"decode: anchors: expected shape \[2, A, 2\]"),
        ({"decode": Anchors(STRIDES, [[1, 2], [3]])}, "decode: anchors: the rows differ"),
        ({"decode": Anchors(STRIDES, None)}, "decode: anchors: expected a number"),
        ({"decode": Deltas(np.zeros((7, 4)))}, "decode: anchors: .* each box of head"),
        ({"decode": Deltas([]), "class_filter": [0]}, "decode: anchors: expected shape"),
        ({"decode": Rows(), "head": FLAT, "class_filter": [2**40]}, "class_filter: expected ids"),
        ({"decode": Rows(), "head": FLAT, "softmax": True}, "softmax: expected none"),
        ({"quantization": (0.5, 0)}, "quantization: .* only with int8"),
        ({"head": BYTES, "quantization": 0.5}, r"quantization: expected \(scale, zero_point\)"),
        ({"head": BYTES, "quantization": (0, 0)}, "quantization: expected a positive scale"),
        ({"head": BYTES, "quantization": [(1, 0), (0, 0)]}, "quantization: expected a positive"),
        ({"head": BYTES, "quantization": (1, 0.5)}, "quantization: expected an integer"),
        ({"head": BYTES, "quantization": (1, 2**32)}, "quantization: expected a smaller"),
        ({"head": BYTES, "quantization": [(1, 0)] * 3}, "quantization: .* each of the 2 arrays"),
        ({"head": BYTES, "quantization": [(1, 0), None]}, r"quantization: .* pair for head\[1\]"),
        ({"head": BYTES, "quantization": [None]}, "quantization: .* each of 2 arrays"),
        ({"keypoints": 17}, r"keypoints: expected \(a positive count"),
        ({"keypoints": (0, 0)}, r"keypoints: expected \(a positive count"),
        ({"keypoints": (1, 4)}, "keypoints: expected keypoints of 2 or 3"),
        ({"keypoints": (17, 3)}, "keypoints: expected 51 extra channels"),
        ({"score_threshold": [0.5]}, r"score_threshold: expected shape \[2\]"),
        ({"score_threshold": [0.5, np.nan]}, "score_threshold: .* NaN"),
        ({"score_threshold": np.float32([0.5, np.nan])}, "score_threshold: .* NaN"),
        ({"score_threshold": [0.5, None]}, "score_threshold: expected a number"),
        ({"iou_threshold": None, "suppression": "fast"}, "iou_threshold: .* suppression='fast'"),
        ({"suppression": "none"}, "suppression: expected 'greedy' or 'fast'"),
        ({"metric": "probiou"}, "metric: "),
        ({"background_class": "first"}, "background_class: "),
        ({"sigmoid": True, "softmax": True}, "sigmoid, softmax: "),
        ({"min_size": -1}, "min_size: "),
        ({"max_per_level": -1}, "max_per_level: "),
        ({"max_per_level": 0, "max_per_class": 2}, "max_per_level, max_per_class: "),
        ({"caps_first": True}, "caps_first: "),
        ({"clip_first": True}, "clip_first: "),
        ({"box_format": "cxcywhr", "clip": (9, 9)}, "clip: expected none for rotated"),
    ],
)
def test_a_call(options, words):
    with pytest.raises(cullkit.Error, match=f"^{words}"):
        cullkit.detect(**{"head": HEAD} | options)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: Grid((8, 0)), "strides"),
        (lambda: Grid([]), "strides"),
        (lambda: Grid([8] * 9), "strides"),
        (lambda: Grid("8"), "strides"),
        (lambda: Grid(8, shape=640), "shape"),
        (lambda: Grid(8, shape=(0, 0)), "shape"),
        (lambda: Distances(8, 0), "bins"),
        (lambda: Distances(8, angle="degrees"), "angle"),
        (lambda: Distances(8, keypoints=(17, 3)), "keypoints"),
        (lambda: Deltas([], (0, 0, 0, 0)), "weights"),
        (lambda: Deltas([], (1, 1)), "weights"),
    ],
)
def test_a_decode(make, name):
    with pytest.raises(cullkit.Error, match=f"^decode: {name}: expected"):
        make()


def test_the_warning_of_finished_rows_names_their_decode():
    cullkit._call.forget_plans()
    with pytest.warns(cullkit.InputWarning, match=r"decode=cullkit\.decode\.Rows\(\)"):
        cullkit.detect(np.zeros((1, 300, 6), "f"))
