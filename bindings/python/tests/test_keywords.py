"""Every keyword of every public function reaches its own C field, and changes a result."""

import importlib
import inspect
from functools import partial

import cullkit
import cullkit.torch
import numpy as np
import pytest
import torch
from c_spy import Spy
from cullkit import _call, _operator, _raw


class Change:
    """A keyword's new value, and the C fields that must follow it.

    A callable value is applied to the usual argument. `beside` is other arguments that the keyword
    needs. A field's expectation is an option's value, GIVEN for a tensor that is the argument
    itself, or a dict of a tensor's bits, shape or strides. No other option may change.
    `refused_without` means that C refuses the other arguments unless the keyword is changed.
    """

    def __init__(self, value, /, beside=None, refused_without=False, **fields):
        self.value, self.beside, self.fields = value, beside or {}, fields
        self.refused_without = refused_without


class Cases:
    """A function's usual arguments, and a Change for each keyword.

    `plain` computes the same result without cullkit.torch. `out` is for a trimmed result that needs
    more room than it takes.
    """

    def __init__(self, usual, changes, plain=None, out=None):
        self.usual, self.changes, self.plain, self.out = usual, changes, plain, out


GIVEN = object()
INT32 = {"bits": 32}


def reversed_into(field):
    return Change(lambda array: array.ravel()[::-1].reshape(array.shape).copy(), **{field: GIVEN})


def same_name(**values):
    """Changes of keywords whose C field has the keyword's name and value."""
    return {
        name: Change(value, **{name: GIVEN if isinstance(value, np.ndarray) else value})
        for name, value in values.items()
    }


def without(changes, *names):
    return {name: change for name, change in changes.items() if name not in names}


def renamed(function, **names):
    return lambda **given: function(**{names.get(name, name): given[name] for name in given})


# Small whole coordinates and coarse scores, so that some overlaps and scores equal a threshold.
RANDOM = np.random.RandomState(0)
CORNERS = RANDOM.randint(0, 5, (2, 60, 2))
BOXES = np.concatenate([CORNERS, CORNERS + RANDOM.randint(2, 5, (2, 60, 2))], 2).astype("f")
CLASS_SCORES = (RANDOM.randint(1, 16, (2, 5, 60)) / 16).astype("f")
SCORES = CLASS_SCORES[:, 0].copy()
LABELS = RANDOM.randint(0, 3, (2, 60))
COUNTS = np.int32([20, 30])

CASES = {}

# NMS and overlaps

BOX_RULE = {
    "boxes": reversed_into("boxes"),
    "box_format": Change("xywh", box_format=_raw.CULL_BOX_XYWH),
    "metric": Change("ios", metric=_raw.CULL_METRIC_IOS),
}
SCORED = BOX_RULE | {
    "scores": reversed_into("scores"),
    **same_name(iou_threshold=0.25, score_threshold=0.5, max_output=3, classes=LABELS),
    "score_inclusive": Change(True, {"score_threshold": 0.5}, score_inclusive=1),
    "index_dtype": Change("int32", indices=INT32),
}
NMS = SCORED | {
    **same_name(max_candidates=5, iou_inclusive=True),
    "suppression": Change("fast", {"iou_threshold": 0.25}, suppression=_raw.CULL_SUPPRESSION_FAST),
    "return_suppressors": Change(True, suppressors={"bits": 64}),
}
VALID = {"valid": Change(COUNTS, valid_counts=GIVEN)}
BATCH = {"boxes": BOXES, "scores": SCORES, "iou_threshold": 0.5}
IMAGE = {"boxes": BOXES[0], "scores": SCORES[0], "iou_threshold": 0.5}
TORCHVISION = {name: NMS[name] for name in IMAGE}

