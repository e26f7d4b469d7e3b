"""What a head's numbers say of a box, for the `decode` of `cullkit.detect`.

A cell is (column, row), and a stride is its level's, in pixels. `shape` is the network's (height,
width), which a head without rows and columns needs. Strides, weights and a shape may be lists or
arrays. They are read when the object is made, which waits for an array on a GPU.

Anchors are read at each call. An array on the call's device is used where it lies, and lists or an
array on the host go to a GPU with the call, without a wait.
"""

import dataclasses
from typing import Any

from . import _raw
from ._arguments import flag, integer, number, one_of
from ._declaration import Fields
from ._errors import ArgumentError
from ._frameworks import tolist

__all__ = ["Anchors", "Decode", "Deltas", "Distances", "Grid", "Rows"]

_angle = one_of({"radians": _raw.CULL_ANGLE_RADIANS, "yolov8": _raw.CULL_ANGLE_YOLOV8})
_keypoints = one_of(
    {
        "pixels": _raw.CULL_KEYPOINTS_PIXELS,
        "yolov8": _raw.CULL_KEYPOINTS_YOLOV8,
        "yolo26": _raw.CULL_KEYPOINTS_YOLO26,
    }
)


def _entries(given: Any, name: str) -> Any:
    if isinstance(given, (list, tuple)):
        return given
    values = given if isinstance(given, (int, float)) else tolist(given, name)
    return values if isinstance(values, list) else [values]


def _positive(given: Any, name: str, fewest: int, most: int) -> tuple[float, ...]:
    """C would take a 0 for the end of the list."""
    values = tuple([number(value, name) for value in _entries(given, name)])
    if not fewest <= len(values) <= most or not min(values) > 0:
        count = most if fewest == most else f"{fewest} to {most}"
        raise ArgumentError(f"{name}: expected {count} positive numbers, got {list(values)}")
    return values


def _strides(given: Any) -> tuple[float, ...]:
    return _positive(given, "decode: strides", 1, _raw.CULL_MAX_LEVELS)


def _shape(given: Any) -> tuple[int, ...] | None:
    if given is None:
        return None
    name = "decode: shape"
    sides = tuple([integer(side, name) for side in _entries(given, name)])
    if len(sides) != 2 or min(sides) < 1:
        raise ArgumentError(f"{name}: expected a positive (height, width), got {list(sides)}")
    return sides


def _grid_fields(kind: int, strides: tuple[float, ...], shape: tuple[int, ...] | None) -> Fields:
    height, width = shape or (0, 0)
    return {"decode": kind, "strides": strides, "network_height": height, "network_width": width}


class Decode:
    """The base of the classes here. To change an attribute, make a new object."""

    def _fields(self) -> Fields:
        """Of `cull_detect_options`."""
        raise NotImplementedError


@dataclasses.dataclass(init=False)
class Distances(Decode):
    """Left, top, right and bottom of the cell's centre, in strides: YOLOv6 to 26, FCOS, NanoDet.

    Args:
        bins: Each side has this many channels, and is the mean bin under their softmax.
        angle: Of a rotated box with a in its channel: "radians" is a, and "yolov8" is
            (sigmoid(a) - 0.25) * pi.
        keypoints: "pixels" takes them as they are. "yolov8" puts one at (cell + 2 * xy) * stride,
            and "yolo26" at (cell + 0.5 + xy) * stride; both take the sigmoid of a confidence.
    """

    strides: tuple[float, ...]
    bins: int
    shape: tuple[int, ...] | None
    angle: str
    keypoints: str

    def __init__(
        self,
        strides: Any,
        bins: int = 1,
        *,
        shape: Any = None,
        angle: str = "radians",
        keypoints: str = "pixels",
    ) -> None:
        self.strides, self.shape = _strides(strides), _shape(shape)
        self.bins, self.angle, self.keypoints = integer(bins, "decode: bins"), angle, keypoints
        if self.bins < 1:
            raise ArgumentError(f"decode: bins: expected 1 or more, got {bins}")
        self._fields()  # refuses an unknown angle or keypoints

    def _fields(self) -> Fields:
        fields = _grid_fields(_raw.CULL_DECODE_DISTANCES, self.strides, self.shape)
        fields["bins"] = self.bins
        fields["angle_coding"] = _angle(self.angle, "decode: angle")
        fields["keypoint_coding"] = _keypoints(self.keypoints, "decode: keypoints")
        return fields


@dataclasses.dataclass(init=False)
class Grid(Decode):
    """The centre is (cell + xy) * stride, and the size exp(wh) * stride: YOLOX."""

    strides: tuple[float, ...]
    shape: tuple[int, ...] | None

    def __init__(self, strides: Any, *, shape: Any = None) -> None:
        self.strides, self.shape = _strides(strides), _shape(shape)

    def _fields(self) -> Fields:
        return _grid_fields(_raw.CULL_DECODE_GRID, self.strides, self.shape)


@dataclasses.dataclass(init=False, eq=False)
class Anchors(Decode):
    """Boxes near anchors of given sizes: YOLOv5 and v7.

    The centre is (cell + 2 * sigmoid(xy) - 0.5) * stride, and the size is the anchor's times the
    square of 2 * sigmoid(wh).

    Args:
        anchors: [levels, A, 2] or [levels, 2 * A] widths and heights, in pixels. A level has a
            group of channels for each of its A anchors.
    """

    strides: tuple[float, ...]
    anchors: Any
    shape: tuple[int, ...] | None

    def __init__(self, strides: Any, anchors: Any, *, shape: Any = None) -> None:
        self.strides, self.anchors, self.shape = _strides(strides), anchors, _shape(shape)

    def _fields(self) -> Fields:
        return _grid_fields(_raw.CULL_DECODE_ANCHORS, self.strides, self.shape)


@dataclasses.dataclass(init=False, eq=False)
class Deltas(Decode):
    """Changes to an anchor's centre and size, as by torchvision's BoxCoder: SSD, RetinaNet, R-CNN.

    Args:
        anchors: [N, 4] or [B, N, 4] corners, one for each box.
        weights: Divide the deltas of x, y, width and height.
        anchors_last: A level's boxes are numbered by row, column and then anchor, as torchvision's
            anchors are. By default the anchor comes first.
    """

    anchors: Any
    weights: tuple[float, ...]
    anchors_last: bool

    def __init__(
        self, anchors: Any, weights: Any = (1, 1, 1, 1), *, anchors_last: bool = False
    ) -> None:
        self.anchors, self.weights = anchors, _positive(weights, "decode: weights", 4, 4)
        self.anchors_last = flag(anchors_last, "decode: anchors_last")

    def _fields(self) -> Fields:
        return {
            "decode": _raw.CULL_DECODE_DELTAS,
            "delta_weights": self.weights,
            "anchors_last": self.anchors_last,
        }


@dataclasses.dataclass(init=False)
class Rows(Decode):
    """[B, N, 6 + E] rows of x1, y1, x2, y2, score, class and extras: exported YOLO26 and v10.

    `layout` and `box_format` are ignored.

    Args:
        rotated: Rows are [B, N, 7 + E] of cx, cy, w, h, score, class, extras and angle.
    """

    rotated: bool

    def __init__(self, *, rotated: bool = False) -> None:
        self.rotated = flag(rotated, "decode: rotated")

    def _fields(self) -> Fields:
        return {"decode": _raw.CULL_DECODE_ROTATED_ROWS if self.rotated else _raw.CULL_DECODE_ROWS}
