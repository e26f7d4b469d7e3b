"""The sizes of a detector's head, as the library reads them, and the likely misreadings."""

from collections.abc import Sequence

from ._declaration import Arguments
from ._errors import warn


class _Unstated(str):
    """A default that can be told from the same text given by the caller."""


DEFAULT_LAYOUT: str = _Unstated("channels_first")

_FEWEST_BOXES = 100  # of any network; a head with fewer is a toy, and gets no warning
_MOST_FINISHED_ROWS = 1000  # raw heads have thousands of boxes
_MOST_CLASSES_A_BOX = 10  # LVIS's 1203 classes on DETR's 300 boxes are 4


def box_columns(box_format: str) -> int:
    return 5 if box_format == "cxcywhr" else 4


class Head:
    """Takes any shape that the library takes. The sizes of any other mean nothing.

    `boxes` is the shape of separate boxes, if there are any.
    """

    def __init__(
        self, shape: Sequence[int], boxes: Sequence[int] | None, options: Arguments
    ) -> None:
        self._shape, self._options, self._has_boxes = shape, options, boxes is None
        self._is_last = options["layout"] == "channels_last"
        self._before = 0
        if boxes is None:
            self._before = box_columns(options["box_format"]) + bool(options["has_objectness"])
        self.is_empty_list = len(shape) in (1, 2) and shape[0] == 0 and shape[-1] == 0
        self.images = shape[0] if len(shape) >= 3 else 1
        first, second = shape[1:3] if len(shape) >= 3 else (1, 1, *shape)[-2:]
        self.boxes, self.channels = (first, second) if self._is_last else (second, first)
        if len(shape) < 3 and boxes is not None and len(boxes) >= 2:
            is_one_class = first * second == boxes[-2] and 1 in (first, second)
            if is_one_class:
                self.boxes, self.channels = boxes[-2], 1
        if self.is_empty_list:
            self.boxes, self.channels = 0, self._before + (options["num_classes"] or 1)

    @property
    def classes(self) -> int:
        given = self._options["num_classes"]
        return self.channels - self._before if given is None else given

    @property
    def extras(self) -> int:
        return self.channels - self._before - self.classes

    def warn_if_misread(self) -> None:
        if not self._has_boxes or self.is_empty_list:
            return  # separate boxes show the layout
        shape, options = list(self._shape), self._options
        is_counted = options["num_classes"] is not None
        unexplained = self.extras if is_counted else self.channels
        if self._is_last:
            is_turned = unexplained > max(_MOST_CLASSES_A_BOX * self.boxes, _MOST_FINISHED_ROWS)
        else:
            is_turned = options["layout"] is DEFAULT_LAYOUT and (
                unexplained > 2 * self.boxes and unexplained >= _FEWEST_BOXES
            )
        is_turned = is_turned and self.boxes > self._before
        rows, columns = (self.channels, self.boxes) if is_turned else (self.boxes, self.channels)
        columns_of_finished = box_columns(options["box_format"]) + 2
        if (
            (is_turned or self._is_last)
            and columns == columns_of_finished == shape[-1]
            and rows <= _MOST_FINISHED_ROWS
            and not (is_counted or options["has_objectness"])
        ):
            warn(
                f"head: shape {shape} looks like finished rows of box, score and class, which need "
                "no detect. If it is a raw head of two classes, give num_classes=2"
                + ("" if self._is_last else ' and layout="channels_last"')
            )
        elif is_turned:
            other = "channels_first" if self._is_last else "channels_last"
            warn(
                f"head: shape {shape} is read as {self.boxes} boxes of {self.channels} channels. "
                f'For {self.channels} boxes, give layout="{other}". If it is right, give num_classes'
            )