CASES["nms"] = Cases(IMAGE, NMS | same_name(classes=LABELS[0]))
CASES["nms_padded"] = Cases(BATCH, NMS | VALID)
CASES["torch.nms_padded"] = Cases(BATCH, without(NMS | VALID, "index_dtype"), cullkit.nms_padded)
CASES["torch.nms"] = Cases(IMAGE, TORCHVISION, cullkit.nms)
CASES["torch.batched_nms"] = Cases(
    IMAGE | {"idxs": LABELS[0]},
    TORCHVISION | {"idxs": reversed_into("classes")},
    renamed(cullkit.nms, idxs="classes"),
)
CASES["soft_nms"] = Cases(
    BATCH,
    {
        **SCORED,
        **VALID,
        **same_name(sigma=0.25),
        "decay": Change("linear", decay=_raw.CULL_DECAY_LINEAR),
        "iou_threshold": Change(0.25, {"decay": "linear"}, iou_threshold=0.25),
        "score_inclusive": Change(True, {"score_threshold": 15 / 16}, score_inclusive=1),
    },
)
CASES["box_overlap"] = Cases(
    {"boxes": BOXES[0, :5], "others": BOXES[1, :4]}, BOX_RULE | {"others": reversed_into("others")}
)

# detect

TWO_LEVELS = {"head": [CLASS_SCORES[..., :30], CLASS_SCORES[..., 30:]], "boxes": BOXES}
SIXTEENTHS = {"head": (16 * CLASS_SCORES).astype("int8"), "boxes": BOXES, "quantization": (1, 0)}
DETECT = {
    "decode": Change(
        cullkit.decode.Distances(2, shape=(12, 20)),
        decode=_raw.CULL_DECODE_DISTANCES,
        strides=(2,),
        network_height=12,
        network_width=20,
        bins=1,
    ),
    "objectness": Change(SCORES, **{"objectness[0]": GIVEN}),
    "extras": Change(CLASS_SCORES[:, :2].copy(), {"return_extras": True}, **{"extras[0]": GIVEN}),
    "quantization": Change((0.5, 3), SIXTEENTHS, quantization_scales=(0.5,), zero_points=(3,)),
    "keypoints": Change(
        (1, 3), keypoint_count=1, keypoint_size=3, out_keypoints={"shape": (2, 80, 1, 3)}
    ),
    "suppression": NMS["suppression"],
    "within_levels": Change(True, TWO_LEVELS, within_levels=1),
    "caps_first": Change(True, {"max_per_level": 9, "min_size": 6}, caps_first=1),
    "clip_first": Change(True, {"clip": (3, 3)}, clip_first=1),
    **same_name(
        softmax=True,
        min_size=4,
        max_per_level=5,
        max_per_class=2,
        num_classes=3,
        score_threshold=0.75,
        iou_threshold=0.25,
        multi_label=True,
        class_agnostic=True,
        max_candidates=5,
        max_detections=7,
        boxes=BOXES,
        has_objectness=True,
        sigmoid=True,
        background_class=1,
        class_filter=np.array([True, False, True, False, True]),
        scale=np.float32([[2, 4], [4, 2]]),
        offset=np.float32([[1, 2], [2, 1]]),
        clip=np.float32([[3, 4], [4, 3]]),
    ),
    "head": reversed_into("head"),
    "layout": Change("channels_last", layout=_raw.CULL_CHANNELS_LAST),
    "box_format": BOX_RULE["box_format"],
    "metric": BOX_RULE["metric"],
    "angle_after_box": Change(True, {"box_format": "cxcywhr"}, angle_after_box=1),
    "return_extras": Change(True, {"num_classes": 3}, out_extras={"shape": (2, 80, 2)}),
    "iou_inclusive": Change(True, {"iou_threshold": 0.5, "box_format": "xyxy"}, iou_inclusive=1),
    "score_inclusive": Change(True, {"score_threshold": 0.75}, score_inclusive=1),
    "index_dtype": Change("int32", out_classes=INT32, out_indices=INT32),
}
HEAD = {"head": np.concatenate([BOXES.transpose(0, 2, 1), CLASS_SCORES], 1), "max_detections": 80}

CASES["detect"] = Cases(HEAD, DETECT)
CASES["torch.detect"] = Cases(HEAD, without(DETECT, "index_dtype"), cullkit.detect)
CASES["letterbox"] = Cases(
    {"network_shape": (64, 64), "image_shapes": (30, 40)},
    {"network_shape": Change((32, 64)), "image_shapes": Change((40, 30))},
)

PEAKS = {
    "heat": reversed_into("heat"),
    **same_name(k=5, kernel=5, score_threshold=0.875),
    "index_dtype": Change("int32", indices=INT32),
}
HEAT = {"heat": CLASS_SCORES.reshape(2, 5, 6, 10), "k": 60}

