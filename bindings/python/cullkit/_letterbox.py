"""The arguments of detect that undo letterboxing."""

import ctypes
import functools
from typing import Any

from ._arguments import integer
from ._errors import ArgumentError
from ._frameworks import tolist
from ._library import check, lib

_Pair = tuple[float, float]


class ImageSizes(tuple[Any, ...]):
    """A clip that `letterbox` gave. Rotated boxes, which take no clip, pass over it."""

    def __init__(self, sizes: tuple[Any, ...]) -> None:
        self.plain = sizes  # PyTorch 2.6 compiles no use of a subclass of tuple


def _listed(given: Any, name: str) -> Any:
    return given if isinstance(given, (list, tuple)) else tolist(given, name)


def read_sides(shape: Any, name: str, least: int = 1) -> tuple[int, int]:
    sides = _listed(shape, name)
    if isinstance(sides, (list, tuple)) and len(sides) == 2:
        height, width = integer(sides[0], name), integer(sides[1], name)
        if least <= height < 2**31 and least <= width < 2**31:  # ctypes would truncate
            return height, width
    raise ArgumentError(
        f"{name}: expected (height, width), from {least} to 2^31 - 1, got {shape!r}"
    )


@functools.lru_cache(maxsize=256)
def _scale_offset_and_clip(network: tuple[int, int], image: tuple[int, int]) -> tuple[_Pair, ...]:
    pairs = [(ctypes.c_double * 2)() for _ in range(3)]
    check(lib.cull_letterbox(*network, *image, *pairs))
    return tuple([(pair[0], pair[1]) for pair in pairs])


def letterbox(network_shape: Any, image_shapes: Any) -> dict[str, Any]:
    """The `scale`, `offset` and `clip` that undo a letterbox, for `detect(head, **that)`.

    A letterbox scales an image by the smaller ratio, rounds each side, and centres the result, with
    any odd pixel below or to the right. Each axis's scale is its new size over its old.

    Args:
        network_shape: (height, width) of the network's input.
        image_shapes: (height, width) of every image, or a list or array of one for each image.

    Returns:
        Each of the three as (x, y), or as a tuple of one such pair for each image. Rotated boxes
        pass over this `clip`.
    """
    name = "image_shapes"
    network, shapes = read_sides(network_shape, "network_shape"), _listed(image_shapes, name)
    is_one = not isinstance(shapes, (list, tuple)) or (
        len(shapes) > 0 and not isinstance(_listed(shapes[0], name), (list, tuple))
    )
    if is_one:
        scale, offset, clip = _scale_offset_and_clip(network, read_sides(shapes, name))
        return {"scale": scale, "offset": offset, "clip": ImageSizes(clip)}
    each = [_scale_offset_and_clip(network, read_sides(shape, name)) for shape in shapes]
    if not each:
        return letterbox(network, network)  # which fits a batch of any size, and so of none
    scales, offsets, clips = zip(*each, strict=True)
    return {"scale": scales, "offset": offsets, "clip": ImageSizes(clips)}
