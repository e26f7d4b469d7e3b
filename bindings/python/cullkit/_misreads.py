"""The likely misreadings of a plain head, which is one array that holds decoded boxes."""

from collections.abc import Sequence

from ._declaration import Arguments
from ._errors import warn
from ._head import Head


class _Unstated(str):
    """A default that can be told from the same text given by the caller."""


DEFAULT_LAYOUT: str = _Unstated("channels_first")

_FEWEST_BOXES = 100  # of any network; a head with fewer is a toy, and gets no warning
_MOST_FINISHED_ROWS = 1000  # raw heads have thousands of boxes
_MOST_CLASSES_A_BOX = 10  # LVIS's 1203 classes on DETR's 300 boxes are 4


def warn_if_misread(head: Head, shape: Sequence[int], options: Arguments) -> None:
    if head.is_empty_list:
        return
    is_counted = options["num_classes"] is not None
    unexplained = head.extras if is_counted else head.channels
    if options["keypoints"] is not None:
        unexplained -= head.extras
    if head.is_last:
        is_turned = unexplained > max(_MOST_CLASSES_A_BOX * head.boxes, _MOST_FINISHED_ROWS)
    else:
        is_turned = options["layout"] is DEFAULT_LAYOUT and (
            unexplained > 2 * head.boxes and unexplained >= _FEWEST_BOXES
        )
    is_turned = is_turned and head.boxes > head.other_channels
    rows, columns = (head.channels, head.boxes) if is_turned else (head.boxes, head.channels)
    if (
        (is_turned or head.is_last)
        and columns == head.box_columns + 2 == shape[-1]
        and rows <= _MOST_FINISHED_ROWS
        and not (is_counted or options["has_objectness"])
    ):
        rotated = "rotated=True" if head.box_columns == 5 else ""
        warn(
            f"head: shape {list(shape)} looks like finished rows of box, score and class, which "
            f"need decode=cullkit.decode.Rows({rotated}). If it is a raw head of two classes, give "
            "num_classes=2" + ("" if head.is_last else ' and layout="channels_last"')
        )
    elif is_turned:
        other = "channels_first" if head.is_last else "channels_last"
        warn(
            f"head: shape {list(shape)} is read as {head.boxes} boxes of {head.channels} channels. "
            f'For {head.channels} boxes, give layout="{other}". If it is right, give num_classes'
        )
