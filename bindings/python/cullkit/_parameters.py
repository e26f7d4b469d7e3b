"""The kinds of parameter that several operators declare."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

from . import _raw
from ._arguments import flag, integer, limit, number, one_of, score_bound, slot_limit
from ._declaration import Arguments, Fields, Input, Option
from ._frameworks import Array

_BOX_FORMATS = {
    "xyxy": _raw.CULL_BOX_XYXY,
    "xywh": _raw.CULL_BOX_XYWH,
    "cxcywh": _raw.CULL_BOX_CXCYWH,
    "cxcywhr": _raw.CULL_BOX_CXCYWHR,
    "xyzxyz": _raw.CULL_BOX_XYZXYZ,
    "lidar": _raw.CULL_BOX_LIDAR,
}
_METRICS = {
    "iou": _raw.CULL_METRIC_IOU,
    "ios": _raw.CULL_METRIC_IOS,
    "diou": _raw.CULL_METRIC_DIOU,
    "probiou": _raw.CULL_METRIC_PROBIOU,
}
read_suppression = one_of(
    {"greedy": _raw.CULL_SUPPRESSION_GREEDY, "fast": _raw.CULL_SUPPRESSION_FAST}
)


def score_threshold_fields(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    read = number if options.get("score_inclusive") else score_bound
    return {name: -math.inf if options[name] is None else read(options[name], name)}


# Parameters that go to the C field of the parameter's name.
InputArray = Annotated[Array, Input()]
FloatArray = Annotated[Array, Input(floats=True)]
OptionalArray = Annotated[Array | None, Input(optional=True)]
Flag = Annotated[bool, Option(flag)]
Number = Annotated[float, Option(number)]
Integer = Annotated[int, Option(integer)]
Limit = Annotated[int | None, Option(limit)]
SlotLimit = Annotated[int | None, Option(slot_limit)]
BoxFormat = Annotated[str, Option(one_of(_BOX_FORMATS))]
Metric = Annotated[str, Option(one_of(_METRICS))]
ScoreThreshold = Annotated[float | None, Option(convert=score_threshold_fields)]
Suppression = Annotated[str, Option(read_suppression)]

# An array for the C field `input`.
MainInput = Annotated[Array, Input("input")]
Planes = Annotated[Array, Input("input", floats=True)]

# Options that choose the outputs, and set no C field.
OutputFlag = Annotated[bool, Option()]
IndexType = Annotated[Any, Option()]
