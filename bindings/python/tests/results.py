"""Results of any function and framework as plain lists, to compare."""

import cullkit


def listed(result):
    if isinstance(result, cullkit.Detections):
        result = [array for array in vars(result).values() if array is not None]
    return list(map(listed, result)) if isinstance(result, list | tuple) else result.tolist()