CASES["peaks"] = Cases(HEAT, PEAKS)
CASES["torch.peaks"] = Cases(HEAT, without(PEAKS, "index_dtype"), cullkit.peaks)

# Sort

ROWS = {
    "x": reversed_into("input"),
    **same_name(axis=0, valid_counts=COUNTS),
    "index_dtype": Change("int32", indices=INT32),
}
TORCH_ROWS = {"input": ROWS["x"], "dim": ROWS["axis"], "axis": ROWS["axis"]}
SMALLEST = {"largest": Change(False, descending=0)}

CASES["sort"] = CASES["argsort"] = Cases({"x": SCORES}, ROWS | same_name(descending=True))
CASES["topk"] = Cases({"x": SCORES, "k": 2}, ROWS | SMALLEST | same_name(k=5))
CASES["onnx.top_k"] = Cases(
    {"X": SCORES, "K": 2}, {"X": ROWS["x"], "K": Change(5, k=5), "axis": ROWS["axis"], **SMALLEST}
)
CASES["torch.topk"] = Cases(
    {"input": SCORES, "k": 2},
    TORCH_ROWS | SMALLEST | same_name(k=5),
    renamed(cullkit.topk, input="x", dim="axis"),
)
for name in ("sort", "argsort"):
    CASES[f"torch.{name}"] = Cases(
        {"input": SCORES},
        TORCH_ROWS | same_name(descending=True),
        renamed(getattr(cullkit, name), input="x", dim="axis"),
    )
CASES["torch.box_iou"] = Cases(
    {"boxes1": BOXES[0], "boxes2": BOXES[1]},
    {  # C gets a copy of the boxes
        "boxes1": Change(BOXES[0, :5], boxes={"shape": (5, 4)}),
        "boxes2": Change(BOXES[1, :5], others={"shape": (5, 4)}),
        "fmt": BOX_RULE["box_format"],
    },
    renamed(cullkit.box_overlap, boxes1="boxes", boxes2="others", fmt="box_format"),
)

# Pooling. An expected tuple is the start of a C array.


def planes(*size):
    return RANDOM.permutation(4 * np.prod(size)).reshape(2, 2, *size).astype("f")


X = planes(7, 9)
SLIDING = {"kernel": 2, "stride": 2}
WINDOWS = {
    **same_name(kernel=(3, 4), stride=(1, 3), dilation=(2, 3), ceil_mode=True),
    "padding": Change((1, (0, 1)), pad_begin=(1, 0), pad_end=(1, 1)),
}
MEANS = {
    "count_include_pad": Change(False, {"padding": 1}, count_include_pad=0),
    "divisor_override": Change(3, divisor=3),
}
INDICES = {
    "return_indices": Change(True, indices={"bits": 64}),
    "index_dtype": Change("int32", {"return_indices": True}, indices=INT32),
}
INPUT = {"x": reversed_into("input")}
SIZED = INPUT | same_name(output_size=(4, 5))
POOLED, PLACES = cullkit.max_pool(X, 2, return_indices=True)

CASES["max_pool"] = Cases({"x": X, **SLIDING}, INPUT | WINDOWS | INDICES)
CASES["avg_pool"] = Cases({"x": X, **SLIDING}, INPUT | WINDOWS | MEANS)
CASES["adaptive_max_pool"] = Cases({"x": X, "output_size": 3}, SIZED | INDICES)
CASES["adaptive_avg_pool"] = Cases({"x": X, "output_size": 3}, SIZED)
CASES["global_max_pool"] = Cases({"x": X}, INPUT | INDICES)
CASES["global_avg_pool"] = Cases({"x": X}, INPUT)
CASES["max_unpool"] = Cases(
    {"x": POOLED, "indices": PLACES, "output_size": (7, 9)},
    SIZED | {"indices": reversed_into("indices")},
)
CASES["pool_output_shape"] = Cases(
    {"shape": X.shape, **SLIDING}, WINDOWS | {"shape": Change((2, 2, 9, 9))}
)

# Backward passes. Windows must fit grad_output's shape.

