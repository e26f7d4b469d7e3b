"""RoIAlign, and its backward pass."""

# mypy: disable-error-code="empty-body"
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from . import _raw
from ._arguments import one_of
from ._call import Call
from ._declaration import Arguments, Fields, Input, Option, Settled
from ._entry import planned_by
from ._errors import ArgumentError, naming
from ._frameworks import Array
from ._geometry import Sizes, sizes
from ._parameters import Flag, FloatArray, Integer, Number, OptionalArray
from ._per_image import give_counts
from ._plan import Outputs, Plan
from ._pyramid import check_scales, give_maps, scale_fields, settle_scales, settle_shapes
from ._regions import give_rois

MODES = {"avg": _raw.CULL_POOL_AVERAGE, "max": _raw.CULL_POOL_MAX}


def _give_forward_rois(
    call: Call, rois: Any, batch_indices: Any, image_ends: Any, counts: Any
) -> None:
    give_rois(call, rois, call.first_shape, batch_indices, image_ends, counts)


def _give_backward_rois(
    call: Call, rois: Any, input_shape: Any, batch_indices: Any, image_ends: Any, counts: Any
) -> None:
    maps = next(iter(settle_shapes(input_shape).fields.values()))
    give_rois(call, rois, maps, batch_indices, image_ends, counts)


def _bins(name: str, options: Arguments, shape: Sequence[int]) -> Fields:
    height, width = sizes(options[name], 2, name)
    return {"output_height": height, "output_width": width}


def plan_roi_align(plan: Plan) -> Outputs:
    check_scales(plan.options, sum([field.startswith("levels") for field in plan.shapes]) or 1)
    return {"output": (plan.open("roi_align"), plan.dtype)}


def _plan_backward(plan: Plan) -> Outputs:
    if len(plan.shape) != 4:
        raise ArgumentError(f"grad_output: expected shape [K, C, h, w], got {list(plan.shape)}")
    shapes = plan.options["input_shape"].fields
    check_scales(plan.options, len(shapes))
    for layout, shape in zip(plan.out or (), shapes.values(), strict=False):
        if tuple(layout[0]) != shape:  # C knows the maps' sizes only from the outputs
            raise ArgumentError(f"out: expected shape {list(shape)}, got {list(layout[0])}")
    plan.open_backward("roi_align", output_height=plan.shape[2], output_width=plan.shape[3])
    plan.keep_layout()
    if plan.options["channels_last"] is not None:
        plan.channels_last = bool(plan.options["channels_last"])
    return {field: (shape, plan.dtype) for field, shape in shapes.items()}


def _run_backward(call: Call, out: Any, workspace: Array, input_shape: Settled) -> Any:
    gradients = call.run(out, workspace)
    is_one_level = len(input_shape.fields) == 1 and "grad_input" not in input_shape.fields
    return (gradients,) if is_one_level else gradients


_Maps = Array | Sequence[Array] | Mapping[Any, Array]
_Scales = Annotated[float | Sequence[float], Option(convert=scale_fields, if_array=settle_scales)]
_Counts = Annotated[Any, Input(optional=True, give=give_counts)]

_reword = naming(
    spatial_scales="spatial_scale",
    output_height="output_size: height",
    output_width="output_size: width",
    output="out",
)
_reword_backward = naming(
    spatial_scales="spatial_scale",
    output_height="grad_output: height",
    output_width="grad_output: width",
    grad_input="input_shape",
    grad_levels="input_shape",
)


@planned_by(plan_roi_align, reword=_reword)
def roi_align(
    x: Annotated[_Maps, Input(give=give_maps)],
    rois: Annotated[Array | Sequence[Array], Input(give=_give_forward_rois)],
    output_size: Annotated[Sizes, Option(convert=_bins)],
    spatial_scale: _Scales = 1.0,
    sampling_ratio: Integer = -1,
    aligned: Flag = False,
    *,
    mode: Annotated[str, Option(one_of(MODES), "reduction")] = "avg",
    batch_indices: OptionalArray = None,
    image_ends: OptionalArray = None,
    counts: _Counts = None,
    canonical_size: Number = 224,
    canonical_level: Integer = 4,
    out: Any = None,
    workspace: Array | None = None,
) -> Array:
    """Resamples regions of a feature map to one size, as torchvision does. Never waits for a GPU.

    A region gives zeros if its image does not exist, or if a corner is not finite.

    Args:
        x: [B, C, H, W] floats, or a list or dict of up to 8 such levels, the finest first.
        rois: Corners in pixels. [K, 5] has each region's image first. A list has a [K, 4] for each
            image. Or [B, M, 4]; or [K, 4] of one image, or with batch_indices or image_ends.
        output_size: The bins of a region: (height, width), or one number for both.
        spatial_scale: Cells to a pixel. Levels take a list with one for each.
        sampling_ratio: A bin's samples on each axis. 0 or less is its size, rounded up.
        aligned: Moves the regions by -0.5 cells, and widens none to a whole cell.
        mode: "avg", or "max" as ONNX defines it.
        batch_indices: [K] integers: each region's image.
        image_ends: [B] integers: how many regions each image and those before it have.
        counts: [B] integers, or one for every image, with rois of [B, M, 4]. Later regions give
            zeros.
        canonical_size: With canonical_level, chooses each region's level as torchvision's
            `MultiScaleRoIAlign` does: a square of this side is read at scale 2^-canonical_level.

    Returns:
        [K, C, height, width] of x's dtype, row-major whatever x's layout. It tracks no gradients.
    """


@planned_by(_plan_backward, run=_run_backward, reword=_reword_backward)
def roi_align_backward(
    grad_output: FloatArray,
    rois: Annotated[Array | Sequence[Array], Input(give=_give_backward_rois)],
    input_shape: Annotated[Sequence[int] | Sequence[Sequence[int]], Option(if_array=settle_shapes)],
    spatial_scale: _Scales = 1.0,
    sampling_ratio: Integer = -1,
    aligned: Flag = False,
    *,
    batch_indices: OptionalArray = None,
    image_ends: OptionalArray = None,
    counts: _Counts = None,
    canonical_size: Number = 224,
    canonical_level: Integer = 4,
    channels_last: Annotated[bool | None, Option()] = None,
    out: Any = None,
    workspace: Array | None = None,
) -> Any:
    """The gradient of x in an average `roi_align`, given that call's arguments. Never waits.

    input_shape is x's shape, or for levels a list of their shapes, which gives a tuple of
    gradients. They are in grad_output's layout, unless channels_last says otherwise, and have the
    same bits on every run.
    """
