"""Those of detect's options that are more than one C field, and the way back for its errors."""

import re
from collections.abc import Sequence
from typing import Any

from . import _raw
from ._arguments import integer, limit, number
from ._declaration import Arguments, Fields
from ._errors import ArgumentError, warn
from ._frameworks import tolist
from ._parameters import read_suppression


def decode_fields(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    return {} if options[name] is None else options[name].fields


def iou_threshold_fields(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    """Also sets the suppression."""
    suppression = read_suppression(options["suppression"], "suppression")
    if options[name] is not None:
        return {name: number(options[name], name), "suppression": suppression}
    if suppression != _raw.CULL_SUPPRESSION_GREEDY:
        raise ArgumentError(
            f"{name}: expected a number with suppression={options['suppression']!r}, got None"
        )
    return {"suppression": _raw.CULL_SUPPRESSION_NONE}


def background_fields(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    given = options[name]
    if given is None:
        return {}
    if isinstance(given, str) and given == "last":
        return {"background_is_last": True}
    label = integer(given, name)
    if label == -1:
        warn(f'{name}: -1 means no background, and not the last class. Give None, or "last"')
    return {name: label}


def min_size_fields(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    """To C, 0 is no sifting at all."""
    if options[name] is None:
        return {}
    least = number(options[name], name)
    return {"finite_only": True} if least == 0 else {name: least}


def cap_fields(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    """To C, 0 is no cap. The parameter must come after max_candidates, to replace its field."""
    if options[name] is None:
        return {}
    most = limit(options[name], name)
    return {name: most} if most else {name: 1, "max_candidates": 0}


def settle_keypoints(keypoints: Any) -> tuple[int, int]:
    name = "keypoints"
    pair = keypoints if isinstance(keypoints, (list, tuple)) else tolist(keypoints, name)
    if isinstance(pair, (list, tuple)) and len(pair) == 2:
        count, size = integer(pair[0], name), integer(pair[1], name)
        if count > 0:
            return count, size
    raise ArgumentError(f"{name}: expected (a positive count, 2 or 3), got {keypoints!r}")


def keypoint_fields(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    if options[name] is None:
        return {}
    count, size = options[name]
    return {"keypoint_count": count, "keypoint_size": size}


_ARGUMENTS = {
    "levels": "head",
    "box_levels": "boxes",
    "anchors": "decode: anchors",
    "strides": "decode: strides",
    "network_height": "decode: shape",
    "network_width": "decode: shape",
    "delta_weights": "decode: weights",
    "bins": "decode: bins",
    "angle_coding": "decode: angle",
    "keypoint_coding": "decode: keypoints",
    "keypoint_count": "keypoints",
    "keypoint_size": "keypoints",
    "quantization_scales": "quantization",
    "zero_points": "quantization",
}
_HEAD_IN_A_SENTENCE = re.compile(r"\b(like|box of|levels of|not fit|as) (levels|scores)\b")


def in_pythons_words(message: str) -> str:
    """Renames the C fields that are no input of the call, and the head within the message."""
    field, colon, rest = message.partition(":")
    return _ARGUMENTS.get(field, field) + colon + _HEAD_IN_A_SENTENCE.sub(r"\1 head", rest)