GRADIENT = {
    "grad_output": reversed_into("grad_output"),
    "channels_last": Change(True, grad_input={"strides": (200, 1, 20, 2)}),
}
OF_POOLING = GRADIENT | {"input_size": Change(11, grad_input={"shape": (2, 2, 11, 11)})}
# With indices, windows only decide whether grad_output's shape fits.
OF_SIZES = OF_POOLING | {
    "kernel": Change(2, {"kernel": 3}, refused_without=True, kernel=(2, 2)),
    "stride": Change(4, {"stride": 2}, refused_without=True, stride=(4, 4)),
    "dilation": Change(1, {"dilation": 2}, refused_without=True, dilation=(1, 1)),
    "padding": Change(
        ((1, 0), 1), {"input_size": 9}, refused_without=True, pad_begin=(1, 1), pad_end=(0, 1)
    ),
}
OF_WINDOWS = OF_POOLING | {
    **same_name(kernel=(1, 2), stride=(3, 4)),
    "dilation": Change((2, 1), {"input_size": 11}, dilation=(2, 1)),
    "padding": Change(((1, 0), 0), pad_begin=(1, 0)),
}
OF_INDICES = {"indices": reversed_into("indices")}
# ceil_mode only adds a window, so grad_output's shape fits one setting alone.
OVERHANG = {"ceil_mode": Change(True, {"input_size": 9}, refused_without=True, ceil_mode=1)}
MAXIMA, MAXIMA_AT = cullkit.max_pool(planes(10, 10), 2, 4, return_indices=True)
SPREAD = {"grad_output": MAXIMA, "input_size": 10}
SPARSE = {"kernel": 2, "stride": 4}

CASES["max_pool_backward"] = Cases(
    SPREAD | SPARSE | {"indices": MAXIMA_AT}, OF_SIZES | OF_INDICES | OVERHANG
)
CASES["avg_pool_backward"] = Cases(SPREAD | SPARSE, OF_WINDOWS | MEANS | OVERHANG)
CASES["adaptive_max_pool_backward"] = Cases(
    SPREAD | {"indices": MAXIMA_AT}, OF_POOLING | OF_INDICES
)
CASES["adaptive_avg_pool_backward"] = Cases(SPREAD, OF_POOLING)
CASES["max_unpool_backward"] = Cases(
    {"grad_output": X, "indices": PLACES},
    GRADIENT | OF_INDICES | {"channels_last": Change(True, grad_input={"strides": (24, 1, 8, 2)})},
)

# cullkit.torch's pooling


def plain_unpool(input, indices, kernel_size, stride=None, padding=0, output_size=None):
    fitting = [
        (n - 1) * (stride or kernel_size) + kernel_size - 2 * padding for n in input.shape[2:]
    ]
    return cullkit.max_unpool(input, indices, output_size or fitting)


def torch_pooling(axes):
    x = planes(*[7] * axes)
    pooled = cullkit.max_pool(x, 2)
    places = np.arange(pooled.size).reshape(pooled.shape) % 3**axes  # inside every plane below
    one, two, three = ((size,) * axes for size in (1, 2, 3))
    plain = partial(renamed, input="x", kernel_size="kernel")
    sliding, adaptive = {"input": x, "kernel_size": 2}, {"input": x, "output_size": 3}
    first, indices = {"input": INPUT["x"]}, {"return_indices": INDICES["return_indices"]}
    windows = first | {
        "kernel_size": Change(3, {"stride": 2}, kernel=three),
        "padding": Change(1, pad_begin=one, pad_end=one),
        **same_name(stride=one, ceil_mode=True),
    }
    sized = first | same_name(output_size=two)
    return {
        "max_pool": Cases(
            sliding, windows | indices | same_name(dilation=two), plain(cullkit.max_pool)
        ),
        "avg_pool": Cases(sliding, windows | MEANS, plain(cullkit.avg_pool)),
        "adaptive_max_pool": Cases(adaptive, sized | indices, plain(cullkit.adaptive_max_pool)),
        "adaptive_avg_pool": Cases(adaptive, sized, plain(cullkit.adaptive_avg_pool)),
        "max_unpool": Cases(
            {"input": pooled, "indices": places, "kernel_size": 2},
            {
                **first,
                **OF_INDICES,
                **same_name(output_size=(7,) * axes),
                "kernel_size": Change(3, output_size=(9,) * axes),
                "stride": Change(3, output_size=(8,) * axes),
                "padding": Change(1, output_size=(4,) * axes),
            },
            plain_unpool,
        ),
    }


