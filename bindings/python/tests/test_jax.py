"""cullkit.jax gives the plain functions' results, under each of JAX's transformations."""

import inspect
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import cullkit
import cullkit.jax as ours
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from cullkit.decode import Anchors, Deltas, Distances, Grid, Rows
from heads import SHAPE, SIZES, STRIDES, random_anchors, random_levels, rows_of
from results import listed

ROOT = Path(__file__).parents[3]
FRAMES = cullkit.letterbox(SHAPE, [(50, 90), (70, 40)])


@pytest.fixture(params=["cpu", "cuda"], autouse=True)
def platform(request):
    if request.param == "cuda":
        request.getfixturevalue("cuda")
        if os.environ.get("CULLKIT_REQUIRE_GPU") != "1":
            pytest.importorskip("jax_plugins.xla_cuda13")
    with jax.default_device(jax.devices(request.param)[0]):
        yield request.param


def arrays(seed):
    rng = np.random.default_rng(seed)
    corners = rng.integers(0, 9, (2, 60, 2))
    return {
        "levels": random_levels(18, seed),
        "bytes": [(20 * level).astype("int8") for level in random_levels(6, seed)],
        "deltas": random_levels(8, seed),
        "objectness": random_levels(1, seed),
        "rows": abs(rows_of(random_levels(18, seed))),
        "anchors": random_anchors(2, 60) + seed,
        "sizes": SIZES + seed,
        "least": np.linspace(0.125, 0.5, 9, dtype="f") / (1 + seed),
        "flags": rng.random(14) < 0.5,
        "scale": rng.uniform(0.5, 2, (2, 2)).astype("f"),
        "boxes": np.concatenate([corners, corners + rng.integers(2, 6, (2, 60, 2))], 2).astype("f"),
        "scores": (rng.integers(16, size=(2, 60)) / 16).astype("f"),
        "labels": rng.integers(3, size=(2, 60), dtype="int32"),
        "counts": rng.integers(61, size=2, dtype="int32"),
    }


