"""detect's score threshold, which may be one for each class."""

import math
from collections.abc import Sequence
from typing import Any

from ._call import Call
from ._declaration import ON_DEVICE, Arguments, Fields, Settled
from ._dlpack import CPU
from ._errors import ArgumentError
from ._frameworks import inspect, is_array, joined
from ._frameworks.base import dense_strides
from ._numbers import as_float64, flatten
from ._parameters import score_threshold_fields

FIELD, _NAME = "score_thresholds", "score_threshold"
# Stands for one threshold in an array on a GPU, which the plan spreads over the classes.
FOR_EVERY_CLASS = Settled({})


def give_thresholds(call: Call, score_threshold: Any) -> Any:
    """For `Option.if_array`."""
    is_list = isinstance(score_threshold, (list, tuple))
    if is_list:
        score_threshold = joined(score_threshold, _NAME)
    if is_array(score_threshold):
        shape, _, _, device, framework = inspect(score_threshold, _NAME)[0]
        if (device == call.device != CPU and framework is call.framework) or framework.is_staging():
            call.give(FIELD, score_threshold, _NAME)
            return FOR_EVERY_CLASS if math.prod(shape) == 1 and not is_list else ON_DEVICE
    elif not (is_list or getattr(score_threshold, "ndim", 0) > 0):
        return score_threshold
    shape, values = flatten(score_threshold, _NAME)
    if len(values) == 1 and not is_list:
        return values[0]
    data = as_float64(values, _NAME)
    if any(map(math.isnan, values)):
        raise ArgumentError(f"{_NAME}: expected a number for each class, got NaN")
    call.give_values(FIELD, _NAME, shape, dense_strides(shape, False), "float64", data)
    return ON_DEVICE


def threshold_fields(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    is_tensor = options[name] is ON_DEVICE or options[name] is FOR_EVERY_CLASS
    return {} if is_tensor else score_threshold_fields(name, options, shape)