for axes in (1, 2, 3):
    CASES |= {f"torch.{name}{axes}d": cases for name, cases in torch_pooling(axes).items()}

# ONNX and TVM

ATTRIBUTES = {
    "X": INPUT["x"],
    "kernel_shape": Change([2, 3], kernel=(2, 3)),
    "auto_pad": Change("SAME_LOWER", auto_pad=_raw.CULL_PAD_SAME_LOWER),
    "ceil_mode": Change(1, {"strides": [2, 2]}, ceil_mode=1),
    "dilations": Change([2, 3], dilation=(2, 3)),
    "pads": Change([1, 0, 0, 1], pad_begin=(1, 0), pad_end=(0, 1)),
    "strides": Change([2, 3], stride=(2, 3)),
}
NODE = {"X": X, "kernel_shape": [2, 2]}
CAP = "max_output_boxes_per_class"
BY_CLASS = {"boxes": BOXES, "scores": CLASS_SCORES, CAP: 40, "iou_threshold": 0.5}
EACH_CLASS = {
    **TORCHVISION,
    CAP: Change(3, max_output_per_class=3),
    **same_name(score_threshold=0.5),
}
CENTRES = {"center_point_box": Change(1, box_format=_raw.CULL_BOX_CXCYWH)}
TABLE = np.concatenate([LABELS[..., None] - 1, SCORES[..., None], BOXES, BOXES[..., :2] + 2], 2)
COLUMNS = {"data": reversed_into("data"), **same_name(id_index=-1, score_index=2)}

CASES["onnx.max_pool"] = Cases(
    NODE,
    {
        **ATTRIBUTES,
        "return_indices": INDICES["return_indices"],
        "storage_order": Change(1, {"return_indices": True}, column_major_indices=1),
    },
)
CASES["onnx.average_pool"] = Cases(
    NODE, ATTRIBUTES | {"count_include_pad": Change(1, {"pads": [1] * 4}, count_include_pad=1)}
)
CASES["onnx.max_unpool"] = Cases(
    NODE | {"I": np.arange(X.size).reshape(X.shape), "indices_in_output": False},
    {
        **{name: ATTRIBUTES[name] for name in ("X", "kernel_shape", "pads", "strides")},
        "I": reversed_into("indices"),
        "output_shape": Change([20, 21], output_size=(20, 21)),
        "indices_in_output": Change(True, {"output_shape": [20, 21]}, indices_in_output=1),
    },
)
CASES["onnx.non_max_suppression"] = Cases(
    BY_CLASS, EACH_CLASS | CENTRES, out=np.zeros((2 * 5 * 40, 3), "int64")
)
CASES["onnx.non_max_suppression_padded"] = Cases(
    BY_CLASS,
    {
        **EACH_CLASS,
        **CENTRES,
        "most_per_class": Change(7, {CAP: np.array([5])}, max_output_per_class=7),
    },
)
CASES["tvm.all_class_non_max_suppression"] = Cases(
    BY_CLASS,
    {
        **EACH_CLASS,
        "output_format": Change("tensorflow", selected_scores={"bits": 32}),
        "output_shape": Change((400, 3), selected={"shape": (400, 3)}),
    },
)
CASES["tvm.get_valid_counts"] = Cases({"data": TABLE}, COLUMNS | same_name(score_threshold=0.5))
CASES["tvm.non_max_suppression"] = Cases(
    {"data": TABLE, "valid_count": None, "indices": None},
    {
        **COLUMNS,
        **same_name(
            indices=LABELS.astype("i"),
            max_output_size=3,
            iou_threshold=0.25,
            force_suppress=True,
            top_k=5,
            coord_start=4,
            soft_nms_sigma=0.5,
        ),
        "score_threshold": Change(0.5, {"soft_nms_sigma": 0.5}, score_threshold=0.5),
        "valid_count": Change(COUNTS, valid_counts=GIVEN),
        "return_indices": Change(False, out_data={"shape": TABLE.shape}, invalid_to_bottom=0),
        "invalid_to_bottom": Change(True, {"return_indices": False}, invalid_to_bottom=1),
        "separate": Change(True, out_boxes={"shape": (2, 60, 4)}, invalid_to_bottom=0),
    },
)

# Masks

