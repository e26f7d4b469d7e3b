"""Runs cullkit.jax on a batch that is spread over all devices of a platform. Used by test_jax.py."""

import sys

import cullkit
import cullkit.jax
import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec
from results import listed


def every_function(module, head, least):
    boxes, scores = head[:, :4].mT, head[:, 4]
    return [
        module.detect(head, score_threshold=least, scale=0.5),
        module.nms_padded(boxes, scores, 0.5, box_format="cxcywh"),
        module.topk(scores, 7),
        module.argsort(scores),
    ]


devices = jax.devices(sys.argv[1])
mesh, images = Mesh(devices, ["images"]), PartitionSpec("images")
head = np.random.default_rng(0).random((3 * len(devices), 7, 200), "float32")
least = np.float32([0.5, 0.7, 0.9])
spread = jax.device_put(head, NamedSharding(mesh, images))


def on_a_shard(head, least):
    assert len(head) == 3
    return every_function(cullkit.jax, head, least)


def mapped_on_a_shard(head, least):
    found = jax.vmap(lambda image: every_function(cullkit.jax, image[None], least))(head)
    return jax.tree.map(lambda array: array[:, 0], found)


expected = listed(every_function(cullkit, head, least))
for function in (on_a_shard, mapped_on_a_shard):
    sharded = jax.shard_map(
        function, mesh=mesh, in_specs=(images, PartitionSpec()), out_specs=images
    )
    found = jax.jit(sharded)(spread, least)
    assert listed(found) == expected and found[0].boxes.devices() == set(devices)
assert listed(jax.jit(lambda head: every_function(cullkit.jax, head, least))(spread)) == expected


def looped_and_derived(head):
    def one(image):
        return cullkit.jax.detect(image, score_threshold=image[4, 0])

    def loss(scores):
        return (cullkit.jax.topk(scores, 7)[0] ** 2).sum()

    return jax.vmap(one)(head), jax.grad(loss)(head), jax.vmap(jax.grad(loss))(head)


expected = listed(jax.jit(looped_and_derived)(head))
with jax.set_mesh(Mesh(devices, ["images"], axis_types=(AxisType.Explicit,))):
    assert listed(jax.jit(looped_and_derived)(jax.device_put(head, images))) == expected
print("equal on", len(devices))
