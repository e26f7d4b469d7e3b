"""The sizes of a detector's head, as the library reads them.

The library has no query for them, and checks whatever is sized by them. They may be symbolic.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from . import _raw
from ._declaration import Arguments, Fields
from ._levels import fields_of

_Shape = Sequence[Any]

_ROWS = (_raw.CULL_DECODE_ROWS, _raw.CULL_DECODE_ROTATED_ROWS)


def is_rotated(box_format: str, decode: Fields) -> bool:
    kind = decode.get("decode")
    return kind == _raw.CULL_DECODE_ROTATED_ROWS if kind in _ROWS else box_format == "cxcywhr"


def count_images(head: _Shape, anchors: _Shape | None, decode: Fields) -> Any:
    """Beside deltas' anchors of [B, N, 4], a head of two axes has the images' boxes in a row."""
    if len(head) >= 3:
        return head[0]
    is_deltas = decode.get("decode") == _raw.CULL_DECODE_DELTAS
    if is_deltas and len(head) == 2 and anchors is not None and len(anchors) == 3:
        return max(1, anchors[0])
    return 1


def _product(sizes: _Shape) -> Any:
    """Unlike math.prod, every PyTorch can trace this."""
    product = 1
    for size in sizes:
        product = product * size
    return product


class Head:
    """Takes any shapes that the library takes. The sizes of any others mean nothing.

    Args:
        shapes: Of the inputs, by C field.
        decode: The C fields of the decode, if there is one.
        options: Has layout, box_format, has_objectness, angle_after_box, num_classes and keypoints.
    """

    def __init__(self, shapes: Mapping[str, _Shape], decode: Fields, options: Arguments) -> None:
        kind = decode.get("decode", _raw.CULL_DECODE_PLAIN)
        levels = [shapes[field] for field in fields_of("head", shapes)]
        self._extras = [shapes[field] for field in fields_of("extras", shapes)]
        self._anchors, self._options = shapes.get("anchors"), options
        self._holds_boxes = not fields_of("boxes", shapes)
        self.is_rows, self._is_rotated = kind in _ROWS, is_rotated(options["box_format"], decode)
        self.is_last = self.is_rows or options["layout"] == "channels_last"
        self.box_columns = 5 if self._is_rotated else 4
        self._has_angle_in_extras = (
            self._is_rotated and len(self._extras) > 0 and not options["angle_after_box"]
        )
        self.other_channels = 0  # of the box, its angle and its objectness
        if self._holds_boxes:
            self.other_channels = (
                4 * decode.get("bins", 1)
                + int(self._is_rotated and not self._has_angle_in_extras)
                + int(bool(options["has_objectness"]))
            )

        first = levels[0]
        if "levels[0]" not in shapes and (kind == _raw.CULL_DECODE_PLAIN or self.is_rows):
            levels = [first[:3]]  # any further axis has size 1
        self.is_empty_list = len(first) in (1, 2) and first[0] == 0 and first[-1] == 0
        self.images = count_images(first, self._anchors, decode)
        self.boxes = sum([self._split(level)[0] for level in levels])
        self.channels = self._split(levels[0])[1]
        if self._anchors is not None:
            self._count_with_anchors(levels, self._anchors, decode)
        elif len(first) < 3 and len(shapes.get("boxes", ())) >= 2:
            boxes = shapes["boxes"][-2]
            if self.boxes * self.channels == boxes and 1 in (self.boxes, self.channels):
                self.boxes, self.channels = boxes, 1
        if self.is_empty_list:
            classes = 2 if self.is_rows else options["num_classes"] or 1
            self.boxes, self.channels = 0, self.other_channels + classes + self._keypoint_channels()

    @property
    def classes(self) -> Any:
        """None for finished rows without num_classes."""
        given = self._options["num_classes"]
        if given is not None or self.is_rows:
            return given
        return self.channels - self.other_channels - self._keypoint_channels()

    @property
    def extras(self) -> Any:
        if self._extras:
            return self._channels_of(self._extras) - int(self._has_angle_in_extras)
        return self.channels - self.other_channels - (2 if self.is_rows else self.classes)

    def _keypoint_channels(self) -> Any:
        """Of the head itself."""
        keypoints = self._options["keypoints"]
        is_in_head = keypoints is not None and self._holds_boxes and not self._extras
        return keypoints[0] * keypoints[1] if is_in_head else 0

    def _split(self, shape: _Shape) -> tuple[Any, Any]:
        """An image's places, and the channels of each."""
        sizes = list(shape[1:]) if len(shape) >= 3 else [1, 1, *shape][-2:]
        channels = sizes.pop(-1 if self.is_last else 1 if len(shape) == 5 else 0)
        return _product(sizes), channels

    def _count_values(self, levels: Sequence[_Shape]) -> Any:
        """Of one image."""
        values = sum([_product(self._split(level)) for level in levels])
        return values // self.images if len(levels[0]) < 3 and self.images > 1 else values

    def _channels_of(self, levels: Sequence[_Shape]) -> Any:
        """Of one box, where a place may have a group of channels for each anchor."""
        if self._anchors is None or self.boxes == 0:
            return self._split(levels[0])[1]
        return self._count_values(levels) // self.boxes

    def _count_with_anchors(
        self, levels: Sequence[_Shape], anchors: _Shape, decode: Fields
    ) -> None:
        if decode["decode"] == _raw.CULL_DECODE_DELTAS:
            self.boxes = anchors[-2] if len(anchors) >= 2 else _product(anchors) // 4
            self.channels = self._channels_of(levels)
            return
        strides, first = decode["strides"], levels[0]
        groups = each = _product(anchors) // (2 * len(strides))
        if len(first) == 5:
            groups = 1 if first[1] == each else each
        elif len(first) < 4:
            places = self._split(first)[0]
            own_strides = strides if len(levels) == 1 else strides[:1]
            for rounds_up in (True, False):  # the library prefers the last
                cells = _count_cells(decode, own_strides, rounds_up)
                groups = each if places == cells else 1 if places == each * cells else groups
        if 0 < groups <= self.channels:
            self.channels = self.channels // groups
            self.boxes = self._count_values(levels) // self.channels


def _count_cells(decode: Fields, strides: Sequence[float], rounds_up: bool) -> int:
    sign = -1 if rounds_up else 1  # the two sides' signs cancel
    height, width = sign * decode["network_height"], sign * decode["network_width"]
    cells = sum([(height // stride) * (width // stride) for stride in strides])
    return int(cells) if cells < 2**63 else 0