REGIONS = BOXES[:, :4].copy()
PAINTED = {
    "boxes": Change(REGIONS + 1, boxes=GIVEN),
    "shape": Change((9, 11), height=9, width=11),
    "format": Change("labels", format=_raw.CULL_MASKS_LABELS, out_masks=INT32),
    **same_name(counts=np.int32([1, 3]), threshold=0.75),
}
MIXED = {
    **PAINTED,
    **{name: DETECT[name] for name in ("scale", "offset", "clip")},
    **{name: reversed_into(name) for name in ("prototypes", "coefficients")},
    "network_shape": Change((16, 20), network_height=16, network_width=20),
}
PASTED = PAINTED | {"masks": reversed_into("masks")}
FRAME = {"boxes": REGIONS, "shape": (8, 8)}
MIX = FRAME | {"prototypes": HEAT["heat"] - 0.5, "coefficients": CLASS_SCORES[..., :4].mT.copy()}
SMALL = FRAME | {"masks": HEAT["heat"][:, :4].copy()}

CASES["masks"] = Cases(MIX, MIXED)
CASES["torch.masks"] = Cases(MIX, MIXED, cullkit.masks)
CASES["paste_masks"] = Cases(SMALL, PASTED)
CASES["torch.paste_masks"] = Cases(SMALL, PASTED, cullkit.paste_masks)

# RoIAlign

FLAT, IMAGES = REGIONS.reshape(8, 4), LABELS[0, :8] % 2
ROIS = np.hstack([IMAGES[:, None].astype("f"), FLAT])
PYRAMID = {"spatial_scale": [1.0, 0.5], "canonical_size": 64}


def sampling(rois, levels):
    """`rois` is that argument's name, and `levels` the other arguments of a pyramid."""
    return {
        rois: Change(ROIS[::-1].copy(), rois=GIVEN),
        "spatial_scale": Change(0.5, spatial_scales=(0.5,)),
        **same_name(sampling_ratio=3, aligned=True),
        "counts": Change(np.int32([1, 3]), {rois: REGIONS}, counts=GIVEN),
        "canonical_size": Change(1, PYRAMID | levels, canonical_size=1),
        "canonical_level": Change(9, PYRAMID | levels, canonical_level=9),
    }


IN_IMAGES = {
    name: Change(new, {"rois": FLAT, name: usual}, **{name: GIVEN})
    for name, usual, new in (
        ("batch_indices", IMAGES, 1 - IMAGES),
        ("image_ends", np.int32([4, 8]), np.int32([2, 7])),
    )
}
BINS = {"output_size": Change((3, 4), output_height=3, output_width=4)}
MAXIMUM = {"mode": Change("max", reduction=_raw.CULL_POOL_MAX)}
TWO_MAPS = [X, planes(4, 5)]

CASES["roi_align"] = Cases(
    {"x": X, "rois": ROIS, "output_size": 2},
    INPUT | sampling("rois", {"x": TWO_MAPS}) | IN_IMAGES | BINS | MAXIMUM,
)
CASES["torch.roi_align"] = Cases(
    {"input": X, "boxes": ROIS, "output_size": 2},
    {"input": INPUT["x"]} | sampling("boxes", {"input": TWO_MAPS}) | BINS,
    renamed(cullkit.roi_align, input="x", boxes="rois"),
)
CASES["roi_align_backward"] = Cases(
    {"grad_output": cullkit.roi_align(X, ROIS, 2), "rois": ROIS, "input_shape": (2, 2, 10, 10)},
    {
        **GRADIENT,
        **sampling("rois", {"input_shape": [each.shape for each in TWO_MAPS]}),
        **IN_IMAGES,
        "input_shape": Change(X.shape, grad_input={"shape": X.shape}),
    },
)
CASES["onnx.roi_align"] = Cases(
    {"X": X, "rois": FLAT, "batch_indices": IMAGES},
    {
        "X": INPUT["x"],
        "rois": Change(FLAT + 1, rois=GIVEN),
        "batch_indices": IN_IMAGES["batch_indices"],
        "coordinate_transformation_mode": Change("output_half_pixel", aligned=0),
        "spatial_scale": Change(0.5, spatial_scales=(0.5,)),
        **MAXIMUM,
        **same_name(output_height=2, output_width=3, sampling_ratio=1),
    },
)