# Each takes the module and some of those arrays. With vmap, these are one custom call.
BATCHED = {
    "levels": lambda m, levels: m.detect(
        levels, decode=Distances(STRIDES, 2, keypoints="yolo26"), keypoints=(2, 3), sigmoid=True,
        class_filter=[0, 3], score_threshold=[0.5, 0.3, 0.3, 0.7], min_size=0, **FRAMES,
    ),
    "rotated": lambda m, rows: m.detect(
        rows.swapaxes(1, 2), decode=Distances(STRIDES, 3, shape=SHAPE, angle="yolov8"),
        box_format="cxcywhr", metric="probiou", suppression="fast", **FRAMES,
    ),
    "anchor sizes": lambda m, levels: m.detect(
        levels, decode=Anchors(STRIDES, SIZES.reshape(2, 6).tolist()), multi_label=True,
        max_detections=None, scale=0.3,
    ),
    "quantised": lambda m, bytes, objectness, levels: m.detect(
        bytes, decode=Grid(STRIDES), objectness=objectness, extras=levels, return_extras=True,
        quantization=[(0.05, 1), (0.04, -2), None, None, None, None],
    ),
    "shared anchors": lambda m, levels, deltas: m.detect(
        levels, boxes=deltas, decode=Deltas(random_anchors(60), (9, 8, 5, 4)), softmax=True,
        background_class="last", score_threshold=0.1, max_per_level=9,
    ),
    "proposals": lambda m, levels, deltas, anchors: m.detect(
        levels, boxes=deltas, decode=Deltas(list(anchors)), sigmoid=True
    ),
    "one image's proposals": lambda m, rows, anchors: m.detect(
        rows[0, :, :3], boxes=rows[1, :, :12], decode=Deltas(anchors[0, :30]),
        layout="channels_last", softmax=True,
    ),
    "finished rows": lambda m, rows: m.detect(rows, decode=Rows(), iou_threshold=None),
    "one image": lambda m, rows, scale: m.detect(rows[0].T, scale=scale[0, 0], clip=scale[1]),
    "one head in many frames": lambda m, scale: m.detect(
        jnp.asarray(arrays(0)["rows"]).mT, scale=scale, offset=scale[:, :1]
    ),
    "boxes of each class": lambda m, rows, boxes: m.detect(
        rows[0].T[:2], boxes=boxes[0].reshape(1, 30, 2, 4), box_format="xyxy"
    ),
    "nms": lambda m, boxes, scores, labels, counts: m.nms_padded(
        boxes, scores, 0.3, classes=labels, valid=counts, return_suppressors=True
    ),
    "nms of one image": lambda m, boxes, scores, labels: m.nms_padded(
        boxes[0], scores[0, :, None], 0.3, valid=labels[0] > 0, max_output=70
    ),
    "nms of integers": lambda m, boxes, labels: m.nms_padded(
        boxes.astype("int16")[:, :, None], labels.astype("uint8"), 0.3, valid=[50, 20]
    ),
    "argsort": lambda m, scores, counts: m.argsort(scores, descending=True, valid_counts=counts),
    "sort": lambda m, boxes: m.sort(boxes.astype("float16"), 1),
    "topk": lambda m, rows: m.topk(rows, 3, 1, largest=False, index_dtype="float32"),
    "topk of bools": lambda m, flags: m.topk(x=flags, k=9, axis=0),
    "topk of none": lambda m, scores: m.topk(scores, 0),
}  # fmt: skip
# And these are a loop.
LOOPED = {
    "thresholds": lambda m, rows, least: m.detect(rows.mT, score_threshold=least, num_classes=9),
    "one threshold": lambda m, rows, least: m.detect(rows.mT, score_threshold=least[8]),
    "class filter": lambda m, rows, flags: m.detect(rows.mT, class_filter=flags),
    "anchor sizes in an array": lambda m, levels, sizes: m.detect(
        levels, decode=Anchors(STRIDES, sizes.reshape(2, 6))
    ),
    "flat scores": lambda m, boxes, scores: m.detect(scores[0], boxes=boxes[0]),
    "images in a row": lambda m, rows, anchors: m.detect(
        rows.reshape(60, 18)[:, :2], boxes=rows.reshape(60, 18)[:, 2:10],
        decode=Deltas(anchors[:, :30]), layout="channels_last",
    ),
    "no boxes": lambda m, boxes, scores: m.nms_padded(boxes[:, :0], scores[:, :0], 0.5),
    "no images": lambda m, rows: m.detect(rows[:0].mT),
}  # fmt: skip
CALLS = BATCHED | LOOPED
EMPTY = ("topk of none", "no boxes", "no images")


def inputs_of(call, seed):
    return [arrays(seed)[name] for name in list(inspect.signature(call).parameters)[1:]]


def stacked(*trees):
    return jax.tree.map(lambda *each: jnp.stack(each), *trees)


@pytest.mark.parametrize("name", CALLS)
def test_jit_gives_the_plain_result(name, platform):
    call = CALLS[name]
    inputs = inputs_of(call, 0)
    expected = call(cullkit, *inputs)
    found = jax.jit(partial(call, ours))(*inputs)
    assert listed(found) == listed(expected)
    assert name in EMPTY or all(len(np.unique(each)) > 1 for each in jax.tree.leaves(found)[:1])
    for array in jax.tree.leaves(found):
        assert array.devices() == {jax.devices(platform)[0]} and array.dtype.itemsize <= 4


@pytest.mark.parametrize("name", CALLS)
def test_vmap_gives_each_plain_result(name):
    call = CALLS[name]
    each = [inputs_of(call, seed) for seed in range(3)]
    mapped = jax.jit(jax.vmap(partial(call, ours))).trace(*stacked(*each))
    expected = stacked(*[call(cullkit, *inputs) for inputs in each])
    assert listed(mapped.lower().compile()(*stacked(*each))) == listed(expected)
    assert ("scan" in str(mapped.jaxpr)) == (name in LOOPED)


def test_vmap_nests_and_takes_any_axis():
    heads = np.stack(
        [np.stack([arrays(i + 2 * j)["rows"][0].T for i in range(2)]) for j in range(3)]
    )
    found = jax.vmap(jax.vmap(ours.detect), in_axes=3)(np.moveaxis(heads, 0, 3))
    flat = jax.tree.map(lambda array: array.reshape(6, *array.shape[3:]), found)
    assert listed(flat) == listed(cullkit.detect(heads.reshape(6, 18, 30)))
    with pytest.raises(cullkit.Error, match=r"counts: expected shape \[B\], got \[3, 2, 1\]"):
        found[0]


