"""Instance masks at an image's size."""

# mypy: disable-error-code="empty-body"
from collections.abc import Sequence
from typing import Annotated, Any

from . import _raw
from ._arguments import one_of
from ._call import Call
from ._declaration import Arguments, Fields, Input, Option
from ._entry import planned_by
from ._errors import naming
from ._frameworks import Array, tolist
from ._letterbox import read_sides
from ._parameters import FloatArray, InputArray, Number
from ._per_image import give_counts, give_pairs
from ._plan import Outputs, Plan

_FORMATS = {
    "dense": _raw.CULL_MASKS_DENSE,
    "bits": _raw.CULL_MASKS_BITS,
    "labels": _raw.CULL_MASKS_LABELS,
}
DTYPES = {"dense": "bool", "bits": "uint8", "labels": "int32"}

_reword = naming(
    height="shape: height",
    width="shape: width",
    network_height="network_shape: height",
    network_width="network_shape: width",
    out_masks="out",
)


def settle_shape(array: Any, name: str) -> Any:
    """An array's values, by which a plan can be found."""
    return array if isinstance(array, (tuple, list)) else tolist(array, name)


def _shape_fields(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    height, width = read_sides(options[name], name, least=0)
    return {"height": height, "width": width}


def _network_fields(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    if options[name] is None:
        return {}
    height, width = read_sides(options[name], name)
    return {"network_height": height, "network_width": width}


def _give_pairs(call: Call, name: str, array: Any) -> None:
    prototypes = call.first_shape
    give_pairs(call, name, array, prototypes[0] if len(prototypes) >= 4 else 1)


def _outputs(plan: Plan, shape: tuple[int, ...]) -> Outputs:
    return {"out_masks": (shape, plan.framework.dtype(DTYPES[plan.options["format"]]))}


_Shape = Annotated[Sequence[int], Option(convert=_shape_fields, settle=settle_shape)]
_NetworkShape = Annotated[
    Sequence[int] | None, Option(convert=_network_fields, settle=settle_shape)
]
_Pairs = Annotated[Any, Input(optional=True, give=_give_pairs)]
_Counts = Annotated[Any, Input(optional=True, give=give_counts)]
_Format = Annotated[str, Option(one_of(_FORMATS))]


@planned_by(lambda plan: _outputs(plan, plan.open("masks")), reword=_reword)
def masks(
    prototypes: FloatArray,
    coefficients: FloatArray,
    boxes: InputArray,
    shape: _Shape,
    *,
    network_shape: _NetworkShape = None,
    scale: _Pairs = None,
    offset: _Pairs = None,
    clip: _Pairs = None,
    counts: _Counts = None,
    threshold: Number = 0.0,
    format: _Format = "dense",
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """The instance masks of YOLO and YOLACT, from prototypes. Never waits for a GPU.

    A pixel (x, y) lies in the network's input at (x + 0.5) * scale + offset, and likewise for y.
    A detection's mix of the prototypes is sampled there bilinearly. The pixel is set if the mix is
    above the threshold, x1 <= x < x2 and y1 <= y < y2.

    Args:
        prototypes: [B, E, h, w] floats. For one image, leave B out of every array.
        coefficients: [B, M, E] floats, such as the extras of `detect`.
        boxes: [B, M, 4] corners in the output's pixels.
        shape: (H, W) of the output.
        network_shape: (height, width) of the network's input, which the prototypes cover. By
            default it is `shape`.
        scale: With offset and clip, as `detect` got them. `letterbox` gives all three.
        clip: Only pixels below it are set.
        counts: [B] integers, or one for every image. Later masks are empty.
        threshold: Of the mix, so 0 is 0.5 after a sigmoid.
        format: "dense" is bool [B, M, H, W], and "bits" is its `numpy.packbits` along W. "labels"
            is int32 [B, H, W]: the first mask that is set at each pixel, or -1.
    """


@planned_by(lambda plan: _outputs(plan, plan.open("paste")), reword=_reword)
def paste_masks(
    masks: FloatArray,
    boxes: InputArray,
    shape: _Shape,
    *,
    counts: _Counts = None,
    threshold: Number = 0.5,
    format: _Format = "dense",
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """Mask R-CNN's small masks, each resized into its box. Never waits for a GPU.

    A pixel is set where torchvision's `paste_masks_in_image` gives more than the threshold.

    Args:
        masks: [B, M, h, w] or [B, M, 1, h, w] probabilities. For one image, leave B out of every
            array.
        boxes: As for `masks`, like shape, counts and format.
    """