# The tests

CHANGE_NO_VALUE = {"out", "workspace", "sorted", "stable"}


def public_functions(module, prefix=""):
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from public_functions(member, f"{name}.")
        elif inspect.isroutine(member):
            yield prefix + name, member


FUNCTIONS = dict([*public_functions(cullkit), *public_functions(cullkit.torch, "torch.")])
del FUNCTIONS["set_num_threads"]  # which changes no result: see test_threads.py


def keywords(name):
    parameters = inspect.signature(FUNCTIONS[name]).parameters.values()
    return {p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


def taking(keyword):
    return [name for name in FUNCTIONS if keyword in keywords(name)]


def rows(in_torch):
    return [
        (name, keyword)
        for name, cases in CASES.items()
        if name.startswith("torch.") == in_torch
        for keyword in cases.changes
    ]


TENSORS = pytest.mark.parametrize("put", ["torch-cpu", "torch-cuda"], indirect=True)


@pytest.fixture
def spy(monkeypatch):
    """Cached operators hold the library's functions, so the caches start and end empty."""

    def forget_operators():
        _call.forget_plans()
        _operator.operator_with.cache_clear()

    forget_operators()
    monkeypatch.setattr(_operator, "lib", Spy(_operator.lib))
    yield _operator.lib
    forget_operators()


def placed(put, arguments):
    def place(value):
        if isinstance(value, list):
            return list(map(place, value))
        return put(value) if isinstance(value, np.ndarray) else value

    return {name: place(value) for name, value in arguments.items()}


def before_and_after(put, name, keyword):
    change = CASES[name].changes[keyword]
    usual = CASES[name].usual | change.beside
    value = change.value(usual[keyword]) if callable(change.value) else change.value
    return placed(put, usual), placed(put, usual | {keyword: value})


def arrays(result):
    if isinstance(result, cullkit.Detections):
        return [array for array in vars(result).values() if array is not None]
    if isinstance(result, dict):
        return list(result.values())
    return list(result) if isinstance(result, tuple) else [result]


def layouts(result):
    tensors = map(torch.as_tensor, arrays(result))
    return [(tensor.dtype, tensor.shape, tensor.is_contiguous()) for tensor in tensors]


def contents(result):
    return layouts(result), [torch.as_tensor(array).tolist() for array in arrays(result)]


def address(array):
    return torch.as_tensor(array).data_ptr()


def check_change(spy, put, name, keyword):
    function, change = FUNCTIONS[name], CASES[name].changes[keyword]
    before, after = before_and_after(put, name, keyword)
    if change.refused_without:
        with pytest.raises(cullkit.ArgumentError, match="expected shape") as usual:
            function(**before)
    else:
        usual = contents(function(**before))
    usual_options, usual_tensors = spy.options, spy.tensors
    spy.forget()
    assert contents(function(**after)) != usual

    options = {}
    for field, expected in change.fields.items():
        if expected is GIVEN:
            assert spy.tensors[field]["data"] == address(after[keyword])
        elif isinstance(expected, dict):
            assert expected.items() <= spy.tensors[field].items()
            assert not expected.items() <= usual_tensors.get(field, {}).items()
        elif isinstance(expected, tuple):
            options[field] = expected + usual_options[field][len(expected) :]
        else:
            options[field] = expected
    if usual_options is not None:  # letterbox makes no operator
        assert dict(spy.options.items() - usual_options.items()) == options


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_keyword_has_a_case(name):
    changes = CASES[name].changes if name in CASES else {}
    assert set(changes) == keywords(name) - CHANGE_NO_VALUE


@pytest.mark.parametrize("name", CASES)
def test_a_misspelt_keyword_is_refused(name):
    with pytest.raises(TypeError, match="unexpected keyword argument 'treshold'"):
        FUNCTIONS[name](**CASES[name].usual, treshold=0.5)


@pytest.mark.parametrize(("name", "keyword"), rows(in_torch=False))
def test_a_keyword_reaches_c_and_changes_the_result(spy, put, name, keyword):
    check_change(spy, put, name, keyword)


@TENSORS
@pytest.mark.parametrize(("name", "keyword"), rows(in_torch=True))
def test_a_torch_keyword_does_as_the_plain_one(spy, put, name, keyword):
    check_change(spy, put, name, keyword)
    for arguments in before_and_after(put, name, keyword):
        assert contents(FUNCTIONS[name](**arguments)) == contents(CASES[name].plain(**arguments))


@pytest.mark.parametrize(
    ("name", "keyword"), [row for row in rows(in_torch=True) if not row[0].endswith("nms")]
)
def test_a_torch_keyword_shapes_the_fake_result(name, keyword):
    """Leaves out trimmed results, whose shapes depend on the data."""
    real, fake = (
        FUNCTIONS[name](**before_and_after(partial(torch.as_tensor, device=at), name, keyword)[1])
        for at in ("cpu", "meta")
    )
    assert layouts(fake) == layouts(real)


IN_JAX = ("argsort", "detect", "nms_padded", "sort", "topk")


@pytest.mark.parametrize(
    ("name", "keyword"), [row for row in rows(in_torch=False) if row[0] in IN_JAX]
)
def test_a_jax_keyword_does_as_the_plain_one(name, keyword):
    jax = pytest.importorskip("jax")  # the environments of other PyTorches have none
    function = getattr(importlib.import_module("cullkit.jax"), name)
    _, arguments = before_and_after(np.asarray, name, keyword)
    with jax.enable_x64(), jax.default_device(jax.devices("cpu")[0]):
        found = jax.jit(lambda: function(**arguments))()
    assert contents(jax.tree.map(np.array, found)) == contents(FUNCTIONS[name](**arguments))


@pytest.mark.parametrize("name", [name for name in taking("out") if not name.startswith("torch.")])
def test_out_is_what_c_writes(spy, put, name):
    function, cases = FUNCTIONS[name], CASES[name]
    arguments = placed(put, cases.usual)
    expected = contents(function(**arguments))
    out = arrays(function(**arguments)) if cases.out is None else [put(cases.out.copy())]
    for array in out:
        array[...] = 77
    assert contents(function(**arguments, out=out)) == expected
    assert set(map(address, out)) <= {tensor["data"] for tensor in spy.tensors.values()}


@pytest.mark.parametrize("name", taking("workspace"))
def test_workspace_is_what_c_gets(spy, put, name):
    function, arguments = FUNCTIONS[name], placed(put, CASES[name].usual)
    expected = contents(function(**arguments))
    workspace = put(np.zeros(cullkit.workspace_size(function, **arguments) + 1, "uint8"))
    assert contents(function(**arguments, workspace=workspace)) == expected
    assert spy.workspace == address(workspace)


def test_padding_is_skipped_only_where_nobody_sees_it(spy, put):
    name = "onnx.non_max_suppression"
    arguments = placed(put, CASES[name].usual)
    FUNCTIONS[name](**arguments)
    assert spy.options["skip_padding"] == 1
    FUNCTIONS[name](**arguments, out=put(CASES[name].out.copy()))
    assert spy.options["skip_padding"] == 0


@TENSORS
@pytest.mark.parametrize("name", taking("sorted"))
def test_a_result_is_sorted_even_if_it_need_not_be(put, name):
    function, arguments = FUNCTIONS[name], placed(put, CASES[name].usual)
    best = -np.sort(-SCORES)[:, :2]
    assert function(**arguments, sorted=False)[0].tolist() == best.tolist()


@pytest.mark.parametrize(
    ("name", "keyword"),
    [
        *(
            ("onnx.non_max_suppression_padded", each)
            for each in (CAP, "iou_threshold", "score_threshold")
        ),
        *(("onnx.non_max_suppression", each) for each in ("iou_threshold", "score_threshold")),
        *(
            ("tvm.all_class_non_max_suppression", each)
            for each in (CAP, "iou_threshold", "score_threshold")
        ),
        ("tvm.get_valid_counts", "score_threshold"),
        ("tvm.non_max_suppression", "max_output_size"),
        ("tvm.non_max_suppression", "iou_threshold"),
    ],
)
def test_an_option_in_an_array_reaches_the_tensor_of_its_field(spy, put, name, keyword):
    _, arguments = before_and_after(put, name, keyword)
    (field,), held = CASES[name].changes[keyword].fields, put([arguments[keyword]])
    FUNCTIONS[name](**arguments | {keyword: held})
    assert spy.tensors[field]["data"] == address(held)