def test_a_vmap_that_loops_may_be_empty():
    mapped = jax.vmap(lambda head, least: ours.detect(head, score_threshold=least))
    assert mapped(jnp.ones((0, 7, 9)), jnp.ones(0)).boxes.shape == (0, 1, 300, 4)


def test_calls_need_no_jit_and_take_host_values():
    given = arrays(0)
    head = given["rows"].mT
    for form in (head, jnp.asarray(head), head.tolist()):
        found = ours.detect(form, scale=given["scale"].T)
        assert listed(found) == listed(cullkit.detect(head, scale=given["scale"].T))
    assert [len(image) for image in found] == found.counts.tolist()
    halves = given["scores"].astype(jnp.bfloat16)
    assert listed(ours.nms_padded(jnp.asarray(given["boxes"]), halves, 0.3)) == listed(
        cullkit.nms_padded(given["boxes"], given["scores"], 0.3)
    )


@pytest.mark.parametrize("shapes", [(50, 90), [(50, 90), (70, 40)]])
@pytest.mark.parametrize("box_format", ["cxcywh", "cxcywhr"])
def test_a_letterbox_and_thresholds_may_be_arguments_of_jit(shapes, box_format):
    options = cullkit.letterbox(SHAPE, shapes) | {"score_threshold": [0.5, 1.5, 1.0]}
    head, fixed = arrays(0)["rows"].mT * 9, {"box_format": box_format, "num_classes": 3}
    found = jax.jit(partial(ours.detect, **fixed))(head, **options)
    assert listed(found) == listed(cullkit.detect(head, **fixed, **options))


@pytest.mark.parametrize(
    ("call", "values"),
    [
        (lambda m, a, v: m.detect(a["rows"].mT, **v), FRAMES),
        (lambda m, a, v: m.detect(a["rows"].mT, num_classes=2, score_threshold=v), [0.5, 1.5]),
        (lambda m, a, v: m.detect(a["rows"].mT, num_classes=2, class_filter=v), [False, True]),
        (lambda m, a, v: m.detect(a["levels"], decode=Anchors(STRIDES, v)), SIZES.tolist()),
        (lambda m, a, v: m.detect(v), list(arrays(1)["rows"].mT)),
        (lambda m, a, v: m.nms_padded(a["boxes"], a["scores"], 0.3, valid=v), [50, 20]),
        (lambda m, a, v: m.sort(a["scores"], valid_counts=v), (3, 9)),
    ],
)
def test_a_traced_list_may_go_with_arrays_on_the_host(call, values):
    found = jax.jit(partial(call, ours, arrays(0)))(values)
    assert listed(found) == listed(call(cullkit, arrays(0), values))


def test_x64_keeps_doubles_and_gives_int64():
    x = 1 + np.float64([3, 1, 2]) * 2**-40
    with jax.enable_x64():
        values, indices = jax.jit(ours.topk, static_argnums=1)(x, 2)
        assert values.tolist() == x[[0, 2]].tolist() and indices.dtype == jnp.int64
        assert ours.argsort(x, index_dtype=jnp.int32).dtype == jnp.int32


def test_values_of_topk_have_the_derivative_of_jaxs_own():
    x = jnp.asarray(arrays(0)["scores"])

    def gradient(topk):
        return jax.vmap(jax.grad(lambda row: (topk(row, 5)[0] ** 2 * jnp.arange(5)).sum()))(x)

    assert gradient(ours.topk).any()
    assert gradient(ours.topk).tolist() == gradient(jax.lax.top_k).tolist()
    assert jax.grad(lambda row: ours.topk(row, 1)[0][0])([1.0, 3.0, 2.0]) == [0, 1, 0]


def test_a_loss_may_use_detections_as_constants():
    head = jnp.asarray(arrays(0)["rows"].mT)
    gradient = jax.jit(jax.grad(lambda head: head.sum() * ours.detect(head).scores.max()))(head)
    assert (gradient == head[:, 4:].max()).all()


def test_an_exported_function_runs_again(platform):
    head = arrays(0)["rows"].mT
    stored = jax.export.export(
        jax.jit(lambda head, frames: ours.detect(head, **frames)),
        platforms=[platform],
        disabled_checks=[jax.export.DisabledSafetyCheck.custom_call("cullkit")],
    )(head, FRAMES).serialize()
    found = jax.export.deserialize(stored).call(head, FRAMES)
    assert listed(found) == listed(cullkit.detect(head, **FRAMES))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ours.topk(x, 99), "k: expected"),
        (lambda x: ours.topk(x, x[0, 0].astype(int)), "k: expected an integer"),
        (lambda x: ours.nms_padded(x, x[:, 0], x[0, 0]), "iou_threshold: .* being traced|a number"),
        (lambda x: ours.detect(x, class_filter=x[0].astype(int)), "class_filter: .* being traced"),
        (lambda x: ours.detect(x.T, decode=Rows(), score_threshold=x[0, 0]), "num_classes: "),
        (lambda x: ours.detect(x, class_filter=[*x[0].astype(int)]), "class_filter: .* traced"),
        (lambda x: ours.argsort([x[0], x[:, 0]]), "x: cannot read this as an array"),
        (lambda x: ours.argsort(x.astype("complex64")), "x: expected"),
        (lambda x: ours.argsort(x, descending=x[0, 0] > 0), "descending: expected True or False"),
        (lambda x: ours.detect(x, return_extras=x[0, 0] > 0), "options: expected values known"),
        (lambda x: ours.detect(x)[0], "counts: it is being traced.* use the padded arrays"),
        (lambda x: ours.argsort(x, out=x), "out: expected none"),
        (cullkit.argsort, "x: .* only cullkit.jax"),
    ],
)
def test_a_bad_call_is_refused_as_it_is_traced(call, message):
    with pytest.raises(cullkit.Error, match=message):
        jax.jit(call).trace(jnp.ones((6, 4)))


SORT_OPTIONS = np.array([24, -1, 2**32 - 1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"operator": "pool"}, "operator: expected detect, nms or sort, got pool"),
        ({"options": SORT_OPTIONS[:2]}, "options: expected a struct that starts with its size"),
        ({"options": SORT_OPTIONS.astype("int32")}, "options: expected int64"),
        ({"options": np.array([24, 9, 0])}, "k: expected"),
        ({"slots": np.array([1])}, "slots: expected one for each of 2 buffers, got 1"),
        ({"slots": np.array([1, 5])}, "slots: expected 1 to 4, got 5"),
        ({"slots": "text"}, "slots: expected this attribute"),
    ],
)
def test_the_handler_refuses_bad_attributes(change, message):
    call = partial(jax.ffi.ffi_call("cullkit", jax.ShapeDtypeStruct((3,), "int32")), jnp.zeros(3))
    usual = {"operator": "sort", "options": SORT_OPTIONS, "slots": np.array([1, 4])}
    assert call(**usual, cpu_threads=np.int64(1)).tolist() == [0, 1, 2]
    with pytest.raises(jax.errors.JaxRuntimeError, match=message):
        call(**usual | change, cpu_threads=np.int64(1)).block_until_ready()


def test_shard_map_gives_one_devices_result(platform):
    """JAX fixes its devices as it starts, so this needs a process of its own."""
    variables = {"JAX_NUM_CPU_DEVICES": "2", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    script = Path(__file__).with_name("jax_shards.py")
    said = subprocess.check_output([sys.executable, script, platform], env=os.environ | variables)
    assert said.split() == [
        b"equal",
        b"on",
        b"%d" % (2 if platform == "cpu" else len(jax.devices())),
    ]


@pytest.mark.parametrize("platform", ["cpu"], indirect=True)
def test_the_librarys_structs_are_laid_out_as_xlas():
    folders = [f"-I{folder}" for folder in (ROOT / "src", jax.ffi.include_dir())]
    source = ROOT / "tests/abi/xla_layout.cpp"
    assert subprocess.call(["g++", "-std=c++20", "-fsyntax-only", *folders, source]) == 0
